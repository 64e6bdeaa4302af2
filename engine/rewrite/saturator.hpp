// Runs phases on a workspace until nothing changes or a budget is spent.
//
// An iteration matches against one snapshot, in waves. The chunks of a wave are searched in parallel and
// their findings applied in order, so the result is the same at any thread count. Later waves see what
// earlier ones added, which removes most duplicates while still in parallel.
#pragma once

#include "engine/report.hpp"
#include "engine/rewrite/search.hpp"

namespace rewrite {

class Saturator {
 public:
  struct Budget {
    size_t iterations;
    size_t nodes;
    bool naive = false;  // Finds every match in every iteration, as a check on the usual way.
  };

  explicit Saturator(Workspace& workspace);

  PhaseReport run(const Phase& phase, Fidelity fidelity, const Budget& budget);
  // Takes in that some constants have failed to evaluate.
  void update_folding();

  const Folding& folding() const { return folding_; }
  // The index of the rule that made a node, or kNoId.
  uint32_t maker(Id node) const { return node < makers_.size() ? makers_[node] : kNoId; }
  // All but `chosen`.
  std::vector<RuleReport> tally() const;

 private:
  bool iterate(const Schedule& schedule, bool all, size_t most_nodes);
  bool apply(Findings& findings, size_t most_nodes);
  void apply_row(const Schedule::Item& item, std::span<Id> row);

  Workspace& workspace_;
  Folding folding_;
  std::vector<uint32_t> makers_;
  std::vector<std::vector<bool>> matched_;  // By rule, then by class as it was then.
  std::vector<double> seconds_;
};

}  // namespace rewrite

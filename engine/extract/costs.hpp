// What a target says of each node: where it may run, and at what cost.
#pragma once

#include "engine/extract/idioms.hpp"
#include "engine/extract/rulings.hpp"

namespace rewrite {

struct Restriction {
  bool host_only = false;
  bool external_only = false;
};

class Costs {
 public:
  static constexpr uint32_t kRejected = UINT32_MAX;
  static constexpr uint32_t kAnywhere = UINT32_MAX - 1;

  Costs(const Workspace& workspace, const Target& target, Restriction restriction);

  std::span<const std::string> devices() const { return devices_; }  // The host is first, and has no name.
  // A device, or one of the two values above. A literal is not a node here: see `literal`.
  uint32_t device(Id node) const;
  const Ruling* ruling(Id node) const;  // Null if its op decides.
  const Idioms& idioms() const { return idioms_; }
  double node(Id node) { return price(node, placement(node).verdict); }
  double general(Id node);  // As if the target had no patterns.
  double literal(Id id);
  double crossing(Id id);

 private:
  struct Placement {
    uint32_t device = kRejected;
    const Target::Verdict* verdict = nullptr;  // Null if it is free.
  };

  const Placement& placement(Id node) const;
  Placement place(const Op& op, const Target::Verdict* verdict, Restriction restriction);
  uint32_t device_of_parts(const Idioms::Spelling& spelling) const;
  double price(Id node, const Target::Verdict* verdict);
  double evaluate(const Target::Cost& cost, double work, Id id, double fallback);
  double evaluate(Interpreter& interpreter, const Target::Cost& cost, double work, Id id) const;

  const Workspace& workspace_;
  const Target& target_;
  const Target::Verdict* literals_;
  std::vector<std::string> devices_{""};
  std::vector<Placement> placements_;                            // By head.
  absl::flat_hash_map<Id, std::pair<Ruling, Placement>> ruled_;  // By node.
  absl::flat_hash_map<std::tuple<const Target::Cost*, double, double>, double>
      evaluated_;  // By work and bytes.
  Idioms idioms_;
  Draft draft_;
};

}  // namespace rewrite

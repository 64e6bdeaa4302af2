#include "kernels/c/strips.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace rewrite::c {
namespace {

using loops::Expression;
using loops::Id;
using loops::Program;

// What the reduction's body computes from `axis`. Nothing if some of that is not the body's own work.
std::optional<std::vector<Id>> work_along(const Program& program, Id reduction, Id axis) {
  const Expression& whole = program[reduction];
  if (!whole.is_reduction() || !whole.depends_on(axis)) return std::nullopt;
  std::vector<Id> found = {reduction};
  absl::flat_hash_set<Id> seen = {axis};
  for (size_t next = 0; next < found.size(); ++next) {
    for (const Id id : program[found[next]].arguments) {
      if (!program[id].depends_on(axis) || !seen.insert(id).second) continue;
      const auto is_needed = [&](Id variable) { return program[id].depends_on(variable); };
      if (std::ranges::none_of(whole.variables, is_needed)) return std::nullopt;
      found.push_back(id);
    }
  }
  return found;
}

// Roughly the instructions that each lane adds to a step of the reduction.
double lane_cost(const Program& program, const std::vector<Id>& work, Id axis) {
  double cost = 0;
  for (const Id id : work) {
    const Expression& expression = program[id];
    if (expression.op == ScalarOp::kLoad) {
      const Id offset = expression.arguments[0];
      const bool is_adjacent =
          offset == axis || (program[offset].is_sum() && program[offset].coefficient_of(axis) == 1);
      cost += is_adjacent ? 1 : 2;
    } else if (!expression.is_sum()) {
      cost += 1;
    }
  }
  return cost;
}

}  // namespace

bool choose_strip_axis(Program& program) {
  if (program.can_fail()) return false;
  // The longest reduction that every element needs decides.
  const std::vector<loops::Block> blocks = schedule(program);
  std::optional<Id> longest;
  double most_steps = 0;
  for (const loops::Statement& statement : blocks.back()) {
    double steps = program[statement.id].is_reduction() ? 1 : 0;
    for (const Id variable : program[statement.id].variables) {
      steps *= static_cast<double>(program[variable].extent());
    }
    if (steps > most_steps) longest = statement.id;
    most_steps = std::max(most_steps, steps);
  }
  constexpr double kFewestSteps = 8;
  if (most_steps < kFewestSteps) return false;

  std::optional<size_t> best;
  double least_cost = 0;
  for (size_t place = 0; place < program.axes.size(); ++place) {
    const Id axis = program.axes[place];
    const std::optional<std::vector<Id>> work = work_along(program, *longest, axis);
    if (!work) continue;
    // The last strip overlaps the one before it, and a short strip shares the rest of the body between fewer
    // lanes.
    constexpr double kSharedCost = 4;
    const int64_t extent = program[axis].extent();
    const int64_t lanes = std::min(kStripLanes, extent);
    const int64_t strips = (extent + lanes - 1) / lanes;
    const double cost = (lane_cost(program, *work, axis) * static_cast<double>(lanes) + kSharedCost) *
                        static_cast<double>(strips) / static_cast<double>(extent);
    if (best && cost > least_cost) continue;
    best = place;
    least_cost = cost;
  }
  if (best) std::rotate(program.axes.begin() + *best, program.axes.begin() + *best + 1, program.axes.end());
  return best.has_value();
}

bool runs_in_strips(const Program& program, const loops::Statement& statement) {
  return work_along(program, statement.id, program.axes.back()).has_value();
}

}  // namespace rewrite::c

// A step in a kernel has the cost of the statement that fits its node. An op in portable C has the cost of
// the op in general, even if a statement fits: its hook has then declined it. Its steps share that cost
// equally.
#include "kernels/c/estimate.hpp"

#include <fmt/format.h>

#include <set>

#include "engine/extract/prices.hpp"
#include "engine/semantics/rulebook.hpp"
#include "kernels/c/control.hpp"
#include "kernels/c/preparation.hpp"

namespace rewrite::c {
namespace {

// Rules price neither markers nor loop programs, so the nodes that are not wanted stand as inputs.
template <typename Predicate>
std::vector<Price> price_where(const Context& context, const Target& target, Graph graph,
                               Predicate is_wanted) {
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    if (marker_of(node) || (node.op->is_operation() && !is_wanted(id))) {
      node = {.op = &context.builtin(Builtin::kInput), .type = node.type};
    }
  }
  return price_nodes(context, graph, target);
}

// The first that is no literal, or else the result.
const Type& main_operand(const Graph& graph, const Node& node) {
  for (const NodeId operand : node.operands) {
    if (!graph.nodes[operand].is(Builtin::kConstant)) return graph.nodes[operand].type;
  }
  return node.type;
}

std::string reason_for(const Context& context, const Emitted& emitted, NodeId id, const Type& operand) {
  if (const auto found = emitted.declined.find(id); found != emitted.declined.end()) {
    return "declined by " + found->second;
  }
  if (operand.is_tensor() && is_float(operand.element())) return "it computes on floats";
  const Definition* definition = context.rulebook().definition(*emitted.given.nodes[id].op);
  return definition == nullptr || definition->kernels.empty() ? "no kernel computes it in this form"
                                                              : "its types or attributes fit no kernel";
}

}  // namespace

std::optional<Estimate> estimate(const Context& context, const Target& target, const Emitted& emitted) {
  const Value& unit = context.option("c.cost_unit");
  if (!unit.is(Value::Kind::kString) || unit.string().empty()) return std::nullopt;
  Estimate result{.unit = std::string(unit.string()), .steps = std::vector<double>(emitted.steps.size())};

  std::map<NodeId, size_t> kernel_steps;              // By node of the lowered graph.
  std::map<NodeId, std::set<size_t>> portable_steps;  // By node of the given one.
  for (size_t step = 0; step < emitted.steps.size(); ++step) {
    for (const NodeId id : emitted.steps[step].nodes) {
      if (emitted.steps[step].hook.empty()) {
        portable_steps[origin_of(emitted.graph.nodes[id])].insert(step);
      } else {
        kernel_steps[id] = step;
      }
    }
  }

  const std::vector<Price> lowered =
      price_where(context, target, emitted.graph, [&](NodeId id) { return kernel_steps.contains(id); });
  for (const auto& [id, step] : kernel_steps) result.steps[step] += lowered[id].fitted;

  const std::vector<Price> given =
      price_where(context, target, emitted.given, [&](NodeId id) { return portable_steps.contains(id); });
  for (const auto& [id, steps] : portable_steps) {
    const double cost = given[id].general;
    for (const size_t step : steps) result.steps[step] += cost / static_cast<double>(steps.size());
    const Node& node = emitted.given.nodes[id];
    const Type& operand = main_operand(emitted.given, node);
    result.layers.push_back({node.op->name, operand, reason_for(context, emitted, id, operand), cost});
  }
  return result;
}

}  // namespace rewrite::c

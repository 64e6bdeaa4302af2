// An op in a kernel has the cost of the statement that fits it. One in portable C has the cost of its op in
// general, even if a statement fits: its hook has then declined it.
#include "kernels/c/estimate.hpp"

#include <fmt/format.h>

#include <set>

#include "engine/extract/prices.hpp"
#include "engine/semantics/rulebook.hpp"
#include "kernels/c/control.hpp"
#include "kernels/c/preparation.hpp"

namespace rewrite::c {
namespace {

// The steps that compute one op.
struct Spread {
  std::set<size_t> kernels;
  std::set<size_t> portable;
};

std::map<NodeId, Spread> spread_of_ops(const Emitted& emitted) {
  std::map<NodeId, Spread> spreads;
  for (size_t index = 0; index < emitted.steps.size(); ++index) {
    const Step& step = emitted.steps[index];
    for (const NodeId node : step.nodes) {
      if (marker_of(emitted.graph.nodes[node])) continue;
      Spread& spread = spreads[origin_of(emitted.graph.nodes[node])];
      (step.hook.empty() ? spread.portable : spread.kernels).insert(index);
    }
  }
  return spreads;
}

// No rule knows a marker, so what it yields is priced as an input is.
Graph without_markers(const Context& context, Graph graph) {
  for (Node& node : graph.nodes) {
    if (marker_of(node)) node = {.op = &context.builtin(Builtin::kInput), .type = node.type};
  }
  return graph;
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
  const Graph graph = without_markers(context, emitted.given);
  const std::vector<Price> prices = price_nodes(context, graph, target);
  Estimate result{.unit = std::string(unit.string()), .steps = std::vector<double>(emitted.steps.size())};
  for (const auto& [id, spread] : spread_of_ops(emitted)) {
    const bool is_portable = !spread.portable.empty();
    const std::set<size_t>& steps = is_portable ? spread.portable : spread.kernels;
    const double cost = is_portable ? prices[id].general : prices[id].fitted;
    for (const size_t step : steps) result.steps[step] += cost / static_cast<double>(steps.size());
    if (!is_portable) continue;
    const Node& node = graph.nodes[id];
    const Type& operand = node.operands.empty() ? node.type : graph.nodes[node.operands.front()].type;
    result.layers.push_back({node.op->name, operand, reason_for(context, emitted, id, operand), cost});
  }
  return result;
}

}  // namespace rewrite::c

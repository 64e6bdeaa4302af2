#include "engine/semantics/node_values.hpp"

#include "engine/semantics/draft.hpp"
#include "engine/support/activity.hpp"

namespace rewrite {
namespace {

Id term_of(Draft& draft, const Evaluated& value) {
  if (!value.is_compound) return draft.literal(*value.tensor);
  Operands items;
  for (const Evaluated& item : value.items) items.push_back(term_of(draft, item));
  return draft.apply({&draft.context().builtin(Builtin::kSequence)}, std::move(items)).id();
}

Evaluated value_of(const Draft& draft, Id term, const Op& op) {
  const Facts& facts = draft.facts(term);
  if (facts.type.is_absent()) return {Tensor()};
  if (facts.constant) {
    if (const Tensor* tensor = facts.tensor()) return {*tensor};
    return {.problem =
                fmt::format("{} divides by zero or reads out of bounds, or is too much work", op.name)};
  }
  if (facts.items.is_none()) {
    return {.problem = fmt::format("no legalization gives the value of {}", op.name)};
  }
  Evaluated whole{.is_compound = true};
  for (const Value& item : facts.items.items()) whole.items.push_back(value_of(draft, item.id(), op));
  return whole;
}

}  // namespace

Evaluated evaluate_node(const Context& context, const Node& node, std::span<const Evaluated> operands) {
  for (const Evaluated& operand : operands) {
    if (!operand.problem.empty()) return {.problem = operand.problem};
  }
  if (node.is(Builtin::kProject)) return operands[0].items.at(node.attribute(0).integer());
  Draft draft(context);
  Operands terms;
  for (const Evaluated& operand : operands) {
    if (!operand.is_compound ||
        std::ranges::all_of(operand.items, &std::string::empty, &Evaluated::problem)) {
      terms.push_back(term_of(draft, operand));
    } else {
      return {.problem = fmt::format("an operand of {} has an item with no value", node.op->name)};
    }
  }
  const Value result = draft.apply(node.head(), std::move(terms), Draft::Leniency::kOfInput);
  if (result.is_missing()) return {.problem = std::string(result.string())};
  return value_of(draft, result.id(), *node.op);
}

std::vector<Evaluated> evaluate_nodes(const Context& context, const Graph& graph,
                                      std::span<const Tensor> inputs) {
  if (inputs.size() != graph.inputs.size()) {
    throw Error("the graph has {} inputs, not {}", graph.inputs.size(), inputs.size());
  }
  std::vector<Evaluated> values(graph.nodes.size());
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i]] = {inputs[i]};
  Activity evaluating("evaluating", graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id, evaluating.advance()) {
    if (graph.nodes[id].is(Builtin::kInput)) continue;
    std::vector<Evaluated> operands;
    for (const NodeId operand : graph.nodes[id].operands) operands.push_back(values[operand]);
    values[id] = evaluate_node(context, graph.nodes[id], operands);
  }
  return values;
}

}  // namespace rewrite

#include "engine/semantics/outline.hpp"

#include <algorithm>

#include "engine/ir/edits.hpp"

namespace rewrite {

Outlined outline(const Draft& draft, std::span<const Id> parameters, std::span<const Id> results) {
  Outlined outlined{std::make_shared<Body>()};
  Graph& graph = outlined.body->graph;
  graph.name = "body";
  absl::flat_hash_map<Id, NodeId> nodes;
  const auto add_input = [&](Id term) {
    const Op& input = draft.context().builtin(Builtin::kInput);
    return nodes[term] = graph.inputs.emplace_back(graph.add({.op = &input, .type = draft.facts(term).type}));
  };
  const auto node_of = [&](Id term) {
    if (const auto found = nodes.find(term); found != nodes.end()) return found->second;
    outlined.captured.push_back(term);
    return add_input(term);
  };

  for (const Id parameter : parameters) add_input(parameter);
  for (Id id = std::ranges::min(parameters); Draft::position(id) < draft.size(); ++id) {
    if (nodes.contains(id)) continue;
    const Draft::Term& term = draft.term(id);
    Node node = Node::of(term.head, {}, term.facts.type);
    for (const Id operand : term.operands) node.operands.push_back(node_of(operand));
    if (term.source != nullptr) node.name = term.source->name;
    nodes[id] = graph.add(std::move(node));
  }
  for (const Id result : results) graph.outputs.push_back({node_of(result)});
  graph = without_unused(std::move(graph));
  outlined.body->captures = static_cast<uint32_t>(outlined.captured.size());
  return outlined;
}

}  // namespace rewrite

#include "engine/rewrite/meaning.hpp"

#include <utility>

#include "engine/interpret/transcript.hpp"
#include "engine/rewrite/binder.hpp"

namespace rewrite {
namespace {

constexpr int kDeepestLowering = 100;

Head head_of(const Node& node) {
  return {node.op, node.attributes, node.results};
}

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
    if (const Tensor* tensor = facts.constant->get()) return {*tensor};
    return {.problem =
                fmt::format("{} divides by zero or reads out of bounds, or is too much work", op.name)};
  }
  if (facts.items.is_none())
    return {.problem = fmt::format("no legalization gives the value of {}", op.name)};
  Evaluated whole{.is_compound = true};
  for (const Value& item : facts.items.items()) whole.items.push_back(value_of(draft, item.id(), op));
  return whole;
}

// A stand-in for a node of a graph, of which rules see the type and perhaps the value.
Id stand_in(Draft& draft, const Node& node, bool with_value) {
  if (node.is(Builtin::kAbsent)) return draft.literal({});
  return draft.input(with_value && node.is(Builtin::kConstant) ? Facts::of_literal(node.literal())
                                                               : Facts{node.type});
}

// Writes the node's legalization to `into`, and gives one node for each of its results, or none.
std::vector<NodeId> write_legalization(Draft& draft, const Node& node, std::span<const Id> operands,
                                       Transcript& into) {
  const Value meaning = draft.legalize(head_of(node), operands);
  if (!meaning.is(Value::Kind::kTerm)) return {};
  if (node.results == 1) return {into.write(meaning.id())};
  if (draft.facts(meaning.id()).type.items().size() != node.results) return {};
  std::vector<NodeId> results;
  for (uint32_t index = 0; index < node.results; ++index)
    results.push_back(into.write(draft.item(meaning.id(), index).id()));
  return results;
}

Graph without_unused(Graph graph) {
  std::vector<bool> is_used(graph.nodes.size());
  for (const NodeId input : graph.inputs) is_used[input] = true;
  for (const Graph::Output& output : graph.outputs) is_used[output.node] = true;
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    if (!is_used[id]) continue;
    for (const NodeId operand : graph.nodes[id].operands) is_used[operand] = true;
  }
  std::vector<NodeId> moved(graph.nodes.size());
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (size_t id = 0; id < nodes.size(); ++id) {
    if (!is_used[id]) continue;
    for (NodeId& operand : nodes[id].operands) operand = moved[operand];
    moved[id] = graph.add(std::move(nodes[id]));
  }
  for (NodeId& input : graph.inputs) input = moved[input];
  for (Graph::Output& output : graph.outputs) output.node = moved[output.node];
  return graph;
}

class Lowering {
 public:
  Lowering(const Context& context, const std::function<bool(const Graph&, NodeId)>& keep)
      : context_(context), keep_(keep) {}

  Graph run(const Graph& graph) {
    std::vector<NodeId> ids;
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      auto origin = std::make_shared<LoweredFrom>();
      origin->node = id;
      origin_ = std::move(origin);
      const auto first = static_cast<NodeId>(result_.nodes.size());
      ids.push_back(place(graph.nodes[id], ids, 0));
      if (ids.back() >= first) result_.nodes[ids.back()].name = graph.nodes[id].name;
    }
    result_.name = graph.name;
    result_.local_ops = graph.local_ops;
    for (const NodeId input : graph.inputs) result_.inputs.push_back(ids[input]);
    for (const Graph::Output& output : graph.outputs)
      result_.outputs.push_back({ids[output.node], output.name});
    return without_unused(std::move(result_));
  }

 private:
  NodeId place(Node node, std::span<const NodeId> ids, int depth) {
    for (NodeId& operand : node.operands) operand = ids[operand];
    if (node.is(Builtin::kProject) && result_.nodes[node.operands[0]].is(Builtin::kTuple)) {
      return result_.nodes[node.operands[0]].operands[node.attribute(0).integer()];
    }
    if (node.op->is_operation()) node.origin = origin_;
    const NodeId id = result_.add(node);
    if (node.op->builtin != Builtin::kNo || keep_(result_, id)) return id;
    if (depth > kDeepestLowering)
      throw SourceError(node.op->span, fmt::format("the legalization of {} never ends", node.op->name));

    // The legalization is written to a graph of its own, whose first nodes stand for the operands.
    Draft draft(context_);
    Graph parts;
    Transcript transcript(draft, parts, true);
    Operands operands;
    for (const NodeId operand : node.operands) {
      transcript.alias(operands.emplace_back(stand_in(draft, result_.nodes[operand], true)), parts.add({}));
    }
    std::vector<NodeId> results = write_legalization(draft, node, operands, transcript);
    if (results.empty()) return id;
    std::vector<NodeId> placed = node.operands;
    while (placed.size() < parts.nodes.size())
      placed.push_back(place(parts.nodes[placed.size()], placed, depth + 1));
    for (NodeId& result : results) result = placed[result];
    if (node.results == 1) return results.front();
    return result_.add(
        {.op = &context_.builtin(Builtin::kTuple), .operands = std::move(results), .type = node.type});
  }

  const Context& context_;
  const std::function<bool(const Graph&, NodeId)>& keep_;
  std::shared_ptr<const Payload> origin_;
  Graph result_;
};

// Replaces terms by the nodes that they stand for, or by their values.
Value outside_draft(const Draft& draft, const Value& value, std::span<const Id> terms, const Node& node,
                    Span span) {
  if (value.is(Value::Kind::kList)) {
    std::vector<Value> items;
    for (const Value& item : value.items()) items.push_back(outside_draft(draft, item, terms, node, span));
    return Value::list(std::move(items));
  }
  if (!value.is(Value::Kind::kTerm)) return value;
  const auto operand = std::ranges::find(terms, value.id());
  if (operand != terms.end()) return Value::term(node.operands[operand - terms.begin()]);
  const Constant::Pointer& constant = draft.facts(value.id()).constant;
  if (!constant || !constant->get())
    throw SourceError(span, "a hook takes the op's operands, and terms whose value is known");
  return Value::of(*constant->get());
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
  const Value result = draft.apply(head_of(node), std::move(terms), Draft::Leniency::kOfInput);
  if (result.is_missing()) return {.problem = std::string(result.string())};
  return value_of(draft, result.id(), *node.op);
}

std::vector<Evaluated> evaluate_nodes(const Context& context, const Graph& graph,
                                      std::span<const Tensor> inputs) {
  if (inputs.size() != graph.inputs.size())
    throw Error("the graph has {} inputs, not {}", graph.inputs.size(), inputs.size());
  std::vector<Evaluated> values(graph.nodes.size());
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i]] = {inputs[i]};
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (graph.nodes[id].is(Builtin::kInput)) continue;
    std::vector<Evaluated> operands;
    for (const NodeId operand : graph.nodes[id].operands) operands.push_back(values[operand]);
    values[id] = evaluate_node(context, graph.nodes[id], operands);
  }
  return values;
}

Graph lower(const Context& context, const Graph& graph,
            const std::function<bool(const Graph&, NodeId)>& keep) {
  return Lowering(context, keep).run(graph);
}

std::optional<Graph> legalization_of(const Context& context, const Graph& graph, NodeId node,
                                     const std::function<bool(const Tensor&)>& embed) {
  Draft draft(context);
  Graph body;
  Transcript transcript(draft, body, false);
  Operands operands;
  for (const NodeId id : graph.nodes[node].operands) {
    const Node& operand = graph.nodes[id];
    if (operand.is(Builtin::kConstant) && embed(operand.literal())) {
      operands.push_back(draft.literal(operand.literal()));
      continue;
    }
    operands.push_back(stand_in(draft, operand, false));
    if (!operand.is(Builtin::kAbsent)) body.inputs.push_back(transcript.write(operands.back()));
  }
  for (const NodeId result : write_legalization(draft, graph.nodes[node], operands, transcript))
    body.outputs.push_back({result});
  return body.outputs.empty() ? std::nullopt : std::optional(std::move(body));
}

const Value* KernelCall::find(std::string_view name) const {
  const auto found = std::ranges::find(named, name, &std::pair<std::string, Value>::first);
  return found == named.end() ? nullptr : &found->second;
}

std::optional<KernelCall> select_kernel(const Context& context, const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  const Definition* definition = context.library().definition(*node.op);
  if (!definition || definition->kernels.empty()) return std::nullopt;
  Draft draft(context);
  Operands terms;
  for (const NodeId operand : node.operands) terms.push_back(stand_in(draft, graph.nodes[operand], true));

  const Head head = head_of(node);
  const Id root = draft.input({node.type});
  for (const Rule& rule : definition->kernels) {
    Interpreter interpreter(draft, rule.frame_size);
    if (!bind_node(interpreter, rule, head, terms, root)) continue;
    KernelCall call{.hook = rule.name, .span = rule.span};
    bool fits = true;
    for (const Expression& argument : rule.right.children) {
      const bool is_named = argument.kind == Expression::Kind::kAttribute;
      const bool is_spread = argument.kind == Expression::Kind::kSpread;
      const Value value = interpreter.evaluate(is_named || is_spread ? argument.children[0] : argument);
      fits &= !value.is_missing();
      const Value passed = outside_draft(draft, value, terms, node, argument.span);
      if (is_named) {
        call.named.emplace_back(argument.value.string(), passed);
      } else {
        std::ranges::copy(is_spread ? passed.items() : std::span(&passed, 1),
                          std::back_inserter(call.arguments));
      }
    }
    if (fits) return call;
  }
  return std::nullopt;
}

}  // namespace rewrite

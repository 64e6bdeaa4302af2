#include "engine/onnx/repairs.hpp"

#include "engine/onnx/interface.hpp"
#include "engine/semantics/draft.hpp"

namespace rewrite::onnx_io {
namespace {

constexpr int64_t kFirstToCopySequences = 14;

// The writer needs no more of an op than this, so the rules need not declare it.
const Op* add_op(Graph& graph, std::string name, std::vector<std::string> attributes = {}) {
  graph.local_ops.push_back(std::make_shared<const Op>(Op{.name = std::move(name),
                                                          .operands = {{"operands", false, true}},
                                                          .attributes = std::move(attributes),
                                                          .external = true}));
  return graph.local_ops.back().get();
}

NodeId add_literal(const Context& context, Graph& graph, const Tensor& tensor) {
  return graph.add(Node::of(context.literal(tensor), {}, tensor.type()));
}

bool fits(const Context& context, const Graph& graph, const Node& node, bool with_shapes) {
  Draft draft(context);
  Operands operands;
  for (const NodeId id : node.operands) {
    const Node& operand = graph.nodes[id];
    const bool is_hidden = !with_shapes && operand.type.has_rank();
    operands.push_back(is_hidden ? draft.input({Type::tensor(operand.type.element())})
                                 : draft.stand_in(operand));
  }
  return !draft.apply(node.head(), std::move(operands)).is_missing();
}

bool has_unfit_shapes(const Context& context, const Graph& graph, const Node& node) {
  if (!node.op->external || node.op->index == kLocalOp) return false;
  return !fits(context, graph, node, true) && fits(context, graph, node, false);
}

// A carried value may change its shape from turn to turn, so ONNX infers none for what leaves a Loop.
void hide_shapes(const Context& context, Graph& graph, std::vector<NodeId>& operands) {
  Body body{};
  const auto add_input = [&](const Type& type) {
    return body.graph.inputs.emplace_back(
        body.graph.add({.op = &context.builtin(Builtin::kInput), .type = type}));
  };
  add_input(Type::tensor(Element::kI64, {}));
  body.graph.outputs.push_back({add_input(Type::tensor(Element::kBool, {}))});

  std::vector<NodeId*> hidden;
  std::vector<Type> types;
  for (NodeId& operand : operands) {
    if (!graph.nodes[operand].type.has_rank()) continue;
    hidden.push_back(&operand);
    types.push_back(Type::tensor(graph.nodes[operand].type.element()));
    body.graph.outputs.push_back({add_input(types.back())});
  }
  if (hidden.empty()) return;

  Tensor once(Element::kI64, {});
  once.set(0, int64_t{1});
  Node loop{.op = add_op(graph, "onnx.Loop", {"body"}),
            .attributes = Value::list({Value::of(std::make_shared<Body>(std::move(body)))}),
            .operands = {add_literal(context, graph, once),
                         graph.add({.op = &context.builtin(Builtin::kAbsent), .type = Type::absent()})},
            .results = static_cast<uint32_t>(hidden.size())};
  for (const NodeId* operand : hidden) loop.operands.push_back(*operand);
  const NodeId whole = graph.add(std::move(loop));
  for (uint32_t index = 0; index < hidden.size(); ++index) {
    *hidden[index] =
        hidden.size() == 1 ? whole : graph.add(Node::of(context.projection(index), {whole}, types[index]));
  }
}

// A body that never runs may be ill-typed at the sizes that rewriting has made known, and runtimes refuse a
// model in which they can tell. With its operands' shapes hidden, such a node fails only if it runs, as
// before.
std::optional<Graph> with_faults_hidden(const Context& context, const Graph& body) {
  std::vector<bool> is_faulty;
  for (const Node& node : body.nodes) is_faulty.push_back(has_unfit_shapes(context, body, node));
  if (std::ranges::count(is_faulty, true) == 0) return std::nullopt;
  Graph result = body;
  result.nodes.clear();
  std::vector<NodeId> moved;
  for (Node node : body.nodes) {
    for (NodeId& operand : node.operands) operand = moved[operand];
    if (is_faulty[moved.size()]) hide_shapes(context, result, node.operands);
    moved.push_back(result.add(std::move(node)));
  }
  for (NodeId& input : result.inputs) input = moved[input];
  for (Graph::Output& output : result.outputs) output.node = moved[output.node];
  return result;
}

// The places of the outputs that the writer would copy, and that may be sequences.
std::vector<size_t> copied_sequences(const Graph& graph, Place place) {
  std::vector<size_t> places;
  absl::flat_hash_map<NodeId, std::string_view> names;
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    const auto& [id, name] = graph.outputs[index];
    const Node& node = graph.nodes[id];
    const auto [first, is_first] = names.emplace(id, node.is(Builtin::kInput) ? node.name : name);
    const bool is_copied = first->second != name || (!is_first && place != Place::kMain);
    if (is_copied && !node.type.is_tensor()) places.push_back(index);
  }
  return places;
}

// Before Identity takes a sequence, a copy is made by computing it again, or by adding an item and erasing
// it.
void copy_sequence(const Context& context, Graph& graph, Graph::Output& output, bool may_repeat) {
  const onnx::TypeProto& declared = declared_output(graph, output.name);
  if (declared.has_tensor_type()) return;
  Node node = graph.nodes[output.node];
  const auto item = static_cast<Element>(declared.sequence_type().elem_type().tensor_type().elem_type());
  if (may_repeat && node.op->external && !node.op->stateful &&
      std::ranges::none_of(node.attributes.items(), &Value::payload<Body>)) {
    node.name.clear();
    node.origin = nullptr;
    output.node = graph.add(std::move(node));
  } else if (item != Element::kUnknown && static_cast<int>(item) < kElementCount) {
    const NodeId empty = add_literal(context, graph, Tensor(item, {0}));
    const NodeId longer =
        graph.add({.op = add_op(graph, "onnx.SequenceInsert"), .operands = {output.node, empty}});
    output.node =
        graph.add({.op = add_op(graph, "onnx.SequenceErase"), .operands = {longer}, .type = node.type});
  }
}

// The nodes with the trait `owns_constant` whose first operand is a literal that an earlier one owns.
std::vector<NodeId> second_owners(const Graph& graph) {
  std::vector<NodeId> owners;
  absl::flat_hash_set<NodeId> owned;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.operands.empty() || !graph.nodes[node.operands[0]].is(Builtin::kConstant)) continue;
    if (node.op->has_trait("owns_constant") && !owned.insert(node.operands[0]).second) owners.push_back(id);
  }
  return owners;
}

}  // namespace

std::optional<Graph> repaired(const Context& context, const Graph& graph, Place place,
                              std::span<const Partition> partitions) {
  std::optional<Graph> result = place == Place::kBody ? with_faults_hidden(context, graph) : std::nullopt;
  for (const NodeId id : second_owners(result ? *result : graph)) {
    if (!result) result = graph;
    const Tensor literal = result->nodes[result->nodes[id].operands[0]].literal();
    const NodeId copy = add_literal(context, *result, literal);
    result->nodes[id].operands[0] = copy;
  }
  if (context.option("onnx.opset").integer() >= kFirstToCopySequences) return result;
  for (const size_t index : copied_sequences(graph, place)) {
    if (!result) result = graph;
    // What a node of a partition reads may not be seen outside it.
    copy_sequence(context, *result, result->outputs[index], partitions.empty());
  }
  return result;
}

}  // namespace rewrite::onnx_io

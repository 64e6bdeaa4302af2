#include "kernels/c/packed.hpp"

#include <utility>

#include "engine/ir/compute.hpp"
#include "engine/ir/edits.hpp"
#include "engine/ir/packing.hpp"
#include "kernels/c/buffers.hpp"

namespace rewrite::c {
namespace {

const Op& reinterpretation() {
  static const Op op{.name = "reinterpret"};
  return op;
}

bool is_packed(Element element) {
  return unpacked(element) != element;
}

Type as_bytes(const Type& type) {
  return Type::of_shape(Element::kU8, Shape{bytes_of(type)});
}

// Adds integer arithmetic to an index expression.
struct Arithmetic {
  uint32_t add(ScalarNode node) {
    program.nodes.push_back(std::move(node));
    return static_cast<uint32_t>(program.nodes.size() - 1);
  }
  uint32_t number(int64_t value) { return add({.integer = value}); }
  uint32_t apply(ScalarOp op, uint32_t left, uint32_t right) {
    return add({.op = op, .arguments = {left, right}});
  }
  uint32_t with(ScalarOp op, uint32_t left, int64_t right) { return apply(op, left, number(right)); }
  uint32_t load(int64_t operand, uint32_t index) {
    return add({.op = ScalarOp::kLoad, .arguments = {index}, .integer = operand});
  }

  Compute program;
};

// The first element of a byte has its lowest bits.
uint32_t unpack(Arithmetic& out, const ScalarNode& load, const Type& type) {
  const int width = bits_of(type.element());
  const Shape shape = type.shape();
  uint32_t offset = out.number(0);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    offset =
        out.apply(ScalarOp::kAdd, out.with(ScalarOp::kMultiply, offset, shape[axis]), load.arguments[axis]);
  }
  const uint32_t byte = out.load(load.integer, out.with(ScalarOp::kFloorDivide, offset, 8 / width));
  const uint32_t shift = out.with(ScalarOp::kMultiply, out.with(ScalarOp::kModulo, offset, 8 / width), width);
  const uint32_t bits =
      out.with(ScalarOp::kBitAnd, out.apply(ScalarOp::kShiftRight, byte, shift), (1 << width) - 1);
  if (!is_signed(unpacked(type.element()))) return bits;
  const int sign = 1 << (width - 1);
  return out.with(ScalarOp::kSubtract, out.with(ScalarOp::kBitXor, bits, sign), sign);
}

// The bytes of a packed tensor, from a vector with a byte for each of its elements.
Compute packing(const Type& type) {
  const int width = bits_of(type.element());
  const int64_t count = type.count().value();
  Arithmetic out;
  out.program.element = Element::kU8;
  out.program.ranges = out.program.shape = {bytes_of(type)};
  const uint32_t first = out.with(ScalarOp::kMultiply, out.add({.op = ScalarOp::kVariable}), 8 / width);
  uint32_t byte = out.number(0);
  for (int place = 0; place < 8 / width; ++place) {
    const uint32_t index = out.with(ScalarOp::kAdd, first, place);
    const uint32_t exists =
        out.add({.op = ScalarOp::kLess, .type = Element::kBool, .arguments = {index, out.number(count)}});
    const uint32_t bits = out.with(ScalarOp::kBitAnd, out.load(0, index), (1 << width) - 1);
    const uint32_t field = out.add({.op = ScalarOp::kSelect, .arguments = {exists, bits, out.number(0)}});
    byte = out.apply(ScalarOp::kAdd, byte, out.with(ScalarOp::kMultiply, field, 1 << (place * width)));
  }
  out.add({.op = ScalarOp::kCast, .arguments = {byte}, .integer = static_cast<int64_t>(Element::kU8)});
  return std::move(out.program);
}

class Repacker {
 public:
  explicit Repacker(const Context& context) : context_(context) {}

  Graph run(Graph graph) && {
    graph_ = std::move(graph);
    std::vector<NodeId> moved;
    for (Node& node : std::exchange(graph_.nodes, {})) {
      for (NodeId& operand : node.operands) operand = moved[operand];
      moved.push_back(touches_packed(graph_, node) ? place(std::move(node)) : graph_.add(std::move(node)));
    }
    for (NodeId& input : graph_.inputs) input = moved[input];
    for (Graph::Output& output : graph_.outputs) output.node = moved[output.node];
    return without_unused(std::move(graph_));
  }

  static bool touches_packed(const Graph& graph, const Node& node) {
    const auto holds_packed = [&](NodeId id) { return is_packed(graph.nodes[id].type.element()); };
    return node.is(Builtin::kCompute) &&
           (is_packed(node.type.element()) || std::ranges::any_of(node.operands, holds_packed));
  }

 private:
  NodeId place(Node node) {
    const Type type = node.type;
    const Compute& given = *node.attribute(0).payload<Compute>();
    Arithmetic out{given};
    out.program.element = unpacked(given.element);
    out.program.nodes.clear();
    std::vector<uint32_t> moved;
    for (ScalarNode scalar : given.nodes) {
      for (uint32_t& argument : scalar.arguments) argument = moved[argument];
      const Type* read =
          scalar.op == ScalarOp::kLoad ? &graph_.nodes[node.operands[scalar.integer]].type : nullptr;
      moved.push_back(read != nullptr && is_packed(read->element()) ? unpack(out, scalar, *read)
                                                                    : out.add(scalar));
    }
    for (NodeId& operand : node.operands) {
      if (is_packed(graph_.nodes[operand].type.element())) operand = bytes(operand, node);
    }
    const NodeId wide = add_compute(node, std::move(out.program));
    if (!is_packed(type.element())) return wide;
    node.operands = {view(wide, Type::of_shape(unpacked(type.element()), Shape{type.count().value()}), node)};
    return view(add_compute(node, packing(type)), type, node);
  }

  NodeId add_compute(Node like, Compute program) {
    like.type = Type::of_shape(program.element, program.shape);
    like.attributes =
        Value::list({Value::of(std::make_shared<const Compute>(std::move(program))), Value::of(like.type)});
    return graph_.add(std::move(like));
  }

  NodeId view(NodeId id, Type type, const Node& reader) {
    return graph_.add(
        {.op = &reinterpretation(), .operands = {id}, .type = std::move(type), .origin = reader.origin});
  }

  NodeId bytes(NodeId id, const Node& reader) {
    const Type type = as_bytes(graph_.nodes[id].type);
    if (!graph_.nodes[id].is(Builtin::kConstant)) return view(id, type, reader);
    Tensor tensor(Element::kU8, type.shape());
    std::ranges::copy(graph_.nodes[id].literal().bytes(), tensor.writable<std::byte>());
    return graph_.add(Node::of(context_.literal(std::move(tensor)), {}, type));
  }

  const Context& context_;
  Graph graph_;
};

}  // namespace

Graph with_packed_as_bytes(const Context& context, Graph graph) {
  const auto is_affected = [&](const Node& node) { return Repacker::touches_packed(graph, node); };
  return std::ranges::any_of(graph.nodes, is_affected) ? Repacker(context).run(std::move(graph)) : graph;
}

bool is_reinterpretation(const Node& node) {
  return node.op == &reinterpretation();
}

}  // namespace rewrite::c

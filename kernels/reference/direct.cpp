#include "kernels/reference/direct.hpp"

#include <absl/container/inlined_vector.h>

#include "kernels/loops/program.hpp"
#include "kernels/reference/lanes.hpp"

namespace rewrite::reference {
namespace {

// Both branches of a selection are evaluated, so a failure travels with the value until it is chosen or
// dropped.
struct Scalar {
  union {
    int64_t integer = 0;
    float single;
    double real;
  } lane;
  bool failed = false;
};

Scalar constant(const ScalarNode& node) {
  if (node.type == Element::kF32) return {{.single = static_cast<float>(node.real)}};
  return node.type == Element::kF64 ? Scalar{{.real = node.real}} : Scalar{{.integer = node.integer}};
}

Scalar coordinate(const Shape& shape, size_t axis, int64_t offset) {
  for (size_t later = axis + 1; later < shape.size(); ++later) offset /= shape[later];
  return {{.integer = offset % shape[axis]}};
}

Scalar load(const Tensor& tensor, const ScalarNode& node, std::span<const Scalar> done) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < node.arguments.size(); ++axis) {
    const Scalar& index = done[node.arguments[axis]];
    if (index.failed || index.lane.integer < 0 || index.lane.integer >= tensor.shape()[axis]) {
      return {.failed = true};
    }
    offset = offset * tensor.shape()[axis] + index.lane.integer;
  }
  Scalar result;
  gather(tensor, &offset, &result.lane, 1);
  return result;
}

Scalar operation(const Compute& compute, const ScalarNode& node, std::span<const Scalar> done) {
  const Scalar& left = done[node.arguments.front()];
  const Scalar& right = done[node.arguments.back()];
  const Element type = compute.nodes[node.arguments.front()].type;
  if (left.failed) return left;
  if (node.op == ScalarOp::kSelect) return left.lane.integer != 0 ? done[node.arguments[1]] : right;

  Scalar result{.failed = right.failed || (loops::divides_integers(node) && right.lane.integer == 0)};
  if (node.op == ScalarOp::kCast) {
    convert(type, static_cast<Element>(node.integer), &left.lane, &result.lane, 1);
  } else {
    apply(node.op, type, &left.lane, &right.lane, &result.lane, 1);
  }
  return result;
}

}  // namespace

bool suits_direct_evaluation(const Compute& compute, int64_t elements) {
  constexpr int64_t kMostSteps = 256;
  return compute.ranges.size() == compute.shape.size() && elements <= kMostSteps / std::ssize(compute.nodes);
}

bool evaluate_directly(const Compute& compute, std::span<const Tensor> operands, Tensor& result) {
  absl::InlinedVector<Scalar, 32> done(compute.nodes.size());
  for (int64_t offset = 0; offset < result.count(); ++offset) {
    for (size_t id = 0; id < done.size(); ++id) {
      const ScalarNode& node = compute.nodes[id];
      switch (node.op) {
        case ScalarOp::kConstant:
          done[id] = constant(node);
          break;
        case ScalarOp::kVariable:
          done[id] = coordinate(compute.shape, node.integer, offset);
          break;
        case ScalarOp::kLoad:
          done[id] = load(operands[node.integer], node, done);
          break;
        default:
          done[id] = operation(compute, node, done);
      }
    }
    if (done.back().failed) return false;
    store(&done.back().lane, result, offset, 1);
  }
  return true;
}

}  // namespace rewrite::reference

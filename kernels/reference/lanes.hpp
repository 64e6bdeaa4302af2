// Scalar operations on runs of values. A lane holds a float, a double, or 64 bits for a truth or an integer.
// None of them traps: a division by zero gives 0.
#pragma once

#include "engine/ir/compute.hpp"

namespace rewrite::reference {

// kAdd or a later op, on arguments of `type`. For a unary op, `right` is `left`. `out` may be `left` too.
void apply(ScalarOp op, Element type, const void* left, const void* right, void* out, size_t count);

// From a working type to `element`, held in its own working type.
void convert(Element from, Element element, const void* in, void* out, size_t count);

// An offset outside the tensor, which is not empty, reads its first element.
void gather(const Tensor& tensor, const int64_t* offsets, void* out, size_t count);

void store(const void* in, Tensor& tensor, int64_t first, size_t count);

// Calls `visit` with a value of the C++ type that holds a lane of this working type.
template <typename Visitor>
void with_lane_type(Element type, const Visitor& visit) {
  if (type == Element::kF32) return visit(float{});
  if (type == Element::kF64) return visit(double{});
  if (type == Element::kU64) return visit(uint64_t{});
  return visit(int64_t{});
}

}  // namespace rewrite::reference

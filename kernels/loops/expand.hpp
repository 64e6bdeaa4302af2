// Builds a `compute` at a given index. Its loads are left to the caller, who may expand another in their
// place.
//
// Each load demands that its index is in bounds, and each integer division that its divisor is not 0. Bounds
// settle most demands, and the conditions of enclosing branches nearly all the others:
//
//   if j >= 1 then x[j - 1] else 0      demands nothing
//   x[indices[i]]                       demands 0 <= indices[i] and indices[i] < N
#pragma once

#include <functional>

#include "kernels/loops/builder.hpp"

namespace rewrite::loops {

struct Expansion {
  Id value = 0;
  std::vector<Ids> demands;  // In each, at least one of the truths must hold.
};

// `load` is the kLoad in the compute's nodes, and `index` its arguments.
using Reader = std::function<Expansion(uint32_t load, const Ids& index)>;

// `shapes` has one entry for each operand.
Expansion expand(Builder& builder, const Compute& compute, std::span<const Shape> shapes, const Ids& index,
                 const Reader& read);

// The truth that every demand is met.
Id all_met(Builder& builder, const std::vector<Ids>& demands);

// A whole compute that loads from these tensors, of which only the types matter.
Program program_of(const Compute& compute, std::span<const Tensor> operands);

}  // namespace rewrite::loops

// Evaluates a compute node by node, one element at a time. Most folds are of a few numbers in a shape, and
// are done this way before a loop program could have been built.
#pragma once

#include "engine/ir/compute.hpp"

namespace rewrite::reference {

// Whether it is small, and has no reduction.
bool suits_direct_evaluation(const Compute& compute, int64_t elements);

// Fills in `result`. False if the compute fails for some element.
bool evaluate_directly(const Compute& compute, std::span<const Tensor> operands, Tensor& result);

}  // namespace rewrite::reference

// A group of fused computes as the function of one step.
#pragma once

#include "kernels/c/module.hpp"

namespace rewrite::c {

// Adds the weights and headers that it needs to the model. The caller describes the step.
Routine loop_routine(const Graph& graph, std::span<const NodeId> group, Fidelity fidelity, Module& model);

}  // namespace rewrite::c

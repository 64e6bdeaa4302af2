// Chooses the steps that write straight into a concatenation.
#pragma once

#include "kernels/c/module.hpp"

namespace rewrite::c {

// An operand is written in place if nothing else reads it, if its hook can store it there, and if the whole,
// which must then exist sooner, does not raise the most memory that the graph needs at once.
absl::flat_hash_map<NodeId, Module::Part> choose_parts(const Context& context, const Graph& graph,
                                                       const Hooks& hooks);

}  // namespace rewrite::c

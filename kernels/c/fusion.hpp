// Decides which computes need no buffer, because the one that reads them can work out their elements in
// place. No element is ever computed twice: `x * sigmoid(x)` takes in the convolution that makes `x`, since
// both reads are at the same index, but a convolution never takes in its input. Nor does a pool take in a
// convolution, which could then not be tiled.
#pragma once

#include "engine/ir/graph.hpp"
#include "kernels/loops/program.hpp"

namespace rewrite::c {

// `sources[n]` is the node whose bytes `n` is a view of: `n` itself, unless it is an alias. `stored` marks
// the sources that something other than a compute reads. Gives, for each node, the computes that its loop
// nest works out, with itself last; none for a node that is no compute, or is fused into another.
std::vector<std::vector<NodeId>> fuse(const Graph& graph, std::span<const NodeId> sources,
                                      const std::vector<bool>& stored);

struct Fused {
  loops::Program program;
  std::vector<NodeId> operands;  // What its loads read.
};

// The group's result is not empty.
Fused program_of(const Graph& graph, std::span<const NodeId> sources, std::span<const NodeId> group);

}  // namespace rewrite::c

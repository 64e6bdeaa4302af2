// Turns a graph into one that C can be written for, or says why there is none.
#pragma once

#include "kernels/c/hook.hpp"

namespace rewrite::c {

struct Prepared {
  Graph given;  // With its bodies spliced in.
  // Its types are static. Each operation is a kCompute, a marker or a reinterpretation, or has a hook that
  // takes it.
  Graph graph;
  std::map<size_t, Value> labels;          // By output.
  std::map<NodeId, std::string> declined;  // Why a hook left a node of the given graph to portable C.
};

// Throws an Error that says which flags would help, unless all inputs are tensors of numbers with static
// shapes.
void check_inputs(const Graph& graph);

Prepared prepare(const Context& context, const Graph& nested, const Hooks& hooks);

// The node of Prepared::given that an operation of the lowered one came from.
NodeId origin_of(const Node& operation);

}  // namespace rewrite::c

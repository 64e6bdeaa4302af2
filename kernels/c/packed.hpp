// Integers of under a byte stay packed in memory, so a `compute` reads and writes the bytes that hold them.
#pragma once

#include "engine/ir/graph.hpp"
#include "engine/semantics/context.hpp"

namespace rewrite::c {

// The lowered graph, with no `compute` that reads or gives such elements.
Graph with_packed_as_bytes(const Context& context, Graph graph);

// Whether the node is its operand's bytes under another element type.
bool is_reinterpretation(const Node& node);

}  // namespace rewrite::c

// Visiting the nodes of a graph together with those of the graphs in its attributes.
#pragma once

#include <absl/functional/function_ref.h>

#include "engine/ir/graph.hpp"

namespace rewrite {

// The nodes of the node's bodies, and of theirs.
void for_each_inner_node(const Node& node, absl::FunctionRef<void(const Node&)> visit);

// Each node comes before those of its bodies.
void for_each_node(const Graph& graph, absl::FunctionRef<void(const Node&)> visit);

}  // namespace rewrite

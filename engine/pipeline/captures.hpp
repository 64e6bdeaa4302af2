// What passes between a graph and the bodies of its nodes, before and after those are rewritten.
#pragma once

#include "engine/ir/graph.hpp"

namespace rewrite {

// Tells a body the types of what it captures, and the values of the literals of up to `most_elements` among
// them. Calls share a function only if it is the same for all, so a body that is shared is told no weights.
void pass_captures(const Graph& outer, std::span<const NodeId> captured, int64_t most_elements,
                   bool is_shared, Graph& body);

// A runtime warns of an initializer that nothing reads, as when the node's bodies have their own copies of
// it.
void drop_unread_captures(Node& node, std::span<Body* const> bodies);

}  // namespace rewrite

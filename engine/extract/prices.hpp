// What a target's costs make of a graph that has already been chosen.
#pragma once

#include <vector>

#include "engine/ir/graph.hpp"
#include "engine/semantics/context.hpp"

namespace rewrite {

struct Target;

struct Price {
  double fitted = 0;   // By the last statement that fits the node.
  double general = 0;  // By the last that names its op without a pattern.
};

// One for each node. Only operations have a price.
std::vector<Price> price_nodes(const Context& context, const Graph& graph, const Target& target);

}  // namespace rewrite

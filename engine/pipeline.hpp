// Rewrites a graph for a target: load, saturate, extract, partition.
#pragma once

#include "engine/ir/graph.hpp"
#include "engine/report.hpp"
#include "engine/rewrite/context.hpp"
#include "engine/settings.hpp"

namespace rewrite {

struct Outcome {
  Graph graph;                        // With every type that is known, and no unused node but inputs.
  std::vector<Partition> partitions;  // In graph order.
  Report report;
};

// Throws an Error if the graph is ill-typed or the target cannot express it.
Outcome optimize(const Context& context, const Graph& graph, const Settings& settings);

}  // namespace rewrite

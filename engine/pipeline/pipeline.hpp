// Rewrites a graph for a target: load, saturate, extract, partition.
#pragma once

#include <functional>

#include "engine/ir/graph.hpp"
#include "engine/pipeline/settings.hpp"
#include "engine/saturate/report.hpp"
#include "engine/semantics/context.hpp"

namespace rewrite {

struct Outcome {
  Graph graph;                        // With every type that is known, and no unused node but inputs.
  std::vector<Partition> partitions;  // In graph order.
  Report report;
  Fidelity fidelity = Fidelity::kExact;  // That the run used, and that a back end must keep.
};

class Workspace;
struct Choice;
struct Target;

// Sees the final e-graph and what was chosen from it, for tools that explain a run.
using Observer = std::function<void(const Workspace&, const Choice&)>;

// The fidelity that a run uses: the settings', or else the target's for this graph.
Fidelity fidelity_for(const Target& target, const Workspace& workspace, const Settings& settings);

// Throws an Error if the graph is ill-typed or the target cannot express it.
Outcome optimize(const Context& context, const Graph& graph, const Settings& settings,
                 const Observer& observer = {});

// The graph in the file format's own ops, with no other change. Throws an Error if it has no such form.
Graph in_external_ops(const Context& context, const Graph& graph);

}  // namespace rewrite

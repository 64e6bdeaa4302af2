#include "engine/extract/prices.hpp"

#include "engine/extract/costs.hpp"

namespace rewrite {

std::vector<Price> price_nodes(const Context& context, const Graph& graph, const Target& target) {
  const Workspace workspace(context, graph, Draft::Leniency::kTotal);
  Costs costs(workspace, target, {});
  std::vector<Price> prices(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (!graph.nodes[id].op->is_operation()) continue;
    prices[id] = {costs.node(workspace.node_of(id)), costs.general(workspace.node_of(id))};
  }
  return prices;
}

}  // namespace rewrite

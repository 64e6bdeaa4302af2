#include "engine/ir/walk.hpp"

namespace rewrite {

void for_each_inner_node(const Node& node, absl::FunctionRef<void(const Node&)> visit) {
  for (const Value& attribute : node.attributes.items()) {
    if (const Body* body = attribute.payload<Body>()) for_each_node(body->graph, visit);
    for (const Value& item : attribute.items()) {
      if (const Body* body = item.payload<Body>()) for_each_node(body->graph, visit);
    }
  }
}

void for_each_node(const Graph& graph, absl::FunctionRef<void(const Node&)> visit) {
  for (const Node& node : graph.nodes) {
    visit(node);
    for_each_inner_node(node, visit);
  }
}

}  // namespace rewrite

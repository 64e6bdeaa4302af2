#include "engine/pipeline/captures.hpp"

#include <utility>

#include "engine/ir/edits.hpp"

namespace rewrite {
namespace {

std::vector<bool> read_nodes(const Graph& graph) {
  std::vector<bool> is_read(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    for (const NodeId operand : node.operands) is_read[operand] = true;
  }
  for (const Graph::Output& output : graph.outputs) is_read[output.node] = true;
  return is_read;
}

// `is_kept` has an entry for each of the last ids.
void filter_last(std::vector<NodeId>& ids, const std::vector<bool>& is_kept) {
  const size_t first = ids.size() - is_kept.size();
  size_t end = first;
  for (size_t i = 0; i < is_kept.size(); ++i) {
    if (is_kept[i]) ids[end++] = ids[first + i];
  }
  ids.resize(end);
}

}  // namespace

void pass_captures(const Graph& outer, std::span<const NodeId> captured, int64_t most_elements,
                   bool is_shared, Graph& body) {
  const std::span<NodeId> inputs = std::span(body.inputs).last(captured.size());
  for (size_t i = 0; i < captured.size(); ++i) {
    const Node& value = outer.nodes[captured[i]];
    body.nodes[inputs[i]].type = value.type;
    if (!value.is(Builtin::kConstant) || value.literal().count() > most_elements) continue;
    if (is_shared && value.type.element() != Element::kI64 && value.type.element() != Element::kBool) {
      continue;
    }
    Node unused = std::exchange(body.nodes[inputs[i]], {value.op, value.attributes});
    inputs[i] = body.add(std::move(unused));
  }
}

void drop_unread_captures(Node& node, std::span<Body* const> bodies) {
  std::vector<bool> is_kept(bodies.front()->captures);
  for (const Body* body : bodies) {
    const std::vector<bool> is_read = read_nodes(body->graph);
    const auto captures = std::span(body->graph.inputs).last(is_kept.size());
    for (size_t i = 0; i < captures.size(); ++i) is_kept[i] = is_kept[i] || is_read[captures[i]];
  }
  filter_last(node.operands, is_kept);
  for (Body* body : bodies) {
    filter_last(body->graph.inputs, is_kept);
    body->captures = static_cast<uint32_t>(std::count(is_kept.begin(), is_kept.end(), true));
    body->graph = without_unused(std::move(body->graph));
  }
}

}  // namespace rewrite

#include "kernels/c/module.hpp"

#include <ranges>

namespace rewrite::c {

std::span<const Type> result_types(const Node& node) {
  return node.type.is_compound() ? node.type.items() : std::span(&node.type, 1);
}

const std::vector<BufferId>& Module::buffers_of(const Graph& graph, NodeId node) {
  // A part goes first, but the wholes that it lies in need their buffers before it.
  std::vector<NodeId> nested{sources[node]};
  while (held[nested.back()].empty() && parts.contains(nested.back())) {
    nested.push_back(parts.at(nested.back()).whole);
  }
  for (const NodeId id : nested | std::views::reverse) {
    if (held[id].empty()) held[id] = make_buffers(graph.nodes[id], id);
  }
  return held[sources[node]];
}

std::vector<BufferId> Module::make_buffers(const Node& node, NodeId id) {
  if (node.is(Builtin::kConstant)) return {add(node.literal())};
  if (const auto part = parts.find(id); part != parts.end()) {
    const Slot& slot = part->second.slot;
    BufferId whole = held[part->second.whole].front();
    int64_t offset = slot.offset;
    if (buffers[whole].kind == Buffer::Kind::kPart) {
      offset += buffers[whole].place;
      whole = buffers[whole].whole;
    }
    const int64_t bytes = (slot.rows - 1) * slot.pitch + bytes_of(node.type) / slot.rows;
    return {add({.kind = Buffer::Kind::kPart, .bytes = bytes, .place = offset, .whole = whole})};
  }
  std::vector<BufferId> ids;
  for (const Type& type : result_types(node)) ids.push_back(add(Buffer{.bytes = bytes_of(type)}));
  return ids;
}

void Module::require(const std::filesystem::path& file, Span declaration, bool include) {
  required.try_emplace(file.lexically_normal(), declaration);
  const std::string header = file.filename().string();
  if (include && file.extension() == ".h" && std::ranges::count(headers, header) == 0) {
    headers.push_back(header);
  }
}

}  // namespace rewrite::c

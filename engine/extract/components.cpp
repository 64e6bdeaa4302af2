#include "engine/extract/components.hpp"

#include <algorithm>

namespace rewrite::extract {

// Tarjan's algorithm, on a stack of its own.
Components find_components(const Index& index, const Lists& candidates) {
  Lists edges;
  for (uint32_t id = 0; id < index.class_count(); ++id) {
    for (uint32_t candidate : candidates[id]) {
      for (uint32_t operand : index.operands[candidate]) edges.push(operand);
    }
    edges.end_list();
  }

  struct Frame {
    uint32_t id;
    uint32_t next_edge;
    uint32_t lowest;
  };
  constexpr uint32_t kUnseen = 0;
  constexpr uint32_t kClosed = UINT32_MAX;
  Components components{.of = std::vector<uint32_t>(index.class_count())};
  std::vector<uint32_t> depth(index.class_count(), kUnseen);  // In `open`, from 1.
  std::vector<uint32_t> open;
  std::vector<Frame> frames;
  auto enter = [&](uint32_t id) {
    open.push_back(id);
    depth[id] = static_cast<uint32_t>(open.size());
    frames.push_back({id, 0, depth[id]});
  };
  auto close_from = [&](uint32_t first) {
    for (uint32_t member : std::span(open).subspan(first)) {
      components.of[member] = static_cast<uint32_t>(components.sizes.size());
      depth[member] = kClosed;
    }
    components.sizes.push_back(static_cast<uint32_t>(open.size()) - first);
    open.resize(first);
  };

  for (uint32_t start = 0; start < index.class_count(); ++start) {
    if (depth[start] == kUnseen) enter(start);
    while (!frames.empty()) {
      Frame& frame = frames.back();
      if (frame.next_edge < edges[frame.id].size()) {
        const uint32_t operand = edges[frame.id][frame.next_edge++];
        if (depth[operand] == kUnseen) {
          enter(operand);
        } else {
          frame.lowest = std::min(frame.lowest, depth[operand]);
        }
        continue;
      }
      const Frame done = frame;
      frames.pop_back();
      if (done.lowest == depth[done.id]) {
        close_from(done.lowest - 1);
      } else {
        frames.back().lowest = std::min(frames.back().lowest, done.lowest);
      }
    }
  }
  return components;
}

std::vector<uint8_t> find_conversions(const Index& index, const Components& components) {
  // The only operand in the candidate's own component, if there is exactly one.
  std::vector<uint32_t> source(index.candidate_count(), kNoChoice);
  for (uint32_t id = 0; id < index.class_count(); ++id) {
    if (components.sizes[components.of[id]] == 1) continue;
    auto inside = [&](uint32_t operand) { return components.of[operand] == components.of[id]; };
    for (uint32_t candidate : index.candidates[id]) {
      const auto operands = index.operands[candidate];
      if (std::ranges::count_if(operands, inside) == 1) {
        source[candidate] = *std::ranges::find_if(operands, inside);
      }
    }
  }

  std::vector<uint8_t> conversions(index.candidate_count());
  std::vector<uint32_t> made_from(index.class_count(), kNoChoice);
  for (uint32_t id = 0; id < index.class_count(); ++id) {
    if (components.sizes[components.of[id]] == 1) continue;
    for (uint32_t user : index.users[id]) {
      if (source[user] == id) made_from[index.owner[user]] = id;
    }
    for (uint32_t candidate : index.candidates[id]) {
      conversions[candidate] = source[candidate] != kNoChoice && made_from[source[candidate]] == id;
    }
  }
  return conversions;
}

}  // namespace rewrite::extract

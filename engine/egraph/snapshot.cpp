#include "engine/egraph/snapshot.hpp"

#include <numeric>

namespace rewrite {

void Snapshot::take(const EGraph& graph) {
  const Id count = graph.id_count();
  std::vector<uint32_t> ops(graph.head_count());
  for (HeadId head = 0; head < ops.size(); ++head) ops[head] = std::min(graph.head(head).op->index, kLocal);

  // A counting sort, in which starts_[class + 1] runs from the class's start to its end.
  starts_.assign(count + 2, 0);
  for (Id id = 0; id < count; ++id) starts_[graph.owner(id) + 2] += graph.is_alive(id) ? 1 : 0;
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  entries_.clear();
  entries_.resize(graph.node_count());
  has_new_.assign(count, 0);
  for (Id id = 0; id < count; ++id) {
    if (!graph.is_alive(id)) continue;
    const ENode& node = graph.node(id);
    entries_[starts_[graph.owner(id) + 1]++] = {node, id, ops[node.head], graph.is_new(id)};
    has_new_[graph.owner(id)] |= graph.is_new(id) ? 1 : 0;
  }

  const auto order = [](const Entry& entry) { return uint64_t{entry.op} << 32 | entry.id; };
  for (Id id = 0; id < count; ++id) {
    const std::span<Entry> members(entries_.data() + starts_[id], starts_[id + 1] - starts_[id]);
    if (members.size() > 1 && !std::ranges::is_sorted(members, {}, order))
      std::ranges::sort(members, {}, order);
  }
}

}  // namespace rewrite

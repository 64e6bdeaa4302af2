#include "engine/egraph/snapshot.hpp"

#include <numeric>

#include "engine/support/parallel.hpp"

namespace rewrite {
namespace {

// Each task owns a range of classes but reads the owner of every later node, so there are only a few.
constexpr Id kMostTasks = 6;
constexpr Id kFewestClasses = 1 << 14;

}  // namespace

// A counting sort by class, in which starts_[class + 1] runs from the class's start to its end.
void Snapshot::take(const EGraph& graph) {
  const Id count = graph.id_count();
  const Id tasks = std::clamp<Id>(count / kFewestClasses, 1, kMostTasks);
  const Id share = count / tasks + 1;
  const auto for_members = [&](size_t task, const auto& visit) {
    const auto first = static_cast<Id>(task * share);
    for (Id id = first; id < count; ++id) {
      if (graph.owner(id) - first < share && graph.is_alive(id)) visit(id, graph.owner(id));
    }
  };

  starts_.assign(count + 2, 0);
  parallel_for(tasks, [&](size_t task) { for_members(task, [&](Id, Id owner) { ++starts_[owner + 2]; }); });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());

  entries_.clear();
  entries_.resize(graph.node_count());
  has_new_.assign(count, 0);
  const auto order = [](const Entry& entry) { return uint64_t{entry.op} << 32 | entry.id; };
  parallel_for(tasks, [&](size_t task) {
    const Id first = std::min<Id>(count, task * share);
    uint32_t start = starts_[first + 1];
    for_members(task, [&](Id id, Id owner) {
      const ENode& node = graph.node(id);
      entries_[starts_[owner + 1]++] = {node, id, std::min(graph.head(node.head).op->index, kLocal),
                                        graph.is_new(id)};
      has_new_[owner] |= graph.is_new(id) ? 1 : 0;
    });
    for (Id id = first; id < std::min(count, first + share); start = starts_[++id]) {
      const std::span<Entry> members(entries_.data() + start, starts_[id + 1] - start);
      if (members.size() > 1 && !std::ranges::is_sorted(members, {}, order)) {
        std::ranges::sort(members, {}, order);
      }
    }
  });
}

}  // namespace rewrite

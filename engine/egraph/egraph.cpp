#include "engine/egraph/egraph.hpp"

#include <absl/container/inlined_vector.h>

#include <utility>

namespace rewrite {

EGraph::EGraph() : table_(1024) {}

HeadId EGraph::intern(const Head& head) {
  const auto [entry, is_added] = head_ids_.try_emplace(head, static_cast<HeadId>(heads_.size()));
  if (is_added) heads_.push_back(head);
  return entry->second;
}

HeadId EGraph::find_head(const Head& head) const {
  const auto found = head_ids_.find(head);
  return found == head_ids_.end() ? kNoId : found->second;
}

Id EGraph::survivor(Id id) const {
  if (is_alive(id)) return id;
  absl::InlinedVector<Id, 4> classes;
  for (const Id operand : operands(id)) classes.push_back(find(operand));
  return lookup(hash(nodes_[id].head, classes), nodes_[id].head, classes);
}

Id EGraph::add(HeadId head, std::span<const Id> operands, Id into) {
  make_room();
  const uint64_t key = hash(head, operands);
  Slot& slot = table_[probe(key, head, operands)];
  if (slot.node != kNoId) {
    if (into != kNoId) merge(into, slot.node);
    return slot.node;
  }

  ENode node{head, {kNoId, kNoId, kNoId}};
  if (operands.size() <= node.slots.size()) {
    std::ranges::copy(operands, node.slots.begin());
  } else {
    node.slots = {static_cast<Id>(spilled_.size()), static_cast<Id>(operands.size()), ENode::kSpilled};
    spilled_.insert(spilled_.end(), operands.begin(), operands.end());
  }
  const Id id = id_count();
  slot = {static_cast<uint32_t>(key), id};
  nodes_.push_back(node);
  parents_.push_back(into == kNoId ? id : into);
  owners_.push_back(parents_.back());
  states_.push_back(State::kNew);
  ++used_slots_;
  ++node_count_;
  class_count_ += into == kNoId ? 1 : 0;
  return id;
}

Id EGraph::compress(Id id) {
  while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
  return id;
}

void EGraph::merge(Id first, Id second) {
  first = compress(first);
  second = compress(second);
  if (first == second) return;
  const auto [kept, lost] = std::minmax(first, second);
  parents_[lost] = kept;
  --class_count_;
  ++merges_;
  if (on_merge) on_merge(kept, lost);
}

void EGraph::make_room() {
  if (2 * used_slots_ < table_.size()) return;
  table_.assign(std::max(table_.size(), std::bit_ceil(3 * node_count_)), {});
  used_slots_ = node_count_;
  for (Id id = 0; id < id_count(); ++id) {
    if (!is_alive(id)) continue;
    const uint64_t key = hash(nodes_[id].head, operands(id));
    size_t slot = home(key);
    while (table_[slot].node != kNoId) slot = (slot + 1) & (table_.size() - 1);
    table_[slot] = {static_cast<uint32_t>(key), id};
  }
}

void EGraph::canonicalize(Id id) {
  make_room();
  const std::span<const Id> stale = operands(id);
  absl::InlinedVector<Id, 4> classes;
  for (const Id operand : stale) classes.push_back(compress(operand));
  const uint64_t key = hash(nodes_[id].head, classes);
  Slot& slot = table_[probe(key, nodes_[id].head, classes)];
  if (slot.node != kNoId) {
    states_[id] = State::kDead;
    --node_count_;
    merge(slot.node, id);
    return;
  }
  std::ranges::copy(classes, const_cast<Id*>(stale.data()));
  slot = {static_cast<uint32_t>(key), id};
  ++used_slots_;
  states_[id] = State::kNew;
}

// Scanning needs no lists of parents. Operands are mostly older than their users, so a cascade of merges up a
// long chain takes one pass.
void EGraph::rebuild() {
  if (merges_at_rebuild_ == merges_) return;
  const auto is_stale = [&](Id operand) { return parents_[operand] != operand; };
  while (std::exchange(merges_at_rebuild_, merges_) != merges_) {
    for (Id id = 0; id < id_count(); ++id) {
      if (is_alive(id) && std::ranges::any_of(operands(id), is_stale)) canonicalize(id);
    }
  }
  for (Id id = 0; id < id_count(); ++id) {
    parents_[id] = parents_[parents_[id]];
    if (std::exchange(owners_[id], parents_[id]) != parents_[id]) renew(id);
  }
}

}  // namespace rewrite

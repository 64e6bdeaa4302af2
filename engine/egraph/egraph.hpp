// Terms, and which of them are equal. Knows nothing of types or values.
//
// Nodes and classes share one range of ids: a class is named after its oldest node.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <deque>
#include <functional>

#include "engine/ir/head.hpp"
#include "engine/support/hash.hpp"

namespace rewrite {

using HeadId = uint32_t;

// Up to three operands lie in `slots`, padded with kNoId. For more, they hold {offset, count, kSpilled}.
struct ENode {
  static constexpr Id kSpilled = kNoId - 1;

  HeadId head;
  std::array<Id, 3> slots;
};

class EGraph {
 public:
  EGraph();

  HeadId intern(const Head& head);
  HeadId find_head(const Head& head) const;  // Or kNoId.
  const Head& head(HeadId id) const { return heads_[id]; }
  size_t head_count() const { return heads_.size(); }

  Id id_count() const { return static_cast<Id>(nodes_.size()); }
  size_t node_count() const { return node_count_; }
  size_t class_count() const { return class_count_; }
  const ENode& node(Id id) const { return nodes_[id]; }
  const Head& head_of(Id id) const { return heads_[nodes_[id].head]; }
  std::span<const Id> operands(const ENode& node) const {
    if (node.slots[2] == ENode::kSpilled) return {&spilled_[node.slots[0]], node.slots[1]};
    return {node.slots.data(),
            size_t{3} - (node.slots[0] == kNoId) - (node.slots[1] == kNoId) - (node.slots[2] == kNoId)};
  }
  std::span<const Id> operands(Id id) const { return operands(nodes_[id]); }

  // A node dies when a merge makes it the same as another, which `survivor` finds after a rebuild.
  bool is_alive(Id id) const { return states_[id] != State::kDead; }
  Id survivor(Id id) const;
  // Whether it was added, changed operands or changed class since `age`.
  bool is_new(Id id) const { return states_[id] == State::kNew; }
  void renew(Id id) { states_[id] = is_alive(id) ? State::kNew : State::kDead; }
  void age() { std::ranges::replace(states_, State::kNew, State::kOld); }

  // The class of a node. It compresses no path, so that threads can share it.
  Id find(Id id) const {
    while (parents_[id] != id) id = parents_[id];
    return id;
  }
  // Its class as of the last rebuild, which is how the operands of the nodes in the table name it.
  Id owner(Id id) const { return owners_[id]; }

  static uint64_t hash(HeadId head, std::span<const Id> operands) {
    uint64_t hash = mix(0, head + 1);
    for (const Id operand : operands) hash = mix(hash, operand);
    return hash;
  }
  void prefetch(uint64_t hash) const { __builtin_prefetch(&table_[home(hash)]); }
  // The node with these parts, or kNoId.
  Id lookup(uint64_t hash, HeadId head, std::span<const Id> operands) const {
    return table_[probe(hash, head, operands)].node;
  }

  // Gives the node with these parts, which joins the class `into`. A new one has its own class if that is
  // kNoId.
  Id add(HeadId head, std::span<const Id> operands, Id into = kNoId);
  void merge(Id first, Id second);
  // Merges what congruence makes equal. Until then the table may hold one term twice.
  void rebuild();
  // Grows with every change.
  uint64_t version() const { return nodes_.size() + merges_; }

  std::function<void(Id kept, Id lost)> on_merge;

 private:
  enum class State : uint8_t { kOld, kNew, kDead };

  // A slot is not cleared when its node changes or dies: it then matches no canonical term, and goes when the
  // table next grows.
  struct Slot {
    uint32_t tag = 0;
    Id node = kNoId;
  };

  struct HeadHash {
    size_t operator()(const Head& head) const {
      return mix(mix(head.attributes.hash(), std::bit_cast<uintptr_t>(head.op)),
                 head.results + (uint64_t{head.serial} << 32));
    }
  };

  size_t home(uint64_t hash) const { return (hash >> 32) & (table_.size() - 1); }
  size_t probe(uint64_t hash, HeadId head, std::span<const Id> wanted) const {
    for (size_t slot = home(hash);; slot = (slot + 1) & (table_.size() - 1)) {
      const auto [tag, id] = table_[slot];
      if (id == kNoId) return slot;
      if (tag == static_cast<uint32_t>(hash) && nodes_[id].head == head &&
          std::ranges::equal(operands(id), wanted))
        return slot;
    }
  }
  Id compress(Id id);
  void make_room();
  void canonicalize(Id id);

  std::deque<Head> heads_;  // Each keeps its address.
  absl::flat_hash_map<Head, HeadId, HeadHash> head_ids_;

  std::vector<ENode> nodes_;
  std::vector<Id> parents_;  // Never above the node's own id.
  std::vector<Id> owners_;
  std::vector<State> states_;
  std::vector<Id> spilled_;

  std::vector<Slot> table_;  // Open addressing. Its size is a power of two.
  size_t used_slots_ = 0;

  size_t node_count_ = 0;
  size_t class_count_ = 0;
  uint64_t merges_ = 0;
  uint64_t merges_at_rebuild_ = 0;
};

}  // namespace rewrite

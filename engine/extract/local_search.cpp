#include "engine/extract/local_search.hpp"

#include <algorithm>
#include <utility>

namespace rewrite::extract {
namespace {

constexpr int kMostRounds = 8;
constexpr int64_t kLeastSteps = 1'000'000;
constexpr int64_t kStepsPerOperand = 8;
// A change that takes in or reorders more classes than this is given up.
constexpr size_t kReach = 96;
constexpr uint32_t kMostReadersToEvict = 16;
// The room between first levels, into which classes can sink without pushing others down.
constexpr int64_t kLevelGap = 1 << 16;

class Search {
 public:
  Search(const Index& index, const Selection& start)
      : index_(index),
        classes_(index.class_count()),
        order_(start.order),
        steps_left_(kLeastSteps + kStepsPerOperand * static_cast<int64_t>(index.operands.item_count())) {
    const std::vector<uint32_t> references = count_references(index, start);
    int64_t level = 0;
    for (uint32_t id : order_) classes_[id] = {start.choices[id], references[id], level += kLevelGap};
  }

  Selection run() && {
    for (int round = 0; round < kMostRounds && steps_left_ > 0; ++round) {
      const Cost before = cost_;
      refresh_unneeded();
      for_each_class([&](uint32_t id) { switch_alone(id); });
      for_each_class([&](uint32_t id) { needed(id) ? evict(id) : adopt(id); });
      if (cost_ == before) break;
      std::ranges::stable_sort(order_, {}, [&](uint32_t id) { return classes_[id].level; });
    }
    Selection result{{}, std::move(order_)};
    for (const Class& entry : classes_) result.choices.push_back(entry.choice);
    return result;
  }

 private:
  struct Class {
    uint32_t choice = kNoChoice;
    uint32_t references = 0;
    int64_t level = 0;  // Above that of every operand of the choice, which proves that there is no cycle.
  };
  struct Mark {
    size_t edits;
    Cost cost;
  };

  bool needed(uint32_t id) const { return classes_[id].references > 0; }

  void for_each_class(auto move) {
    for (uint32_t id : order_) {
      if (steps_left_ <= 0) return;
      move(id);
      journal_.clear();
    }
  }

  // Gives each class that is not needed the candidate that would add least to what is.
  void refresh_unneeded() {
    std::vector<double> added(classes_.size());
    for (uint32_t id : order_) {
      if (needed(id)) continue;
      added[id] = 1e300;
      for (uint32_t candidate : index_.candidates[id]) {
        auto sum = static_cast<double>(index_.cost[candidate]);
        for (uint32_t operand : index_.operands[candidate]) {
          sum += classes_[operand].level < classes_[id].level ? added[operand] : 1e300;
        }
        if (sum >= added[id]) continue;
        added[id] = sum;
        classes_[id].choice = candidate;
      }
    }
  }

  void switch_alone(uint32_t id) {
    if (!needed(id)) return;
    for (uint32_t candidate : index_.candidates[id]) switch_if_cheaper(candidate);
  }

  // Pays for a class in advance, and lets all who gain by it switch: slices become the results of one split.
  void adopt(uint32_t id) {
    auto could_switch = [&](uint32_t user) { return needed(index_.owner[user]); };
    if (std::ranges::count_if(index_.users[id], could_switch) < 2) return;
    const Mark start = mark();
    if (!acquire({&id, 1})) return undo(start);
    for (uint32_t user : index_.users[id]) switch_if_cheaper(user);
    release({&id, 1});
    if (cost_ >= start.cost) undo(start);
  }

  // Moves every reader off a shared class, which is freed only when the last one leaves.
  void evict(uint32_t id) {
    if (classes_[id].references < 2 || classes_[id].references > kMostReadersToEvict) return;
    auto reads = [&](uint32_t user) {
      return needed(index_.owner[user]) && classes_[index_.owner[user]].choice == user;
    };
    auto stuck = [&](uint32_t user) {
      return index_.candidates[index_.owner[user]].size() == 1 && reads(user);
    };
    if (std::ranges::any_of(index_.users[id], stuck)) return;
    const Mark start = mark();
    for (uint32_t user : index_.users[id]) {
      if (reads(user) && !switch_away(index_.owner[user], id)) return undo(start);
    }
    if (cost_ >= start.cost) undo(start);
  }

  // Takes the reader's cheapest candidate that adds no reference to `avoided`, even at a loss.
  bool switch_away(uint32_t reader, uint32_t avoided) {
    const Mark start = mark();
    const uint32_t references = classes_[avoided].references;
    std::pair<Cost, uint32_t> best{INT64_MAX, kNoChoice};
    for (uint32_t candidate : index_.candidates[reader]) {
      if (steps_left_ <= 0) return false;
      if (replace(candidate) && classes_[avoided].references < references && sink_operands(reader)) {
        best = std::min(best, {cost_, candidate});
      }
      undo(start);
    }
    return best.second != kNoChoice && replace(best.second) && sink_operands(reader);
  }

  void switch_if_cheaper(uint32_t candidate) {
    const uint32_t id = index_.owner[candidate];
    if (!needed(id) || classes_[id].choice == candidate || steps_left_ <= 0) return;
    const Mark start = mark();
    if (!replace(candidate) || cost_ >= start.cost || !sink_operands(id)) undo(start);
  }

  // This and the next two leave their work half done when they return false, for the caller to undo.
  bool replace(uint32_t candidate) {
    if (!acquire(index_.operands[candidate])) return false;
    const uint32_t old = std::exchange(edit(index_.owner[candidate]).choice, candidate);
    cost_ += index_.cost[candidate] - index_.cost[old];
    release(index_.operands[old]);
    return true;
  }

  bool acquire(std::span<const uint32_t> ids) {
    stack_.assign(ids.begin(), ids.end());
    for (size_t taken = 0; !stack_.empty();) {
      Class& entry = edit(pop());
      if (entry.references++ > 0) continue;
      if (++taken > kReach) return false;
      cost_ += index_.cost[entry.choice];
      push_operands(entry.choice);
    }
    return true;
  }

  // Restores the levels below a class that has a new choice. Fails if that leads back to the class.
  bool sink_operands(uint32_t top) {
    stack_.assign(1, top);
    for (size_t sunk = 0; !stack_.empty();) {
      const Class user = classes_[pop()];
      for (uint32_t operand : index_.operands[user.choice]) {
        if (classes_[operand].level < user.level) continue;
        if (operand == top || ++sunk > kReach) return false;
        edit(operand).level = user.level - 1;
        stack_.push_back(operand);
      }
    }
    return true;
  }

  void release(std::span<const uint32_t> ids) {
    stack_.assign(ids.begin(), ids.end());
    while (!stack_.empty()) {
      Class& entry = edit(pop());
      if (--entry.references > 0) continue;
      cost_ -= index_.cost[entry.choice];
      push_operands(entry.choice);
    }
  }

  void push_operands(uint32_t candidate) {
    for (uint32_t operand : index_.operands[candidate]) stack_.push_back(operand);
  }

  uint32_t pop() {
    const uint32_t id = stack_.back();
    stack_.pop_back();
    return id;
  }

  Class& edit(uint32_t id) {
    --steps_left_;
    journal_.emplace_back(id, classes_[id]);
    return classes_[id];
  }

  Mark mark() const { return {journal_.size(), cost_}; }

  void undo(Mark to) {
    for (; journal_.size() > to.edits; journal_.pop_back()) {
      classes_[journal_.back().first] = journal_.back().second;
    }
    cost_ = to.cost;
  }

  const Index& index_;
  std::vector<Class> classes_;
  std::vector<uint32_t> order_;  // By level, as of the start of the round.
  Cost cost_ = 0;                // Relative to the start.
  int64_t steps_left_;
  std::vector<std::pair<uint32_t, Class>> journal_;
  std::vector<uint32_t> stack_;
};

}  // namespace

Selection improve(const Index& index, const Selection& start) {
  return Search(index, start).run();
}

}  // namespace rewrite::extract

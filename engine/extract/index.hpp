// A problem in the form that the solver's stages read: only the candidates that some acyclic solution could
// use, grouped by class, with integer costs and with the users of each class at hand.
#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "engine/extract/solver.hpp"

namespace rewrite::extract {

// Fixed point, so that sums are exact and a tie is a tie. No solution costs more than about 2^60.
using Cost = int64_t;

// Many lists in one array.
class Lists {
 public:
  // `for_each(add)` calls `add(list, item)` for every item. It runs twice: to count, then to fill.
  static Lists grouped(size_t count, auto for_each) {
    Lists lists;
    lists.starts_.assign(count + 2, 0);
    for_each([&](uint32_t list, uint32_t) { ++lists.starts_[list + 2]; });
    std::partial_sum(lists.starts_.begin(), lists.starts_.end(), lists.starts_.begin());
    lists.items_.resize(lists.starts_.back());
    for_each([&](uint32_t list, uint32_t item) { lists.items_[lists.starts_[list + 1]++] = item; });
    lists.starts_.pop_back();
    return lists;
  }

  void push(uint32_t item) { items_.push_back(item); }
  void end_list() { starts_.push_back(static_cast<uint32_t>(items_.size())); }

  uint32_t size() const { return static_cast<uint32_t>(starts_.size() - 1); }
  size_t item_count() const { return items_.size(); }
  std::span<const uint32_t> operator[](uint32_t list) const {
    return {items_.data() + starts_[list], items_.data() + starts_[list + 1]};
  }

 private:
  std::vector<uint32_t> starts_{0};
  std::vector<uint32_t> items_;
};

// Candidates keep the numbers that they have in the problem.
struct Index {
  // Costs above `ceiling` count as `ceiling`.
  Index(const Problem& problem, double ceiling);

  uint32_t class_count() const { return candidates.size(); }
  uint32_t candidate_count() const { return operands.size(); }
  // By candidate. A walk from the leaves counts these down.
  std::vector<uint32_t> operand_counts() const;

  std::span<const uint32_t> roots;
  std::vector<uint32_t> free_classes;  // They have a leaf that costs nothing.
  Lists candidates;                    // By class.
  Lists users;                         // By class: the candidates that read it.
  Lists operands;                      // By candidate, without repeats.
  std::vector<uint32_t> owner;
  std::vector<Cost> cost;  // The lowest bits break ties: for a seed, then for an earlier candidate.
  double scale = 1;        // What a cost of 1 has become.
};

// An acyclic choice for every class that has one, whether the roots need it or not.
struct Selection {
  std::vector<uint32_t> choices;
  std::vector<uint32_t> order;  // The classes with a choice, operands first.
};

// For each class, how many roots and needed classes read it. It is needed unless that is zero.
std::vector<uint32_t> count_references(const Index& index, const Selection& selection);

}  // namespace rewrite::extract

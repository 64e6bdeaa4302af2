// Picks one candidate for each class that the roots need, so that the choice is acyclic and its cost,
// with a shared class counted once, is low. Knows nothing of ops, types or devices.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rewrite::extract {

inline constexpr uint32_t kNoChoice = UINT32_MAX;

struct Problem {
  struct Candidate {
    uint32_t owner;
    uint32_t first_operand;  // Into `operands`.
    uint32_t operand_count;
    double cost;  // Never negative.
  };

  // Returns the candidate's index.
  uint32_t add(uint32_t owner, double cost, std::span<const uint32_t> classes) {
    candidates.push_back(
        {owner, static_cast<uint32_t>(operands.size()), static_cast<uint32_t>(classes.size()), cost});
    operands.insert(operands.end(), classes.begin(), classes.end());
    return static_cast<uint32_t>(candidates.size() - 1);
  }

  uint32_t class_count = 0;
  std::vector<Candidate> candidates;  // In any order. Of two that cost the same, the earlier is kept.
  std::vector<uint32_t> operands;
  std::vector<uint32_t> roots;
  // Each seed lists candidates to start from, possibly several for a class or none. The solution costs no
  // more than a seed that is a whole solution.
  std::vector<std::vector<uint32_t>> seeds;
};

struct Solution {
  // A candidate for each class. It is kNoChoice exactly where the class has no acyclic form at all, so a
  // caller learns from the roots whether the problem was solved.
  std::vector<uint32_t> choices;
  double cost = 0;
};

Solution solve(const Problem& problem);

}  // namespace rewrite::extract

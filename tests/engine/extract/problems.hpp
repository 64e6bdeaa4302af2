// Problems for the solver's tests, and slow but plain ways to solve them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <vector>

#include "engine/extract/solver.hpp"

namespace rewrite::extract {

struct Builder : Problem {
  uint32_t form(uint32_t owner, double cost, const std::vector<uint32_t>& classes = {}) {
    return add(owner, cost, classes);
  }
  // A new class with one candidate.
  uint32_t node(double cost, const std::vector<uint32_t>& classes = {}) {
    form(class_count, cost, classes);
    return class_count++;
  }
};

// The cost of all that `roots` need: infinite if that holds a cycle, or a class without a choice of its own.
inline double cost_of(const Problem& problem, const std::vector<uint32_t>& choices,
                      const std::vector<uint32_t>& roots) {
  enum Status { kNew, kOpen, kDone };
  std::vector<Status> status(problem.class_count, kNew);
  std::vector<uint32_t> stack = roots;
  double cost = 0;
  while (!stack.empty()) {
    const uint32_t id = stack.back();
    if (status[id] != kNew) {
      status[id] = kDone;
      stack.pop_back();
      continue;
    }
    if (choices[id] == kNoChoice || problem.candidates[choices[id]].owner != id) return INFINITY;
    status[id] = kOpen;
    const Problem::Candidate& candidate = problem.candidates[choices[id]];
    cost += candidate.cost;
    for (uint32_t i = 0; i < candidate.operand_count; ++i) {
      const uint32_t operand = problem.operands[candidate.first_operand + i];
      if (status[operand] == kOpen) return INFINITY;
      stack.push_back(operand);
    }
  }
  return cost;
}

// Calls `visit` with every way to choose a candidate for each class.
inline void for_each_selection(const Problem& problem, auto visit) {
  std::vector<std::vector<uint32_t>> options(problem.class_count);
  for (uint32_t i = 0; i < problem.candidates.size(); ++i) options[problem.candidates[i].owner].push_back(i);
  std::vector<uint32_t> choices(problem.class_count, kNoChoice);
  for (size_t number = 0;; ++number) {
    size_t rest = number;
    for (uint32_t id = 0; id < problem.class_count; ++id) {
      if (options[id].empty()) continue;
      choices[id] = options[id][rest % options[id].size()];
      rest /= options[id].size();
    }
    if (rest > 0) return;
    visit(choices);
  }
}

inline Builder random_problem(std::mt19937& random, uint32_t classes, bool cyclic) {
  Builder problem;
  problem.class_count = classes;
  for (uint32_t id = 0; id < classes; ++id) {
    for (uint32_t forms = 1 + random() % 3; forms > 0; --forms) {
      std::vector<uint32_t> operands(id == 0 ? 0 : (1 + random() % 7) / 2);
      for (uint32_t& operand : operands) operand = random() % (cyclic ? classes : id);
      problem.form(id, static_cast<double>(random() % (operands.empty() ? 30 : 10)), operands);
    }
  }
  problem.roots = {classes - 1, static_cast<uint32_t>(random() % classes)};
  return problem;
}

// A network whose every value can lie in several places: on devices, or in layouts. It starts and ends in
// place 0, and a move between any two places has one price.
class Network {
 public:
  struct Op {
    std::vector<double> costs;  // By place. Infinite where it cannot run.
    std::vector<uint32_t> operands;
  };

  Network(uint32_t places, double move) : places_(places), move_(move) {
    std::vector<double> costs(places, INFINITY);
    costs[0] = 0;
    ops_.push_back({costs, {}});
  }

  uint32_t last() const { return static_cast<uint32_t>(ops_.size() - 1); }
  void then(const std::vector<double>& costs) { ops_.push_back({costs, {last()}}); }
  void join(const std::vector<double>& costs, uint32_t other) { ops_.push_back({costs, {last(), other}}); }
  void residual_block(const std::vector<double>& costs) {
    const uint32_t start = last();
    then(costs);
    then(costs);
    join(costs, start);
  }

  Builder problem() const {
    Builder problem;
    for (const Op& op : ops_) {
      const uint32_t first = problem.class_count;
      for (uint32_t place = 0; place < places_; ++place) {
        std::vector<uint32_t> operands;
        for (uint32_t operand : op.operands) operands.push_back(operand * places_ + place);
        problem.node(op.costs[place], operands);
        for (uint32_t other = 0; other < places_; ++other) {
          if (other != place) problem.form(first + place, move_, {first + other});
        }
      }
    }
    problem.roots = {last() * places_};
    return problem;
  }

  // The least cost with each op run in exactly one place.
  double best_placement() const {
    double best = INFINITY;
    for (size_t number = 0; number < static_cast<size_t>(std::pow(places_, last())); ++number) {
      std::vector<uint32_t> wanted(ops_.size());  // A bit for each place.
      wanted.back() = 1;
      double cost = 0;
      size_t rest = number;
      for (size_t op = ops_.size(); op-- > 0; rest /= places_) {
        const size_t place = rest % places_;
        cost += ops_[op].costs[place] + move_ * std::popcount(wanted[op] & ~(1U << place));
        for (uint32_t operand : ops_[op].operands) wanted[operand] |= 1U << place;
      }
      best = std::min(best, cost);
    }
    return best;
  }

 private:
  uint32_t places_;
  double move_;
  std::vector<Op> ops_;
};

}  // namespace rewrite::extract

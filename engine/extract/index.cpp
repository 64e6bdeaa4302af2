#include "engine/extract/index.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rewrite::extract {
namespace {

constexpr int kCostBits = 60;
constexpr Cost kLargestTieBreak = 7;

void group(Index& index, uint32_t class_count, const std::vector<uint8_t>& usable) {
  index.candidates = Lists::grouped(class_count, [&](auto add) {
    for (uint32_t candidate = 0; candidate < usable.size(); ++candidate) {
      if (usable[candidate]) add(index.owner[candidate], candidate);
    }
  });
  index.users = Lists::grouped(class_count, [&](auto add) {
    for (uint32_t candidate = 0; candidate < usable.size(); ++candidate) {
      if (!usable[candidate]) continue;
      for (uint32_t operand : index.operands[candidate]) add(operand, candidate);
    }
  });
}

// Marks the candidates whose operands all have an acyclic form.
std::vector<uint8_t> find_grounded(const Index& index) {
  std::vector<uint32_t> waiting = index.operand_counts();
  std::vector<uint8_t> grounded(index.candidate_count());
  std::vector<uint8_t> reached(index.class_count());
  std::vector<uint32_t> stack;
  auto ground = [&](uint32_t candidate) {
    grounded[candidate] = true;
    if (!std::exchange(reached[index.owner[candidate]], true)) stack.push_back(index.owner[candidate]);
  };
  for (uint32_t id = 0; id < index.class_count(); ++id) {
    for (uint32_t candidate : index.candidates[id]) {
      if (waiting[candidate] == 0) ground(candidate);
    }
  }
  while (!stack.empty()) {
    const uint32_t id = stack.back();
    stack.pop_back();
    for (uint32_t user : index.users[id]) {
      if (--waiting[user] == 0) ground(user);
    }
  }
  return grounded;
}

void price(Index& index, const Problem& problem, double ceiling) {
  auto cost_of = [&](uint32_t candidate) { return std::min(problem.candidates[candidate].cost, ceiling); };
  long double bound = 1e-280;
  for (uint32_t id = 0; id < index.class_count(); ++id) {
    double dearest = 0;
    for (uint32_t candidate : index.candidates[id]) {
      dearest = std::max(dearest, cost_of(candidate));
    }
    bound += dearest;
  }
  index.scale = std::ldexp(1.0, kCostBits - 1 - std::ilogb(bound));

  // The first seed to name a candidate ranks it.
  const auto seed_count = static_cast<Cost>(problem.seeds.size());
  std::vector<Cost> costs(index.candidate_count(), seed_count);
  for (Cost seed = seed_count - 1; seed >= 0; --seed) {
    for (uint32_t candidate : problem.seeds[seed]) costs[candidate] = seed;
  }
  for (uint32_t id = 0; id < index.class_count(); ++id) {
    Cost position = 0;
    for (uint32_t candidate : index.candidates[id]) {
      if (costs[candidate] == seed_count) costs[candidate] += std::min(position++, kLargestTieBreak);
      costs[candidate] += static_cast<Cost>(cost_of(candidate) * index.scale);
    }
  }
  index.cost = std::move(costs);
}

}  // namespace

Index::Index(const Problem& problem, double ceiling) : roots(problem.roots) {
  std::vector<uint8_t> usable;
  std::vector<uint32_t> last_reader(problem.class_count, kNoChoice);
  for (const Problem::Candidate& candidate : problem.candidates) {
    const uint32_t number = operands.size();
    for (uint32_t id :
         std::span(problem.operands).subspan(candidate.first_operand, candidate.operand_count)) {
      if (std::exchange(last_reader[id], number) != number) operands.push(id);
    }
    operands.end_list();
    owner.push_back(candidate.owner);
    if (candidate.operand_count == 0 && candidate.cost == 0) free_classes.push_back(candidate.owner);
    usable.push_back(last_reader[candidate.owner] != number && std::isfinite(candidate.cost));
  }
  group(*this, problem.class_count, usable);
  if (const auto grounded = find_grounded(*this); grounded != usable) {
    group(*this, problem.class_count, grounded);
  }
  price(*this, problem, ceiling);
}

std::vector<uint32_t> Index::operand_counts() const {
  std::vector<uint32_t> counts(candidate_count());
  for (uint32_t candidate = 0; candidate < counts.size(); ++candidate) {
    counts[candidate] = static_cast<uint32_t>(operands[candidate].size());
  }
  return counts;
}

std::vector<uint32_t> count_references(const Index& index, const Selection& selection) {
  std::vector<uint32_t> references(index.class_count());
  for (uint32_t root : index.roots) references[root] += selection.choices[root] != kNoChoice;
  for (size_t i = selection.order.size(); i-- > 0;) {
    const uint32_t id = selection.order[i];
    if (references[id] == 0) continue;
    for (uint32_t operand : index.operands[selection.choices[id]]) ++references[operand];
  }
  return references;
}

}  // namespace rewrite::extract

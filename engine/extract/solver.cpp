// The solver's stages: estimate each class from the leaves up, sweep from the roots down, and, unless the
// sweep proved its answer optimal, improve it locally and try again under other estimates.
#include "engine/extract/solver.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/extract/agenda.hpp"
#include "engine/extract/components.hpp"
#include "engine/extract/greedy.hpp"
#include "engine/extract/index.hpp"
#include "engine/extract/local_search.hpp"
#include "engine/extract/sweep.hpp"

namespace rewrite::extract {
namespace {

// For each class, how many classes could read it, and at least one.
std::vector<uint32_t> count_readers(const Index& index) {
  std::vector<uint32_t> readers(index.class_count());
  std::vector<uint32_t> last_read(index.class_count(), kNoChoice);
  for (uint32_t id = 0; id < index.class_count(); ++id) {
    for (uint32_t user : index.users[id])
      readers[id] += std::exchange(last_read[index.owner[user]], id) != id;
    readers[id] = std::max(readers[id], 1U);
  }
  return readers;
}

class Solver {
 public:
  explicit Solver(const Problem& problem)
      : problem_(problem),
        index_(problem),
        components_(find_components(index_, index_.candidates)),
        conversions_(find_conversions(index_, components_)) {}

  Solution solve() && {
    const bool optimal = attempt(count_readers(index_));
    if (!optimal) attempt(std::vector(index_.class_count(), 1U));
    for (const std::vector<uint32_t>& seed : problem_.seeds) {
      const Selection seeded = complete(index_, seed, best_->selection);
      offer(seeded);
      if (!optimal) offer(improve(index_, seeded));
    }
    return {std::move(best_->selection.choices), best_->cost};
  }

 private:
  struct Priced {
    Selection selection;
    double cost = 0;
    Cost fixed_cost = 0;
  };

  // Returns whether the best selection is now known to be optimal.
  bool attempt(const std::vector<uint32_t>& shares) {
    const Estimate guess = estimate(index_, components_, conversions_, shares);
    const Swept swept = sweep(index_, plan(index_, components_, conversions_, guess), guess);
    Selection selection = complete(index_, swept.candidates, guess.selection);
    offer(swept.optimal ? std::move(selection) : improve(index_, selection));
    return swept.optimal;
  }

  // Compares by the caller's costs first, as fixed point loses the small ones beside a huge one.
  void offer(Selection selection) {
    const std::vector<uint32_t> references = count_references(index_, selection);
    Priced priced{std::move(selection)};
    for (uint32_t id = 0; id < index_.class_count(); ++id) {
      if (references[id] == 0) continue;
      priced.cost += problem_.candidates[priced.selection.choices[id]].cost;
      priced.fixed_cost += index_.cost[priced.selection.choices[id]];
    }
    if (!best_ || std::pair(priced.cost, priced.fixed_cost) < std::pair(best_->cost, best_->fixed_cost)) {
      best_ = std::move(priced);
    }
  }

  const Problem& problem_;
  const Index index_;
  const Components components_;
  const std::vector<uint8_t> conversions_;
  std::optional<Priced> best_;
};

}  // namespace

Solution solve(const Problem& problem) {
  return Solver(problem).solve();
}

}  // namespace rewrite::extract

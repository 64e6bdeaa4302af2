#include "engine/saturate/saturator.hpp"

#include "engine/saturate/users.hpp"
#include "engine/support/activity.hpp"
#include "engine/support/parallel.hpp"
#include "engine/support/stopwatch.hpp"

namespace rewrite {
namespace {

constexpr size_t kChunk = 256;  // Root nodes.
constexpr size_t kWave = 32;    // Chunks.
constexpr size_t kMostWaitingCells = size_t{1} << 25;
constexpr size_t kMostRecipes = size_t{1} << 18;  // That are kept from one iteration to the next.
constexpr size_t kFlood = 1000;                   // Nodes from one rule in one iteration.
constexpr size_t kRest = 4;                       // Iterations.
constexpr size_t kSlice = size_t{1} << 15;        // Rows that are added at once.

void mark(std::vector<bool>& set, Id id) {
  if (id >= set.size()) set.resize(2 * size_t{id} + 1);
  set[id] = true;
}

template <typename Test>
Schedule schedule_of(const Rulebook& rulebook, const Phase& phase, Fidelity fidelity, const Test& belongs) {
  std::vector<uint32_t> rules;
  std::ranges::copy_if(phase.rules, std::back_inserter(rules),
                       [&](uint32_t index) { return belongs(rulebook.rules[index]); });
  return {rulebook, rules, fidelity};
}

}  // namespace

struct Saturator::Agenda {
  Agenda(const Rulebook& rulebook, const Phase& phase, Fidelity fidelity)
      : forced(schedule_of(rulebook, phase, fidelity,
                           [](const Rule& rule) { return rule.is_forced && !rule.is_of_users; })),
        of_users(schedule_of(rulebook, phase, fidelity, [](const Rule& rule) { return rule.is_of_users; })),
        others(schedule_of(rulebook, phase, fidelity,
                           [](const Rule& rule) { return !rule.is_forced && !rule.is_of_users; })) {}

  Schedule forced;
  Schedule of_users;
  Schedule others;
};

Saturator::Saturator(Workspace& workspace, std::span<const NodeId> exact, std::vector<std::string> skipped)
    : workspace_(workspace),
      rulebook_(workspace.context().rulebook()),
      skipped_(std::move(skipped)),
      guards_(workspace, skipped_),
      matched_(rulebook_.rules.size()),
      seconds_(matched_.size()) {
  for (const NodeId node : exact) guards_.protect(workspace.node_of(node));
  update_guards();
}

void Saturator::update_guards() {
  guards_.update([&](const Findings& findings) { note(findings); });
  restraints_.is_exact = guards_.exact_classes();
  restraints_.retirements = Retirements(workspace_);
}

PhaseReport Saturator::run(const Phase& phase, Fidelity fidelity, const Budget& budget) {
  Stopwatch stopwatch;
  const Activity saturating("phase " + phase.name);
  PhaseReport report{.name = phase.name};
  const EGraph& graph = workspace_.graph();
  Phase wanted = phase;
  std::erase_if(wanted.rules, [&](uint32_t index) {
    return std::ranges::count(skipped_, rulebook_.rules[index].name) > 0;
  });
  Agenda agenda(rulebook_, wanted, fidelity);
  Schedule& schedule = agenda.others;
  most_nodes_ = budget.nodes;
  steps_left_ = budget.steps;
  restraints_.is_replaced.clear();
  restraints_.is_bypassed.clear();
  while (true) {
    if (report.iterations.size() == budget.iterations) {
      report.stop = Stop::kIterationLimit;
      break;
    }
    const Activity iterating(
        fmt::format("iteration {}, {} nodes", report.iterations.size() + 1, graph.node_count()));
    const uint64_t version = graph.version();
    const size_t first_derivation = workspace_.history().derivations().size();
    if (!iterate(agenda)) report.stop = steps_left_ < 0 ? Stop::kWorkLimit : Stop::kNodeLimit;
    const bool has_changed = graph.version() != version;
    if (has_changed) {
      workspace_.settle();
      update_guards();
    }
    const bool is_needed_again = has_changed && find_bypassed();
    report.iterations.push_back({graph.node_count(), graph.class_count()});
    for (Schedule::Item& item : agenda.forced.items) item.catches_up = budget.naive;
    bool is_saturated = !has_changed;
    for (Schedule::Item& item : schedule.items) {
      is_saturated &= item.rest == 0;
      item.catches_up =
          budget.naive || item.rest > 0 || (is_needed_again && rulebook_.rules[item.index].is_directed);
      item.rest = has_changed && item.rest > 0 ? item.rest - 1 : 0;
    }
    if (is_saturated || report.stop != Stop::kSaturated) break;
    if (budget.back_off) back_off(schedule, first_derivation);
    if (schedule.cookbook.size() > kMostRecipes) schedule.cookbook.clear();
  }
  replaced_.clear();
  report.seconds = stopwatch.lap();
  return report;
}

// Each time a rule floods, it rests twice as long and may then make twice as much.
void Saturator::back_off(Schedule& schedule, size_t first_derivation) const {
  std::vector<size_t> made(matched_.size());
  for (const Derivation& derivation : workspace_.history().derivations().subspan(first_derivation)) {
    if (derivation.rule) made[derivation.rule - rulebook_.rules.data()] += derivation.made_count;
  }
  for (Schedule::Item& item : schedule.items) {
    if (made[item.index] > kFlood << item.floods) item.rest = kRest << item.floods++;
  }
}

// Directed rules see the graph as if they had rewritten it in place: without the nodes that they replaced,
// and without the classes that only those needed. Says whether such a class has come to be needed again.
bool Saturator::find_bypassed() {
  const EGraph& graph = workspace_.graph();
  std::vector<bool>& is_replaced = restraints_.is_replaced;
  if (is_replaced.empty() && replaced_.empty()) return false;
  is_replaced.resize(graph.id_count());
  for (const Id node : std::exchange(replaced_, {})) is_replaced[graph.survivor(node)] = true;

  std::vector<bool>& is_bypassed = restraints_.is_bypassed;
  const std::vector<bool> was_bypassed = std::exchange(is_bypassed, std::vector(graph.id_count(), true));
  bool is_needed_again = false;
  std::vector<Id> waiting;
  const auto need = [&](Id id) {
    if (!is_bypassed[id]) return;
    waiting.push_back(id);
    is_needed_again |= id < was_bypassed.size() && was_bypassed[id];
    is_bypassed[id] = false;
  };
  for (const Graph::Output& output : workspace_.input().outputs) {
    need(graph.find(workspace_.node_of(output.node)));
  }
  const auto is_external = [&](const Snapshot::Entry& entry) {
    return graph.head(entry.node.head).op->external;
  };
  while (!waiting.empty()) {
    const std::span<const Snapshot::Entry> entries = workspace_.snapshot().of_class(waiting.back());
    waiting.pop_back();
    // An external node is another spelling of its meaning, and goes with it.
    const bool has_meaning = !std::ranges::all_of(entries, is_external);
    for (const Snapshot::Entry& entry : entries) {
      if (!is_replaced[entry.id] && !(has_meaning && is_external(entry))) {
        std::ranges::for_each(graph.operands(entry.node), need);
      }
    }
  }
  return is_needed_again;
}

void Saturator::note(const Findings& findings) {
  for (const auto& [rule, node] : findings.matched) {
    mark(matched_[rule], node);
    if (rulebook_.rules[rule].is_directed) replaced_.push_back(node);
  }
  for (const auto& [rule, seconds] : findings.seconds) seconds_[rule] += seconds;
}

bool Saturator::iterate(const Agenda& agenda) {
  waiting_.clear();
  waiting_cells_ = 0;
  auto retire = [&, known = workspace_.history().forcings().size()]() mutable {
    const size_t count = workspace_.history().forcings().size();
    if (std::exchange(known, count) != count) restraints_.retirements = Retirements(workspace_);
    return true;
  };
  return search_all(agenda.forced) && retire() && rewrite_users(agenda.of_users) && retire() &&
         search_all(agenda.others) && add_waiting();
}

bool Saturator::rewrite_users(const Schedule& schedule) {
  for (const Schedule::Item& item : schedule.items) {
    Stopwatch stopwatch;
    const Rule& rule = rulebook_.rule(item.index);
    for (const UserGroup& group : find_users(workspace_, rule, restraints_)) {
      std::vector<Id> key{item.index};
      for (const UserGroup::User& user : group.users) key.push_back(user.match.nodes[0]);
      if (user_groups_.contains(key)) continue;
      if (room() == 0) return false;
      Draft draft(workspace_.context(), &workspace_);
      draft.offers_results = true;
      const std::vector<Id> terms = replace_users(draft, rule, group);
      if (terms.empty()) continue;
      user_groups_.insert(key);
      for (size_t index = 0; index < terms.size(); ++index) {
        workspace_.add(rule, draft, terms[index], group.users[index].match.nodes);
        note({.matched = {{item.index, key[1 + index]}}});
      }
    }
    seconds_[item.index] += stopwatch.lap();
  }
  return true;
}

bool Saturator::search_all(const Schedule& schedule) {
  if (schedule.items.empty()) return true;
  std::span<const Snapshot::Entry> rest = workspace_.snapshot().entries();
  while (!rest.empty()) {
    const std::span<const Snapshot::Entry> wave = rest.first(std::min(rest.size(), kWave * kChunk));
    rest = rest.subspan(wave.size());
    std::vector<Findings> chunks((wave.size() + kChunk - 1) / kChunk);
    parallel_for(chunks.size(), [&](size_t chunk) {
      std::vector<const Snapshot::Entry*> roots;
      roots.reserve(kChunk);
      for (size_t i = chunk * kChunk; i < std::min(wave.size(), (chunk + 1) * kChunk); ++i) {
        if (!workspace_.may_fold(wave[i].id)) roots.push_back(&wave[i]);
      }
      chunks[chunk] = search(workspace_, schedule, restraints_, std::move(roots), steps_left_);
    });
    // Whether a wave is too much work does not depend on the threads, so all of it is dropped or none.
    if (steps_left_ < 0) return false;

    std::vector<Findings::Rows> ready;
    for (Findings& findings : chunks) {
      note(findings);
      ready.push_back(std::move(findings.ready));
      waiting_cells_ += waiting_.emplace_back(std::move(findings.waiting)).cells.size();
    }
    if (!add(ready) || (waiting_cells_ > kMostWaitingCells && !add_waiting())) return false;
  }
  return true;
}

bool Saturator::add_waiting() {
  if (std::exchange(waiting_cells_, 0) == 0) return true;
  workspace_.rebuild();
  std::vector<Findings::Rows> blocks = std::exchange(waiting_, {});
  return add(blocks);
}

bool Saturator::add(std::span<Findings::Rows> blocks) {
  LargeVector<Row> slice;
  size_t steps = 0;
  for (Findings::Rows& block : blocks) {
    Id* cells = block.cells.data();
    for (const Recipe* recipe : block.recipes) {
      // Most steps are there already, so a slice may promise a little more than there is room for.
      if (slice.size() == kSlice || steps >= std::max(room(), most_nodes_ / 100)) {
        workspace_.add(slice);
        slice.clear();
        steps = 0;
      }
      if (room() == 0) return false;
      slice.push_back({recipe, cells});
      cells += recipe->width();
      steps += recipe->steps.size();
    }
  }
  workspace_.add(slice);
  return true;
}

bool Saturator::has_rounded_too_soon() const {
  return !restraints_.is_exact.empty() &&
         std::ranges::any_of(workspace_.history().derivations(), [&](const Derivation& derivation) {
           return derivation.rule && derivation.rule->fidelity != Fidelity::kExact &&
                  is_exact(workspace_.canonical(derivation.root));
         });
}

std::vector<RuleReport> Saturator::tally() const {
  std::vector<RuleReport> reports(matched_.size());
  std::vector<uint32_t> counted_for(workspace_.graph().id_count(), kNoId);
  for (uint32_t rule = 0; rule < reports.size(); ++rule) {
    reports[rule].seconds = seconds_[rule];
    for (Id id = 0; id < matched_[rule].size(); ++id) {
      if (matched_[rule][id] && std::exchange(counted_for[workspace_.canonical(id)], rule) != rule) {
        ++reports[rule].matched;
      }
    }
  }
  for (const Derivation& derivation : workspace_.history().derivations()) {
    // A legalization has no name, and is not among the rules.
    if (derivation.rule && !derivation.rule->name.empty()) {
      reports[derivation.rule - rulebook_.rules.data()].nodes += derivation.made_count;
    }
  }
  return reports;
}

}  // namespace rewrite

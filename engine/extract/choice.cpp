#include "engine/extract/choice.hpp"

#include <queue>
#include <utility>

#include "engine/extract/solver.hpp"
#include "engine/extract/vagueness.hpp"

namespace rewrite {
namespace {

class Chooser {
 public:
  Chooser(const Workspace& workspace, const Target& target, Restriction restriction)
      : workspace_(workspace),
        graph_(workspace.graph()),
        target_(target),
        costs_(workspace, target, restriction),
        device_count_(static_cast<uint32_t>(costs_.devices().size())),
        numbers_(size_t{graph_.id_count()} * device_count_, kNoId),
        is_original_(graph_.id_count()) {}

  std::variant<Choice, Refusal> run() {
    const Graph& input = workspace_.input();
    for (NodeId id = 0; id < input.nodes.size(); ++id) {
      is_original_[graph_.survivor(workspace_.node_of(id))] = true;
    }
    for (const Graph::Output& output : input.outputs) {
      problem_.roots.push_back(number(graph_.find(workspace_.node_of(output.node)), 0));
    }
    problem_.seeds.emplace_back();
    for (uint32_t next = 0; next < places_.size(); ++next) add_candidates(next);
    problem_.class_count = static_cast<uint32_t>(places_.size());

    while (true) {
      choices_ = extract::solve(problem_).choices;
      for (const uint32_t root : problem_.roots) {
        if (choices_[root] == extract::kNoChoice) return refusal(root);
      }
      Choice choice = read_answer();
      if (!withdraw(costs_.idioms().tapped(choice))) return costs_.idioms().spell_out(std::move(choice));
    }
  }

 private:
  static constexpr Id kLiteral = kNoId;
  static constexpr Id kCrossing = kNoId - 1;
  static constexpr double kLastResort = 1e12;

  struct Place {
    Id id;
    uint32_t device;
  };

  uint32_t number(Id id, uint32_t device) {
    uint32_t& number = numbers_[size_t{id} * device_count_ + device];
    if (number == kNoId) {
      number = static_cast<uint32_t>(places_.size());
      places_.push_back({id, device});
    }
    return number;
  }

  void add(uint32_t owner, Id meaning, double cost, std::span<const uint32_t> operands, bool is_original) {
    const uint32_t candidate = problem_.add(owner, cost, operands);
    meanings_.push_back(meaning);
    if (is_original) problem_.seeds[0].push_back(candidate);
  }

  void add_candidates(uint32_t owner) {
    const auto [id, device] = places_[owner];
    const Facts& facts = workspace_.facts(id);
    if (workspace_.may_fold(id)) {
      const double cost = costs_.literal(id);
      add(owner, kLiteral, cost, {}, facts.is_literal);
      if (cost == 0 || facts.is_literal) return;
    }

    absl::InlinedVector<bool, 4> is_made_on(device_count_);
    Operands operands;
    for (const Snapshot::Entry& entry : workspace_.snapshot().of_class(id)) {
      const uint32_t placed = costs_.device(entry.id);
      if (placed == Costs::kRejected) continue;
      if (!target_.back_end.empty() && holds_unknown_extent(graph_.head_of(entry.id))) continue;
      if (placed == Costs::kAnywhere) std::ranges::fill(is_made_on, !facts.type.is_absent());
      if (placed != Costs::kAnywhere) is_made_on[placed] = true;
      if (placed != Costs::kAnywhere && placed != device) continue;
      operands.clear();
      for (const Id operand : graph_.operands(entry.node)) operands.push_back(number(operand, device));
      add(owner, entry.id, costs_.node(entry.id), operands, device == 0 && is_original_[entry.id]);
    }
    for (uint32_t other = 0; other < device_count_ && !facts.type.is_compound(); ++other) {
      if (other == device || !is_made_on[other]) continue;
      // Fetching a constant from a device would make a partition with no input, which a driver refuses.
      const double penalty = other != 0 && facts.constant ? kLastResort : 0;
      add(owner, kCrossing, costs_.crossing(id) + penalty, std::array{number(id, other)}, false);
    }
  }

  // Whether any of these nodes was still on offer.
  bool withdraw(std::vector<Id> nodes) {
    if (nodes.empty()) return false;
    std::ranges::sort(nodes);
    bool has_changed = false;
    for (size_t candidate = 0; candidate < meanings_.size(); ++candidate) {
      if (!std::ranges::binary_search(nodes, meanings_[candidate])) continue;
      has_changed |= std::exchange(problem_.candidates[candidate].cost, kLastResort) != kLastResort;
    }
    return has_changed;
  }

  std::span<const uint32_t> operands_of(uint32_t candidate) const {
    const extract::Problem::Candidate& chosen = problem_.candidates[candidate];
    return std::span(problem_.operands).subspan(chosen.first_operand, chosen.operand_count);
  }

  // The place where a value is made. A literal or an omitted operand is one item, wherever it is read.
  uint32_t source(uint32_t place) {
    while (meanings_[choices_[place]] == kCrossing) place = operands_of(choices_[place]).front();
    if (!operands_of(choices_[place]).empty()) return place;
    const Id meaning = meanings_[choices_[place]];
    if (meaning != kLiteral && !graph_.head_of(meaning).is(Builtin::kAbsent)) return place;
    return leaves_.try_emplace(places_[place].id, place).first->second;
  }

  Choice read_answer() {
    std::vector<std::vector<uint32_t>> users(places_.size());
    std::vector<uint32_t> unmet(places_.size(), kNoId);
    std::priority_queue<std::pair<Id, uint32_t>, std::vector<std::pair<Id, uint32_t>>, std::greater<>> ready;
    std::vector<uint32_t> waiting;
    for (const uint32_t root : problem_.roots) waiting.push_back(source(root));
    while (!waiting.empty()) {
      const uint32_t place = waiting.back();
      waiting.pop_back();
      if (unmet[place] != kNoId) continue;
      unmet[place] = problem_.candidates[choices_[place]].operand_count;
      if (unmet[place] == 0) ready.emplace(places_[place].id, place);
      for (const uint32_t operand : operands_of(choices_[place])) {
        users[waiting.emplace_back(source(operand))].push_back(place);
      }
    }

    Choice choice{.devices = {costs_.devices().begin(), costs_.devices().end()}};
    std::vector<uint32_t> items(places_.size());
    choice.items.reserve(unmet.size() - std::ranges::count(unmet, kNoId));
    while (!ready.empty()) {
      const auto [id, place] = ready.top();
      ready.pop();
      const uint32_t candidate = choices_[place];
      items[place] = static_cast<uint32_t>(choice.items.size());
      Choice::Item& item = choice.items.emplace_back(
          Choice::Item{id, meanings_[candidate], places_[place].device, problem_.candidates[candidate].cost});
      for (const uint32_t operand : operands_of(candidate)) item.operands.push_back(items[source(operand)]);
      for (const uint32_t user : users[place]) {
        if (--unmet[user] == 0) ready.emplace(places_[user].id, user);
      }
    }
    for (const uint32_t root : problem_.roots) choice.outputs.push_back(items[source(root)]);
    return choice;
  }

  // Follows operands that have no form down to one that is itself to blame. A cycle is to blame only if there
  // is no such operand, since any class may have a form that reads the class itself.
  Refusal refusal(uint32_t root) const {
    std::vector<std::vector<uint32_t>> blockers(places_.size());
    for (uint32_t candidate = 0; candidate < problem_.candidates.size(); ++candidate) {
      for (const uint32_t operand : operands_of(candidate)) {
        if (choices_[operand] != extract::kNoChoice) continue;
        blockers[problem_.candidates[candidate].owner].push_back(operand);
      }
    }
    std::vector<size_t> tried(places_.size());
    std::vector<uint32_t> path{root};
    std::vector<uint32_t> cycle;
    while (!path.empty() && !blockers[path.back()].empty()) {
      const uint32_t place = path.back();
      if (tried[place] == blockers[place].size()) {
        path.pop_back();
        continue;
      }
      const uint32_t next = blockers[place][tried[place]++];
      path.push_back(next);
      if (tried[next] == 0) continue;
      if (cycle.empty()) cycle = path;
      path.pop_back();
    }
    std::vector<Id> classes;
    for (const uint32_t place : path.empty() ? cycle : path) classes.push_back(places_[place].id);
    return refuse(workspace_, target_, costs_, classes);
  }

  const Workspace& workspace_;
  const EGraph& graph_;
  const Target& target_;
  Costs costs_;
  uint32_t device_count_;
  std::vector<uint32_t> numbers_;  // By class and device: the problem's class, or kNoId.
  std::vector<Place> places_;      // By class of the problem.
  std::vector<Id> meanings_;       // By candidate: a node, kLiteral or kCrossing.
  std::vector<bool> is_original_;
  absl::flat_hash_map<Id, uint32_t> leaves_;
  extract::Problem problem_;
  std::vector<uint32_t> choices_;
};

}  // namespace

std::variant<Choice, Refusal> choose(const Workspace& workspace, const Target& target,
                                     Restriction restriction) {
  return Chooser(workspace, target, restriction).run();
}

}  // namespace rewrite

#include "engine/rewrite/saturator.hpp"

#include "engine/support/parallel.hpp"
#include "engine/support/stopwatch.hpp"

namespace rewrite {
namespace {

constexpr size_t kChunk = 256;  // Root nodes.
constexpr size_t kWave = 16;    // Chunks.

void mark(std::vector<bool>& set, Id id) {
  if (id >= set.size()) set.resize(2 * size_t{id} + 1);
  set[id] = true;
}

}  // namespace

Saturator::Saturator(Workspace& workspace)
    : workspace_(workspace),
      folding_(workspace),
      matched_(workspace.context().library().rules.size()),
      seconds_(matched_.size()) {
  update_folding();
}

void Saturator::update_folding() {
  folding_.update([&](uint32_t rule, Id id) { mark(matched_[rule], id); });
}

PhaseReport Saturator::run(const Phase& phase, Fidelity fidelity, const Budget& budget) {
  Stopwatch stopwatch;
  PhaseReport report{.name = phase.name};
  const EGraph& graph = workspace_.graph();
  const Schedule schedule(workspace_, phase, fidelity);
  while (true) {
    if (report.iterations.size() == budget.iterations) {
      report.stop = Stop::kIterationLimit;
      break;
    }
    const uint64_t version = graph.version();
    if (!iterate(schedule, report.iterations.empty() || budget.naive, budget.nodes))
      report.stop = Stop::kNodeLimit;
    const bool has_changed = graph.version() != version;
    if (has_changed) {
      workspace_.settle();
      update_folding();
    }
    report.iterations.push_back({graph.node_count(), graph.class_count()});
    if (!has_changed || report.stop == Stop::kNodeLimit) break;
  }
  report.seconds = stopwatch.lap();
  return report;
}

// Whether it stayed within the budget.
bool Saturator::iterate(const Schedule& schedule, bool all, size_t most_nodes) {
  std::span<const Snapshot::Entry> rest = workspace_.snapshot().entries();
  while (!rest.empty()) {
    const std::span<const Snapshot::Entry> wave = rest.first(std::min(rest.size(), kWave * kChunk));
    rest = rest.subspan(wave.size());
    std::vector<std::optional<Findings>> chunks((wave.size() + kChunk - 1) / kChunk);
    parallel_for(chunks.size(), [&](size_t chunk) {
      const std::span<const Snapshot::Entry> tail = wave.subspan(chunk * kChunk);
      search(workspace_, folding_, schedule, tail.first(std::min(tail.size(), kChunk)), all,
             chunks[chunk].emplace(workspace_));
    });
    for (std::optional<Findings>& findings : chunks) {
      if (!apply(*findings, most_nodes)) return false;
    }
  }
  return true;
}

bool Saturator::apply(Findings& findings, size_t most_nodes) {
  EGraph& graph = workspace_.graph();
  for (const auto& [rule, id] : findings.matched) mark(matched_[rule], id);
  for (const auto& [rule, seconds] : findings.seconds) seconds_[rule] += seconds;
  for (const auto& [first, second] : findings.merges) graph.merge(first, second);

  makers_.resize(graph.id_count(), kNoId);
  for (auto& [item, cells] : findings.rows) {
    const size_t width = item->rule->pattern.places.size() + item->heads.size();
    for (size_t row = 0; row < cells.size() && graph.node_count() < most_nodes; row += width) {
      apply_row(*item, std::span(cells).subspan(row, width));
    }
    makers_.resize(graph.id_count(), item->index);
    if (!cells.empty() && graph.node_count() >= most_nodes) return false;
  }
  for (auto& [item, result, matched] : findings.drafted) {
    if (graph.node_count() >= most_nodes) return false;
    workspace_.apply(*item->rule, findings.draft, result, std::move(matched));
    makers_.resize(graph.id_count(), item->index);
  }
  return true;
}

void Saturator::apply_row(const Schedule::Item& item, std::span<Id> row) {
  EGraph& graph = workspace_.graph();
  const Recipe& recipe = *item.rule->recipe;
  const size_t places = row.size() - recipe.steps.size();
  for (size_t step = 0; step < recipe.steps.size(); ++step) {
    if (row[places + step] != kNoId) continue;
    const std::vector<uint32_t>& columns = recipe.steps[step].operands;
    std::array<Id, 3> operands{};
    for (size_t i = 0; i < columns.size(); ++i) operands[i] = row[columns[i]];
    // The root goes straight into the matched class, with no class of its own to merge.
    const Id into = places + step == recipe.result ? row[0] : kNoId;
    row[places + step] = graph.owner(graph.add(item.heads[step], {operands.data(), columns.size()}, into));
  }
}

std::vector<RuleReport> Saturator::tally() const {
  std::vector<RuleReport> reports(matched_.size());
  std::vector<uint32_t> counted_for(workspace_.graph().id_count(), kNoId);
  for (uint32_t rule = 0; rule < reports.size(); ++rule) {
    reports[rule].seconds = seconds_[rule];
    for (Id id = 0; id < matched_[rule].size(); ++id) {
      if (matched_[rule][id] && std::exchange(counted_for[workspace_.canonical(id)], rule) != rule)
        ++reports[rule].matched;
    }
  }
  for (const uint32_t rule : makers_) {
    if (rule != kNoId) ++reports[rule].nodes;
  }
  return reports;
}

}  // namespace rewrite

#include "engine/rewrite/search.hpp"

#include <utility>

#include "engine/rewrite/binder.hpp"
#include "engine/rewrite/matcher.hpp"
#include "engine/support/stopwatch.hpp"

namespace rewrite {
namespace {

using Roots = std::span<const Snapshot::Entry* const>;

// Rows are looked up this many at a time, so that their cache misses overlap.
constexpr size_t kBatch = 64;

void note_match(Findings& findings, uint32_t rule, Id root) {
  if (findings.matched.empty() || findings.matched.back() != std::pair(rule, root))
    findings.matched.emplace_back(rule, root);
}

void resolve_step(const EGraph& graph, const Recipe::Step& step, HeadId head, size_t column,
                  std::span<Id> cells, size_t width) {
  const size_t arity = step.operands.size();
  const size_t rows = cells.size() / width;
  std::array<uint64_t, kBatch> hashes;
  std::array<std::array<Id, 3>, kBatch> keys;
  std::array<bool, kBatch> is_complete;
  for (size_t row = 0; row < rows; ++row) {
    is_complete[row] = true;
    for (size_t i = 0; i < arity; ++i) {
      keys[row][i] = cells[row * width + step.operands[i]];
      is_complete[row] &= keys[row][i] != kNoId;
    }
    hashes[row] = EGraph::hash(head, {keys[row].data(), arity});
    graph.prefetch(hashes[row]);
  }
  for (size_t row = 0; row < rows; ++row) {
    const Id node = is_complete[row] ? graph.lookup(hashes[row], head, {keys[row].data(), arity}) : kNoId;
    cells[row * width + column] = node == kNoId ? kNoId : graph.owner(node);
  }
}

void search_with_recipe(const Workspace& workspace, const Schedule::Item& item, Roots roots, bool all,
                        Findings& findings) {
  const EGraph& graph = workspace.graph();
  const Pattern& pattern = item.rule->pattern;
  const Recipe& recipe = *item.rule->recipe;
  const size_t places = pattern.places.size();
  const size_t width = places + recipe.steps.size();
  std::vector<Id>& missing = findings.rows.emplace_back(Findings::Rows{&item}).cells;
  std::vector<Id> batch(kBatch * width);
  size_t filled = 0;

  const auto flush = [&] {
    const std::span<Id> cells(batch.data(), std::exchange(filled, 0));
    for (size_t step = 0; step < recipe.steps.size(); ++step) {
      resolve_step(graph, recipe.steps[step], item.heads[step], places + step, cells, width);
    }
    for (const Id* row = cells.data(); row != cells.data() + cells.size(); row += width) {
      const Id result = row[recipe.result];
      note_match(findings, item.index, row[0]);
      if (result == kNoId) {
        missing.insert(missing.end(), row, row + width);
      } else if (result != row[0] && graph.find(result) != graph.find(row[0])) {
        findings.merges.emplace_back(row[0], result);
      }
    }
  };
  Match match;
  match.fit(pattern);
  Matcher matcher(graph, workspace.snapshot(), pattern, match, [&] {
    for (size_t place = 0; place < places; ++place) batch[filled + place] = match.terms[place];
    filled += width;
    if (filled == batch.size()) flush();
  });
  for (const Snapshot::Entry* root : roots) matcher.search(*root, all);
  flush();
}

void search_with_draft(const Workspace& workspace, const Schedule::Item& item, Roots roots, bool all,
                       Findings& findings) {
  const Rule& rule = *item.rule;
  Draft& draft = findings.draft;
  Match match;
  match.fit(rule.pattern);
  Matcher matcher(workspace.graph(), workspace.snapshot(), rule.pattern, match, [&] {
    fill_heads(workspace.graph(), rule.pattern, match);
    const size_t kept = draft.size();
    const Id root = match.terms[0];
    Interpreter interpreter(draft, rule.frame_size);
    const Id result = bind(interpreter, rule, match) ? build_right_side(interpreter, rule, root) : kNoId;
    const bool is_news = result != kNoId && (Draft::is_drafted(result) ||
                                             workspace.canonical(result) != workspace.canonical(root));
    if (result != kNoId) note_match(findings, item.index, root);
    if (is_news) findings.drafted.push_back({&item, result, match.nodes});
    draft.truncate(is_news ? draft.size() : kept);
  });
  for (const Snapshot::Entry* root : roots) {
    // Rounding differently would equate two values that are known to differ.
    if (rule.fidelity == Fidelity::kExact || !workspace.facts(root->id).constant) matcher.search(*root, all);
  }
}

}  // namespace

Schedule::Schedule(Workspace& workspace, const Phase& phase, Fidelity fidelity) {
  const Library& library = workspace.context().library();
  by_op.resize(library.ops.size());
  for (const uint32_t index : phase.rules) {
    const Rule& rule = library.rules[index];
    if (rule.fidelity > fidelity) continue;
    const Op* root = rule.pattern.steps.front().op;
    (root ? by_op[root->index] : for_any_op).push_back(static_cast<uint32_t>(items.size()));
    Item& item = items.emplace_back(Item{index, &rule});
    if (!rule.recipe) continue;
    for (const Recipe::Step& step : rule.recipe->steps)
      item.heads.push_back(workspace.graph().intern({step.op}));
  }
}

void search(const Workspace& workspace, const Folding& folding, const Schedule& schedule,
            std::span<const Snapshot::Entry> roots, bool all, Findings& findings) {
  std::vector<const Snapshot::Entry*> open;
  for (const Snapshot::Entry& root : roots) {
    if (!folding.may_fold(workspace.graph().owner(root.id))) open.push_back(&root);
  }
  const auto op_of = [](const Snapshot::Entry* entry) -> uint32_t { return entry->op; };
  std::ranges::stable_sort(open, {}, op_of);

  Stopwatch stopwatch;
  const auto run = [&](std::span<const uint32_t> items, Roots some) {
    for (const uint32_t position : items) {
      const Schedule::Item& item = schedule.items[position];
      (item.rule->recipe ? search_with_recipe : search_with_draft)(workspace, item, some, all, findings);
      findings.seconds.emplace_back(item.index, stopwatch.lap());
    }
  };
  for (auto first = open.begin(); first != open.end() && op_of(*first) != Snapshot::kLocal;) {
    const auto last = std::ranges::upper_bound(first, open.end(), op_of(*first), {}, op_of);
    run(schedule.by_op[op_of(*first)], {first, last});
    first = last;
  }
  run(schedule.for_any_op, open);
}

}  // namespace rewrite

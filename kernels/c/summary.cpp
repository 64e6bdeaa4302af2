#include "kernels/c/summary.hpp"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "kernels/c/preparation.hpp"

namespace rewrite::c {
namespace {

constexpr std::string_view kPortable = "portable C";

// Layers of one op and reason share a line, and the costliest come first.
std::string portable_share(const Estimate& estimate) {
  if (estimate.steps.empty()) return {};
  struct Line {
    const Estimate::Layer* costliest;
    int count = 0;
    double cost = 0;
  };
  std::vector<Line> lines;
  double portable = 0;
  for (const Estimate::Layer& layer : estimate.layers) {
    auto line = std::ranges::find_if(lines, [&](const Line& other) {
      return other.costliest->op == layer.op && other.costliest->reason == layer.reason;
    });
    if (line == lines.end()) line = lines.insert(line, {&layer});
    if (layer.cost > line->costliest->cost) line->costliest = &layer;
    ++line->count;
    line->cost += layer.cost;
    portable += layer.cost;
  }
  std::ranges::stable_sort(lines, std::greater(), &Line::cost);

  const double total = std::accumulate(estimate.steps.begin(), estimate.steps.end(), 0.0);
  const auto percent = [&](double cost) { return total > 0 ? 100 * cost / total : 0; };
  std::string text = fmt::format("an estimated {:.0f} {}, {:.1f}% of them in {}{}\n", total, estimate.unit,
                                 percent(portable), kPortable, lines.empty() ? "" : ":");
  for (const auto& [costliest, count, cost] : lines) {
    text += fmt::format("  {:5.1f}%  {} {} of {}{}: {}\n", percent(cost), count, costliest->op,
                        count == 1 ? "" : "up to ", costliest->operand.text(), costliest->reason);
  }
  return text;
}

}  // namespace

std::string summary(const Emitted& emitted, const std::optional<Estimate>& estimate) {
  // One op may be spread over several steps, so ops are counted by the node that they came from.
  std::map<std::string_view, std::map<std::string_view, std::set<NodeId>>> ops;
  std::map<std::string_view, size_t> steps;
  std::set<std::string_view> declined;
  for (const Step& step : emitted.steps) {
    const std::string_view kernel = step.hook.empty() ? kPortable : step.hook;
    ++steps[kernel];
    std::vector<NodeId> origins;
    for (const NodeId node : step.nodes) origins.push_back(origin_of(emitted.graph.nodes[node]));
    origins.erase(std::unique(origins.begin(), origins.end()), origins.end());
    for (size_t index = 0; index < origins.size(); ++index) {
      ops[kernel][step.ops[index]].insert(origins[index]);
    }
    if (!step.declined.empty()) declined.insert(step.declined);
  }

  const auto plural = [](size_t count) { return fmt::format("{} step{}", count, count == 1 ? "" : "s"); };
  std::string text = fmt::format("{}, {} bytes of weights, an arena of {} bytes\n",
                                 plural(emitted.steps.size()), emitted.constant_bytes, emitted.arena_bytes);
  for (const auto& [kernel, named] : ops) {
    std::vector<std::string> counts;
    for (const auto& [op, nodes] : named) counts.push_back(fmt::format("{} {}", nodes.size(), op));
    text += fmt::format("  {} in {}: {}\n", plural(steps[kernel]), kernel, fmt::join(counts, ", "));
  }
  if (estimate) return text + portable_share(*estimate);
  for (const std::string_view reason : declined) {
    text += fmt::format("  left to {} by {}\n", kPortable, reason);
  }
  return text;
}

}  // namespace rewrite::c

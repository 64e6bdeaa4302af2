#include "tools/api/summary.hpp"

#include <fmt/format.h>

#include <map>

#include "engine/support/printable.hpp"
#include "tools/api/authoring/text.hpp"
#include "tools/api/host.hpp"

namespace rewrite {
namespace {

// "name count" for the rules with the highest counts.
std::string leaders(std::vector<NamedTally> all, size_t RuleReport::*count, size_t most) {
  std::erase_if(all, [&](const NamedTally& named) { return named.tally.*count == 0; });
  std::ranges::stable_sort(all, std::greater(), [&](const NamedTally& named) { return named.tally.*count; });
  std::vector<std::string> words;
  for (const auto& [rule, tally] : std::span(all).first(std::min(all.size(), most))) {
    words.push_back(fmt::format("{} {}", rule->name, tally.*count));
  }
  if (all.size() > most) words.push_back(fmt::format("and {} more", all.size() - most));
  return words.empty() ? "none" : fmt::format("{}", fmt::join(words, ", "));
}

std::string nodes(size_t count) {
  return fmt::format("{} node{}", count, count == 1 ? "" : "s");
}

std::string in_units(size_t bytes) {
  constexpr double kStep = 1000;
  if (bytes < static_cast<size_t>(kStep)) return counted(bytes, "byte");
  auto size = static_cast<double>(bytes);
  for (const char* unit : {"kB", "MB"}) {
    size /= kStep;
    if (size < kStep) return fmt::format("{:.1f} {}", size, unit);
  }
  return fmt::format("{:.2f} GB", size / kStep);
}

std::string partitions(const Outcome& outcome) {
  struct Share {
    size_t partitions = 0;
    size_t operations = 0;
  };
  std::map<std::string_view, Share> devices;
  size_t on_host = count_operations(outcome.graph);
  for (const Partition& partition : outcome.partitions) {
    const size_t operations = std::ranges::count_if(
        partition.nodes, [&](NodeId id) { return outcome.graph.nodes[id].op->is_operation(); });
    ++devices[partition.device].partitions;
    devices[partition.device].operations += operations;
    on_host -= operations;
  }
  std::string text;
  for (const auto& [device, share] : devices) {
    text += fmt::format("{} on {} ({}), ", share.partitions, device, nodes(share.operations));
  }
  return fmt::format("partitions: {}{} on the host\n", text.empty() ? "none, " : text, nodes(on_host));
}

}  // namespace

std::vector<NamedTally> tallies(const Rulebook& rulebook, const Report& report) {
  std::map<std::string_view, NamedTally> by_name;
  for (size_t index = 0; index < rulebook.rules.size(); ++index) {
    const Rule& rule = rulebook.rules[index];
    NamedTally& named = by_name[rule.name];
    if (!named.rule || named.rule->span.file != rule.span.file) named = {&rule};
    named.tally += report.rules[index];
  }
  std::vector<NamedTally> all;
  all.reserve(by_name.size());
  for (const auto& [name, named] : by_name) all.push_back(named);
  return all;
}

std::map<std::string, Change> op_changes(const Job& job, const Outcome& outcome) {
  std::map<std::string, Change> changes;
  for (const auto& [op, count] : job.ops_as_read()) changes[op].before = count;
  for (const auto& [op, count] : count_ops(outcome.graph)) changes[op].after = count;
  return changes;
}

Change total_of(const std::map<std::string, Change>& changes) {
  Change total;
  for (const auto& [op, change] : changes) {
    total.before += change.before;
    total.after += change.after;
  }
  return total;
}

std::string op_summary(const Job& job, const Outcome& outcome) {
  std::map<std::string, Change> changes = op_changes(job, outcome);
  const Change total = total_of(changes);
  std::erase_if(changes, [](const auto& pair) { return pair.second.before == pair.second.after; });
  size_t width = 0;
  for (const auto& [op, change] : changes) width = std::max(width, printable_name(op).size());
  std::string text = fmt::format("nodes: {} -> {}\n", total.before, total.after);
  for (const auto& [op, change] : changes) {
    text += fmt::format("  {:{}} {:{}} -> {}\n", printable_name(op), width, change.before,
                        fmt::formatted_size("{}", total.before), change.after);
  }
  return text;
}

std::string size_summary(const Job& job, size_t written) {
  const std::optional<size_t> read = job.size_as_read();
  return fmt::format("size: {}{}\n", read ? in_units(*read) + " -> " : "", in_units(written));
}

std::string advice(const Job& job, const Outcome& outcome) {
  const Graph& graph = outcome.graph;
  std::string text;
  const size_t defaults = std::ranges::count_if(
      graph.inputs, [&](NodeId id) { return onnx_io::default_value(graph.nodes[id]).has_value(); });
  if (defaults > 0) {
    text += fmt::format(
        "not folded: {} that the model also lists as inputs; --set onnx.constant_inputs=true lifts that\n",
        counted(defaults, "initializer"));
  }
  if (!job.is_float16()) return text;
  size_t kept = 0;
  for (const Node& node : graph.nodes) {
    if (node.is(Builtin::kConstant) && node.type.element() == Element::kF32) {
      kept += node.literal().bytes().size();
    }
  }
  return kept == 0 ? text : text + fmt::format("kept in f32: {} of weights\n", in_units(kept));
}

std::string run_summary(const Job& job, const Outcome& outcome) {
  const std::vector<NamedTally> all = tallies(job.rules().rulebook(), outcome.report);
  std::string text = fmt::format("rules chosen: {}\n", leaders(all, &RuleReport::chosen, 6));
  if (has_device(job.target())) text += partitions(outcome);
  constexpr std::array kLimits{"", "--max-iterations", "--max-nodes", "the work that --max-nodes allows"};
  bool is_saturated = true;
  for (const PhaseReport& phase : outcome.report.phases) {
    if (phase.stop == Stop::kSaturated) continue;
    is_saturated = false;
    text += fmt::format(
        "stopped: {} reached {} after {} iterations; the result is correct, but may not be the best\n",
        phase.name, kLimits[static_cast<size_t>(phase.stop)], phase.iterations.size());
  }
  return text + (is_saturated ? "stopped: every phase saturated\n"
                              : fmt::format("most nodes made by: {}\n", leaders(all, &RuleReport::nodes, 3)));
}

}  // namespace rewrite

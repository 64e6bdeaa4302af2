// A host node stands for its own class and for those that it fuses, as a Conv does for a convolution and a
// sum. If a target's pattern would place it on a device, the guard that failed is the cause. If all of those
// have a form on a device, the node stayed for its cost. If not, the rules that build device ops are tried
// again on one that has none, and the rule that came nearest gives the cause.
#include "tools/api/host.hpp"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <map>
#include <set>

#include "engine/saturate/matcher.hpp"
#include "engine/semantics/binder.hpp"
#include "engine/support/printable.hpp"

namespace rewrite {
namespace {

constexpr size_t kMostLines = 12;
constexpr size_t kMostFusedClasses = 256;

class Inquiry {
 public:
  Inquiry(const Workspace& workspace, const Target& target, const Choice& choice)
      : workspace_(workspace), target_(target), draft_(workspace.context(), &workspace) {
    for (const Choice::Item& item : choice.items) chosen_.insert(item.of);
    const Rulebook& rulebook = workspace.context().rulebook();
    for (const uint32_t phase : target.phases) {
      for (const uint32_t index : rulebook.phases[phase].rules) {
        if (builds_device_op(rulebook.rule(index).right)) rules_.push_back(&rulebook.rules[index]);
      }
    }
  }

  std::string cause(const Choice::Item& item) {
    if (const std::optional<std::string> reason = failed_guard(item.node)) return *reason;
    Id id = item.of;
    // The first result speaks for a node that has several.
    for (const Snapshot::Entry& entry : workspace_.snapshot().of_class(id)) {
      const std::span<const Id> items = workspace_.graph().operands(entry.node);
      if (workspace_.graph().head_of(entry.id).is(Builtin::kTuple) && !items.empty()) {
        id = workspace_.canonical(items[0]);
        break;
      }
    }
    const std::vector<Id> classes = fused_classes(id);
    const absl::flat_hash_set<Id> reachable = offloadable(classes);
    if (reachable.contains(id)) return "the device would save less than it costs to get there and back";
    for (const Id blocked : classes) {
      if (std::ranges::any_of(workspace_.snapshot().of_class(blocked),
                              [&](const Snapshot::Entry& entry) { return is_on_device(entry); })) {
        continue;
      }
      if (const std::optional<std::string> reason = nearest_miss(blocked)) return *reason;
    }
    return "no rule takes it to a device";
  }

 private:
  bool is_on_device(const Op& op) const {
    const Target::Verdict* last = target_.verdict(op);
    return std::ranges::any_of(target_.verdicts, [&](const Target::Verdict& verdict) {
      return !verdict.device.empty() &&
             (&verdict == last || (verdict.condition && verdict.condition->root == &op));
    });
  }

  bool is_on_device(const Snapshot::Entry& entry) const {
    return is_on_device(*workspace_.graph().head_of(entry.id).op);
  }

  bool builds_device_op(const Expression& expression) const {
    const bool is_call = expression.kind == Expression::Kind::kApply && expression.value.is(Value::Kind::kOp);
    return (is_call && is_on_device(expression.value.op())) ||
           std::ranges::any_of(expression.children,
                               [&](const Expression& child) { return builds_device_op(child); });
  }

  // Of the last statement whose pattern would place the node on a device.
  std::optional<std::string> failed_guard(Id node) {
    const EGraph& graph = workspace_.graph();
    const Op& op = *graph.head_of(node).op;
    std::optional<std::string> reason;
    for (const Target::Verdict& verdict : target_.verdicts) {
      if (verdict.device.empty() || !verdict.condition) continue;
      const Rule& condition = *verdict.condition;
      if (condition.root && condition.root != &op) continue;
      Match match;
      match.fit(condition.pattern);
      bool is_placed = false;
      Matcher matcher(graph, workspace_.snapshot(), condition.pattern, match, [&] {
        fill_heads(graph, condition.pattern, match);
        Interpreter interpreter(draft_, condition.frame_size);
        if (bind_pattern(interpreter, condition, match)) {
          const Interpreter::Refusal refusal = interpreter.run(condition.clauses, Proof::kRequired);
          if (refusal.clause) reason = refusal.reason();
          is_placed |= !refusal.clause;
        }
        draft_.truncate(0);
      });
      matcher.search({graph.node(node), node, std::min(op.index, Snapshot::kLocal), 0}, /*all=*/true);
      if (is_placed) reason.reset();
    }
    return reason;
  }

  bool is_available(Id id) const { return chosen_.contains(id) || workspace_.facts(id).constant; }

  // The class, and those below it that the output does not hold, nearest first.
  std::vector<Id> fused_classes(Id id) const {
    std::vector<Id> classes{id};
    for (size_t next = 0; next < classes.size() && classes.size() < kMostFusedClasses; ++next) {
      for (const Snapshot::Entry& entry : workspace_.snapshot().of_class(classes[next])) {
        for (const Id operand : workspace_.graph().operands(entry.node)) {
          const Id below = workspace_.canonical(operand);
          if (!is_available(below) && std::ranges::find(classes, below) == classes.end()) {
            classes.push_back(below);
          }
        }
      }
    }
    return classes;
  }

  // Those of the classes that devices can compute from what the output holds.
  absl::flat_hash_set<Id> offloadable(std::span<const Id> classes) const {
    absl::flat_hash_set<Id> found;
    const auto is_ready = [&](const Snapshot::Entry& entry) {
      const bool is_result = workspace_.graph().head_of(entry.id).is(Builtin::kProject);
      return (is_result || is_on_device(entry)) &&
             std::ranges::all_of(workspace_.graph().operands(entry.node), [&](Id operand) {
               const Id below = workspace_.canonical(operand);
               return found.contains(below) || (!is_result && is_available(below));
             });
    };
    for (size_t before = SIZE_MAX; before != found.size();) {
      before = found.size();
      for (const Id id : classes) {
        if (std::ranges::any_of(workspace_.snapshot().of_class(id), is_ready)) found.insert(id);
      }
    }
    return found;
  }

  std::optional<std::string> nearest_miss(Id id) {
    std::optional<std::string> nearest;
    size_t fewest_left = SIZE_MAX;
    for (const Rule* rule : rules_) {
      Match match;
      match.fit(rule->pattern);
      Matcher matcher(workspace_.graph(), workspace_.snapshot(), rule->pattern, match, [&] {
        fill_heads(workspace_.graph(), rule->pattern, match);
        Interpreter interpreter(draft_, rule->frame_size);
        Miss miss;
        const bool is_bound = bind(interpreter, *rule, match, &miss);
        const bool applies = is_bound && build_right_side(interpreter, *rule, match, &miss) != kNoId;
        if (is_bound && !applies) miss.reason = why_unbuilt(interpreter, *rule);
        draft_.truncate(0);
        // A rule that applies now, and yet has added nothing, was not allowed to run.
        if (applies && rule->fidelity != Fidelity::kExact && !workspace_.facts(id).constant) {
          fewest_left = 0;
          nearest = fmt::format("the rule {} needs a looser --fidelity", rule->name);
        }
        const size_t left = 1 + rule->pattern.checks.size() + rule->clauses.size() - miss.progress;
        if (applies || left >= fewest_left) return;
        fewest_left = left;
        nearest = std::move(miss.reason);
      });
      for (const Snapshot::Entry& entry : workspace_.snapshot().of_class(id)) matcher.search(entry, true);
    }
    return nearest;
  }

  // In the words of the device's op, if it refused. That is reported as "op(types): reason", and without the
  // types nodes can share a line.
  static std::string why_unbuilt(Interpreter& interpreter, const Rule& rule) {
    const Value right = interpreter.evaluate(rule.right);
    if (!right.is_missing()) return fmt::format("the rule {} cannot be shown to keep its type", rule.name);
    if (!right.is(Value::Kind::kFailure) || right.string().empty()) {
      return fmt::format("the rule {} needs something that is not known", rule.name);
    }
    const size_t end = right.string().rfind("): ");
    return std::string(right.string().substr(end == std::string::npos ? 0 : end + 3));
  }

  const Workspace& workspace_;
  const Target& target_;
  Draft draft_;
  absl::flat_hash_set<Id> chosen_;
  std::vector<const Rule*> rules_;
};

// Adds the names of the inputs' extents that the type rests on. False if it rests on anything else that is
// unknown before a run, such as the data.
bool add_names(const Type& type, std::set<std::string>& names) {
  bool is_named = type.has_rank() || type.is_compound() || type.is_absent();
  for (const Type& item : type.items()) is_named &= add_names(item, names);
  for (const Extent& extent : type.extents()) {
    substitute(extent, [&](const Symbol& symbol) {
      is_named &= symbol.is_input() && !symbol.name().empty();
      names.insert(symbol.name());
      return Extent(symbol);
    });
  }
  return is_named;
}

// The flags that would make the shapes of a node on the host static, if any would.
std::string advise_sizes(const Workspace& workspace, const Choice& choice) {
  std::set<std::string> flags;
  for (const Choice::Item& item : choice.items) {
    if (item.node == kNoId || item.device != 0 || !workspace.graph().head_of(item.node).op->is_operation()) {
      continue;
    }
    std::set<std::string> names;
    const auto is_named = [&](uint32_t operand) {
      return add_names(workspace.facts(choice.items[operand].of).type, names);
    };
    if (!add_names(workspace.facts(item.of).type, names) || !std::ranges::all_of(item.operands, is_named)) {
      continue;
    }
    for (const std::string& name : names) flags.insert(fmt::format("--dim {}=SIZE", printable_name(name)));
  }
  return flags.empty() ? "" : fmt::format("  for static shapes, add {}\n", fmt::join(flags, " "));
}

struct Group {
  size_t count = 0;
  std::string_view name;  // Of the first that has one.
};

}  // namespace

bool has_device(const Target& target) {
  return std::ranges::any_of(target.verdicts, [](const auto& verdict) { return !verdict.device.empty(); });
}

std::string host_summary(const Workspace& workspace, const Target& target, const Choice& choice) {
  if (!has_device(target)) return {};
  absl::flat_hash_map<Id, std::string_view> names;
  for (NodeId id = 0; id < workspace.input().nodes.size(); ++id) {
    const std::string& name = workspace.input().nodes[id].name;
    if (!name.empty()) names.try_emplace(workspace.canonical(workspace.node_of(id)), name);
  }

  Inquiry inquiry(workspace, target, choice);
  using Key = std::pair<std::string, std::string>;  // An op and a cause.
  std::map<Key, Group> groups;
  for (const Choice::Item& item : choice.items) {
    if (item.node == kNoId || item.device != 0) continue;
    const Op& op = *workspace.graph().head_of(item.node).op;
    if (!op.is_operation()) continue;
    Group& group = groups[{op.name, inquiry.cause(item)}];
    ++group.count;
    const auto name = names.find(item.of);
    if (name != names.end() && group.name.empty()) group.name = name->second;
  }

  std::vector<std::pair<Key, Group>> lines(groups.begin(), groups.end());
  std::ranges::stable_sort(lines, std::greater(), [](const auto& line) { return line.second.count; });
  std::string text;
  for (const auto& [key, group] : std::span(lines).first(std::min(lines.size(), kMostLines))) {
    const std::string example = fmt::format(" ({:?}{})", group.name, group.count > 1 ? ", ..." : "");
    text +=
        fmt::format("  {} {}{}: {}\n", group.count, key.first, group.name.empty() ? "" : example, key.second);
  }
  if (lines.size() > kMostLines) text += fmt::format("  and {} more kinds\n", lines.size() - kMostLines);
  return text.empty() ? text : "on the host:\n" + text + advise_sizes(workspace, choice);
}

}  // namespace rewrite

#include "engine/extract/refusal.hpp"

#include <fmt/format.h>

#include <ranges>

#include "engine/extract/vagueness.hpp"
#include "engine/support/printable.hpp"

namespace rewrite {
namespace {

constexpr size_t kMostOpsNamed = 6;
constexpr size_t kMostUsersAsked = 32;

bool is_shaped(const Type& type) {
  if (type.is_compound()) return std::ranges::all_of(type.items(), is_shaped);
  return type.is_absent() || (type.has_rank() && std::ranges::all_of(type.extents(), follows_from_inputs));
}

// An op has no meaning on operands of unknown shape, so the fault is with the op that lost the shape.
Id first_cause(const Workspace& workspace, Id id) {
  const EGraph& graph = workspace.graph();
  const auto is_vague = [&](Id operand) {
    const auto is_unknown = [&](const Snapshot::Entry& entry) {
      return holds_unknown_extent(graph.head_of(entry.id));
    };
    return operand < id && (!is_shaped(workspace.facts(operand).type) ||
                            std::ranges::any_of(workspace.snapshot().of_class(operand), is_unknown));
  };
  while (true) {
    // A literal of dimensions has no operands, but the op that read them has.
    std::span<const Id> operands = graph.operands(graph.survivor(id));
    for (const Snapshot::Entry& entry : workspace.snapshot().of_class(id)) {
      if (operands.empty()) operands = graph.operands(entry.node);
    }
    const auto vague = std::ranges::find_if(operands, is_vague);
    if (vague == operands.end()) return id;
    id = *vague;
  }
}

// The name that the input gives a class or one of its results. It may be empty.
std::string name_of(const Workspace& workspace, Id id) {
  const auto is_it = [&](NodeId node) { return workspace.graph().find(workspace.node_of(node)) == id; };
  for (NodeId node = 0; node < workspace.input().nodes.size(); ++node) {
    const Node& read = workspace.input().nodes[node];
    if (!read.name.empty() && (is_it(node) || (read.is(Builtin::kProject) && is_it(read.operands[0])))) {
      return printable_name(read.name);
    }
  }
  return {};
}

// The ops of a class, and its name or else that of the nearest of its `users` that has one.
std::string describe(const Workspace& workspace, Id id, std::span<const Id> users = {}) {
  const EGraph& graph = workspace.graph();
  std::vector<std::string> ops;
  for (const Snapshot::Entry& entry : workspace.snapshot().of_class(id)) {
    const Head& head = graph.head_of(entry.id);
    const std::string name = printable_name(head.op->name);
    // One that reads its own class, such as a cast to the same type, only passes the value on.
    const bool is_plumbing = head.is(Builtin::kTuple) || head.is(Builtin::kProject) ||
                             std::ranges::count(graph.operands(entry.node), id) > 0;
    if (is_plumbing && workspace.snapshot().of_class(id).size() > 1) continue;
    if (ops.size() < kMostOpsNamed && std::ranges::count(ops, name) == 0) ops.push_back(name);
  }
  std::string forms = fmt::format("{}", fmt::join(ops, " or "));
  if (const std::string name = name_of(workspace, id); !name.empty()) {
    return fmt::format("{} ('{}')", forms, name);
  }
  for (const Id user : users | std::views::reverse | std::views::take(kMostUsersAsked)) {
    const std::string name = name_of(workspace, user);
    if (!name.empty()) return fmt::format("{} (for '{}')", forms, name);
  }
  return forms;
}

// The statement that keeps a node of the class out. One that names a pattern tells most.
Ruling obstacle(const Workspace& workspace, const Target& target, const Costs& costs, Id id) {
  Ruling found;
  for (const Snapshot::Entry& entry : workspace.snapshot().of_class(id)) {
    if (const Ruling* ruling = costs.ruling(entry.id); ruling && ruling->rejects()) return *ruling;
    const Target::Verdict* verdict = target.verdict(*workspace.graph().head_of(entry.id).op);
    if (verdict && !verdict->accepted && !verdict->span.file->standard) found = {verdict};
  }
  return found;
}

// Whether the right side of a forced rule reads the value that it is to replace, by the oldest form of each
// class.
bool is_circular(const EGraph& graph, const Forcing& forcing) {
  if (forcing.result == kNoId) return false;
  absl::flat_hash_set<Id> seen;
  std::vector<Id> waiting{forcing.result};
  while (!waiting.empty()) {
    const Id node = graph.survivor(waiting.back());
    waiting.pop_back();
    for (const Id operand : graph.operands(node)) {
      if (seen.insert(graph.find(operand)).second) waiting.push_back(graph.find(operand));
    }
  }
  return seen.contains(graph.find(forcing.matched));
}

}  // namespace

void Refusal::raise() const {
  if (statement.file) throw SourceError(statement, reason);
  throw Error("{}", reason);
}

Refusal refuse(const Workspace& workspace, const Target& target, const Costs& costs,
               std::span<const Id> path) {
  const EGraph& graph = workspace.graph();
  const Id id = path.back();
  const auto opening = [&](Id blamed) {
    const Type& type = workspace.facts(blamed).type;
    return fmt::format("the target '{}' cannot express {}{}", target.name,
                       describe(workspace, blamed, {path.begin(), std::ranges::find(path, blamed)}),
                       type.is_tensor() ? ", of type " + type.text() : "");
  };

  const std::span<const Id> cycle(std::ranges::find(path, id), path.end() - 1);
  for (const Forcing& forcing : workspace.history().forcings()) {
    const Id matched = graph.find(forcing.matched);
    if (std::ranges::count(cycle, matched) == 0 || !is_circular(graph, forcing)) continue;
    return {
        fmt::format("{}: the rule {} is forced, but its result is computed from the value that it replaces",
                    opening(matched), forcing.rule->name),
        forcing.rule->span};
  }

  // A class that a rule has made up is needed only because the input's own form is ruled out.
  for (const Id blamed : path | std::views::reverse) {
    const Ruling ruling = obstacle(workspace, target, costs, blamed);
    if (ruling.forced) {
      return {fmt::format("{}: the rule {} is forced, and the target accepts no form of {}its result",
                          opening(blamed), ruling.forced->name,
                          blamed == id ? "" : describe(workspace, id) + " in "),
              ruling.forced->span};
    }
    if (ruling.verdict) {
      return {
          fmt::format("{}: this statement rejects it, and {}", opening(blamed),
                      blamed == id ? "no rule gives it another form"
                                   : fmt::format("another form of it needs {}, which is not accepted either",
                                                 describe(workspace, id))),
          ruling.verdict->span};
    }
    if (blamed < workspace.loaded_count()) break;
  }

  const Id cause = first_cause(workspace, id);
  const auto is_rejected = [&](const Snapshot::Entry& entry) {
    return costs.device(entry.id) == Costs::kRejected;
  };
  const bool is_cause_rejected = std::ranges::all_of(workspace.snapshot().of_class(cause), is_rejected);
  const Id blamed = is_cause_rejected ? cause : id;
  if (graph.head_of(blamed).op->index == kLocalOp) {
    return {opening(blamed) + ": no rules declare this op. Give it an `op` and a `legalize`"};
  }
  const bool is_typed = workspace.facts(cause).type.is_compound() || workspace.facts(cause).type.has_rank();
  if (!target.back_end.empty() && is_typed && !is_shaped(workspace.facts(cause).type)) {
    return {opening(cause) +
            ": generated code needs static shapes, and its shape is not known until run time"};
  }
  return {fmt::format(
      "{}: it accepts no form of it. {}Add a rule to an op that it accepts, or accept this one",
      opening(blamed),
      blamed == cause
          ? ""
          : fmt::format("That may be because the shape of {} is not known. ", describe(workspace, cause)))};
}

}  // namespace rewrite

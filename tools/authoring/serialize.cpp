// Writes an e-graph as the JSON that egglog's viewer and `rewrite-run extract` read.

#include <nlohmann/json.hpp>

#include "tools/authoring/explain.hpp"
#include "tools/authoring/matches.hpp"

namespace rewrite {
namespace {

// The format has no way to rule a node out.
constexpr double kRejectedCost = 1e15;

std::string label(const Context& context, const Head& head, std::string_view name) {
  if (head.is(Builtin::kInput)) return std::string(name);
  std::string text = head.op->name;
  for (size_t index = 0; index < head.op->attributes.size() && !head.is(Builtin::kConstant); ++index) {
    if (head.op->index != kLocalOp && head.attribute(index) == context.defaults(*head.op).items()[index])
      continue;
    text += fmt::format(" {}={}", head.op->attributes[index], head.attribute(index).text());
  }
  return text;
}

}  // namespace

std::string serialize_egraph(const Workspace& workspace, const Folding& folding, const Target& target) {
  const EGraph& graph = workspace.graph();
  const ClassNames names(workspace);
  Costs costs(workspace, target, {});
  nlohmann::json document = {{"nodes", nlohmann::json::object()}, {"root_eclasses", nlohmann::json::array()}};
  for (const Id id : classes_of(workspace)) {
    const std::string owner = std::to_string(id);
    const auto add = [&](const std::string& key, std::string op, std::vector<std::string> children,
                         double cost) {
      document["nodes"][key] = {
          {"op", std::move(op)}, {"children", std::move(children)}, {"eclass", owner}, {"cost", cost}};
    };
    for (const Snapshot::Entry& entry : workspace.snapshot().of_class(id)) {
      const Head& head = graph.head_of(entry.id);
      // A child is any node of the operand's class.
      std::vector<std::string> children;
      for (const Id operand : graph.operands(entry.id)) {
        children.push_back(std::to_string(workspace.snapshot().of_class(graph.find(operand)).front().id));
      }
      const bool is_rejected = costs.device(entry.id) == Costs::kRejected;
      const double cost = head.is(Builtin::kConstant) ? costs.literal(id)
                          : is_rejected               ? kRejectedCost
                                                      : costs.node(entry.id);
      add(std::to_string(entry.id), label(workspace.context(), head, names.name(id)), std::move(children),
          cost);
    }
    if (folding.may_fold(id) && !workspace.facts(id).is_literal)
      add(owner + ".folded", "constant", {}, costs.literal(id));
    document["class_data"][owner] = {{"type", workspace.facts(id).type.text()}};
  }
  for (size_t output = 0; output < workspace.input().outputs.size(); ++output) {
    document["root_eclasses"].push_back(std::to_string(class_of_output(workspace, output)));
  }
  return document.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace rewrite

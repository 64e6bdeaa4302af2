// Fills a workspace with a graph: each node, and the meaning of each external one.
//
// Typing a node can reveal what the inputs must be like for it to succeed, as when a product shows two
// extents to be equal. Earlier nodes have been typed without that, so the loader then starts again.
#include <numeric>

#include "engine/saturate/cookbook.hpp"
#include "engine/saturate/input_extents.hpp"
#include "engine/support/activity.hpp"
#include "engine/support/printable.hpp"

namespace rewrite {
namespace {

// The lessons of a graph mostly come at its start, and it goes on for a while to hear them out.
constexpr size_t kNodesOfPatience = 64;
constexpr int kMostRestarts = 8;

std::string describe_node(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  // A node with several results is named by its first, which follows it.
  const bool is_named = !node.name.empty() || node.results == 1 || id + 1 == graph.nodes.size();
  const std::string& name = graph.nodes[is_named ? id : id + 1].name;
  return name.empty() ? node.op->name : fmt::format("{} '{}'", node.op->name, printable_name(name));
}

// The nodes that an output needs. A runtime may leave the others out.
std::vector<bool> needed_nodes(const Graph& graph) {
  std::vector<bool> is_needed(graph.nodes.size());
  for (const Graph::Output& output : graph.outputs) is_needed[output.node] = true;
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    if (!is_needed[id]) continue;
    for (const NodeId operand : graph.nodes[id].operands) is_needed[operand] = true;
  }
  return is_needed;
}

}  // namespace

class Workspace::Loader {
 public:
  Loader(Workspace& workspace, Draft::Leniency leniency)
      : workspace_(workspace),
        graph_(workspace.graph_),
        input_(workspace.input_),
        leniency_(leniency),
        extents_(input_, leniency != Draft::Leniency::kTotal) {
    if (extents_.can_learn()) must_succeed_ = needed_nodes(input_);
  }

  void run() {
    for (int restarts = 0; !try_loading(); ++restarts) {
      if (restarts == kMostRestarts) must_succeed_.clear();
    }
  }

 private:
  bool try_loading() {
    const std::vector<Type> types = extents_.input_types();
    workspace_.start_anew(types);
    cookbook_.clear();
    absl::flat_hash_map<NodeId, const Type*> of_input;
    for (size_t i = 0; i < types.size(); ++i) of_input[input_.inputs[i]] = &types[i];

    const size_t lessons = extents_.lesson_count();
    size_t end = input_.nodes.size();
    Activity loading("loading", end);
    for (NodeId id = 0; id < end; ++id, loading.advance()) {
      const size_t before = extents_.lesson_count();
      const bool is_input = input_.nodes[id].is(Builtin::kInput);
      workspace_.loaded_.push_back(
          is_input ? load_input(of_input.contains(id) ? *of_input[id] : input_.nodes[id].type) : load(id));
      if (extents_.lesson_count() > before) {
        end = std::min(input_.nodes.size(), id + std::max(kNodesOfPatience, size_t{id} / 2));
      }
    }
    return extents_.lesson_count() == lessons;
  }

  Id load_input(const Type& type) {
    return add_leaf({.op = &workspace_.context_.builtin(Builtin::kInput), .serial = ++workspace_.serial_},
                    {type});
  }

  Id add_leaf(const Head& head, const Facts& facts) {
    const Id node = graph_.add(graph_.intern(head), {});
    workspace_.analysis_.make_room(graph_.id_count());
    workspace_.analysis_.learn(graph_.find(node), facts);
    return node;
  }

  Id load(NodeId id) {
    const Node& node = input_.nodes[id];
    if (node.is(Builtin::kConstant)) return add_leaf(node.head(), Facts::of_literal(node.literal()));
    Operands operands;
    for (const NodeId operand : node.operands) operands.push_back(graph_.find(workspace_.loaded_[operand]));
    const HeadId head = graph_.intern(node.head());
    Id loaded = graph_.lookup(head, operands);
    if (loaded != kNoId) return loaded;

    const Recipe& recipe = recipe_for(id, head, operands);
    Operands inputs{kNoId};
    for (const Id term : std::span(recipe.inputs).subspan(1)) {
      inputs.push_back(StandIns::class_of(term, operands.data()));
    }
    loaded = workspace_.add(recipe, inputs);
    if (!must_succeed_.empty() && must_succeed_[id]) {
      for (const Premise& premise : recipe.premises) extents_.learn(premise);
    }
    believe(loaded, node.type);
    return loaded;
  }

  const Recipe& recipe_for(NodeId id, HeadId head, std::span<const Id> operands) {
    Cookbook::Key key{head};
    for (const Id operand : operands) key.push_back(workspace_.analysis_.outline(operand));
    const auto write = [&](const StandIns& stand_ins) {
      Draft draft(workspace_.context_, &stand_ins);
      std::vector<Premise> premises;
      if (!must_succeed_.empty()) draft.premises = &premises;
      Operands positions(operands.size());
      std::iota(positions.begin(), positions.end(), 0);
      const Value term = draft.apply(graph_.head(head), std::move(positions), leniency_);
      if (term.is_missing()) throw Error("{} is ill-typed: {}", describe_node(input_, id), term.string());
      auto recipe = std::make_unique<Recipe>(draft, term.id(), kNoId, graph_);
      recipe->premises = std::move(premises);
      return recipe;
    };
    return *cookbook_.look_up(workspace_, key, operands, write).recipe;
  }

  // A type that the graph states counts only where nothing is inferred.
  void believe(Id node, const Type& stated) {
    const Type& inferred = workspace_.facts(node).type;
    if (inferred.has_rank() || inferred.is_compound() || !join(inferred, stated)) return;
    const Id id = graph_.find(node);
    if (workspace_.learn(id, {stated}) && id != node) workspace_.improved_.push_back(id);
  }

  Workspace& workspace_;
  EGraph& graph_;
  const Graph& input_;
  Draft::Leniency leniency_;
  InputExtents extents_;
  std::vector<bool> must_succeed_;  // By node. Empty if nothing is to be learned.
  Cookbook cookbook_;
};

Workspace::Workspace(const Context& context, const Graph& graph, Draft::Leniency leniency)
    : context_(context), input_(graph) {
  Loader(*this, leniency).run();
  settle();
  loaded_count_ = graph_.id_count();
}

}  // namespace rewrite

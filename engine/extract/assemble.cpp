#include "engine/extract/assemble.hpp"

#include <utility>

#include "engine/extract/labels.hpp"
#include "engine/extract/partition.hpp"
#include "engine/support/activity.hpp"
#include "engine/support/parallel.hpp"

namespace rewrite {
namespace {

void collect_local_ops(const Graph& graph, std::vector<std::shared_ptr<const Op>>& ops) {
  ops.insert(ops.end(), graph.local_ops.begin(), graph.local_ops.end());
  for (const Node& node : graph.nodes) {
    for (const Value& attribute : node.attributes.items()) {
      if (const Body* body = attribute.payload<Body>()) collect_local_ops(body->graph, ops);
    }
  }
}

class Assembler {
 public:
  Assembler(const Workspace& workspace, const Choice& choice)
      : workspace_(workspace),
        egraph_(workspace.graph()),
        choice_(choice),
        ids_(choice.items.size(), kNoId),
        labels_(label_items(workspace, choice)) {}

  Assembly run() {
    const Graph& input = workspace_.input();
    Graph& graph = result_.graph;
    graph.nodes.reserve(choice_.items.size());
    graph.name = input.name;
    graph.origin = input.origin;
    collect_local_ops(input, graph.local_ops);

    absl::flat_hash_map<Id, NodeId> inputs;
    for (const NodeId id : input.inputs) {
      graph.inputs.push_back(inputs[workspace_.node_of(id)] = graph.add(input.nodes[id]));
    }
    std::vector<uint32_t> items;  // By task.
    std::vector<uint32_t> task_of(choice_.items.size(), kNoId);
    std::vector<partition::Task> tasks;
    for (uint32_t index = 0; index < choice_.items.size(); ++index) {
      const Choice::Item& item = choice_.items[index];
      if (inputs.contains(item.node)) ids_[index] = inputs[item.node];
      if (inputs.contains(item.node) || item.node == kNoId ||
          egraph_.head_of(item.node).is(Builtin::kAbsent)) {
        continue;
      }
      // A projection goes wherever its tuple does.
      if (egraph_.head_of(item.node).is(Builtin::kProject)) {
        task_of[index] = task_of[item.operands[0]];
        projections_[item.operands[0]].push_back(index);
        continue;
      }
      partition::Task task{item.device};
      for (const uint32_t operand : item.operands) {
        if (task_of[operand] != kNoId) task.operands.push_back(task_of[operand]);
      }
      task_of[index] = static_cast<uint32_t>(tasks.size());
      tasks.push_back(std::move(task));
      items.push_back(index);
    }

    for (const partition::Step& step : partition::schedule(tasks)) {
      Partition partition{choice_.devices[step.device]};
      for (const uint32_t task : step.tasks) add_operation(items[task], partition.nodes);
      if (step.device != partition::kHost) result_.partitions.push_back(std::move(partition));
    }
    for (size_t i = 0; i < input.outputs.size(); ++i) {
      graph.outputs.push_back({id_of(choice_.outputs[i]), input.outputs[i].name});
    }
    find_boundaries();
    return std::move(result_);
  }

 private:
  void add_operation(uint32_t index, std::vector<NodeId>& members) {
    members.push_back(id_of(index));
    const auto found = projections_.find(index);
    if (found == projections_.end()) return;
    for (const uint32_t projection : found->second) add_operation(projection, members);
  }

  // Leaves are made when they are first read. Everything else has been made by then.
  NodeId id_of(uint32_t index) {
    if (ids_[index] != kNoId) return ids_[index];
    const Choice::Item& item = choice_.items[index];
    const Facts& facts = workspace_.facts(item.of);
    const bool is_literal = item.node == kNoId;
    Node node =
        Node::of(is_literal ? workspace_.context().literal(*facts.tensor()) : egraph_.head_of(item.node), {},
                 facts.type);
    for (const uint32_t operand : item.operands) node.operands.push_back(id_of(operand));
    node.name = std::move(labels_[index].name);
    node.origin = std::move(labels_[index].origin);
    return ids_[index] = result_.graph.add(std::move(node));
  }

  void find_boundaries() {
    const Graph& graph = result_.graph;
    std::vector<Partition*> home(graph.nodes.size());
    for (Partition& partition : result_.partitions) {
      for (const NodeId id : partition.nodes) home[id] = &partition;
    }
    std::vector<bool> escapes(graph.nodes.size());
    std::vector<const Partition*> last_reader(graph.nodes.size());
    for (const Graph::Output& output : graph.outputs) escapes[output.node] = true;
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      for (const NodeId operand : graph.nodes[id].operands) {
        const Node& read = graph.nodes[operand];
        if (home[operand] == home[id] || read.is(Builtin::kConstant) || read.is(Builtin::kAbsent)) continue;
        escapes[operand] = true;
        if (home[id] && std::exchange(last_reader[operand], home[id]) != home[id]) {
          home[id]->inputs.push_back(operand);
        }
      }
    }
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      if (home[id] && escapes[id]) home[id]->outputs.push_back(id);
    }
  }

  const Workspace& workspace_;
  const EGraph& egraph_;
  const Choice& choice_;
  std::vector<NodeId> ids_;    // By item.
  std::vector<Label> labels_;  // By item.
  absl::flat_hash_map<uint32_t, std::vector<uint32_t>> projections_;
  Assembly result_;
};

}  // namespace

bool compute_literals(const Workspace& workspace, const Choice& choice) {
  std::vector<const Constant*> constants;
  for (const Choice::Item& item : choice.items) {
    const Facts& facts = workspace.facts(item.of);
    if (item.node == kNoId && !facts.is_literal) constants.push_back(facts.constant.get());
  }
  Activity folding("folding constants", constants.size());
  parallel_for(constants.size(), [&](size_t index) {
    constants[index]->get();
    folding.advance();
  });
  return std::ranges::none_of(constants, &Constant::has_failed);
}

Assembly assemble(const Workspace& workspace, const Choice& choice) {
  return Assembler(workspace, choice).run();
}

}  // namespace rewrite

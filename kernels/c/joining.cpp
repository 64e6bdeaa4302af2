#include "kernels/c/joining.hpp"

#include <algorithm>
#include <numeric>

namespace rewrite::c {
namespace {

class Joiner {
 public:
  Joiner(const Context& context, const Graph& graph, const Hooks& hooks)
      : context_(context), graph_(graph), hooks_(hooks), readers_(graph.nodes.size()) {
    std::vector<size_t> last_use(graph.nodes.size());
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      last_use[id] = id;
      for (const NodeId operand : graph.nodes[id].operands) {
        ++readers_[operand];
        last_use[operand] = id;
      }
    }
    for (const Graph::Output& output : graph.outputs) ++readers_[output.node];
    live_.resize(graph.nodes.size() + 1);
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      if (!graph.nodes[id].op->is_operation()) continue;
      live_[id] += bytes(id);
      live_[last_use[id] + 1] -= bytes(id);
    }
    std::partial_sum(live_.begin(), live_.end(), live_.begin());
    peak_ = std::ranges::max(live_);
  }

  absl::flat_hash_map<NodeId, Module::Part> run() && {
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      if (has_hook(id) && is_sum_of_operands(id)) join(id);
    }
    return std::move(parts_);
  }

 private:
  int64_t bytes(NodeId id) const {
    const Type& type = graph_.nodes[id].type;
    return type.is_tensor() && type.count() ? bytes_of(type) : 0;
  }

  bool has_hook(NodeId id) const {
    const Node& node = graph_.nodes[id];
    return node.op->is_operation() && !node.is(Builtin::kCompute) && bytes(id) > 0;
  }

  // Asking a hook may take long, and this rules out nearly all that join nothing.
  bool is_sum_of_operands(NodeId id) const {
    int64_t sum = 0;
    for (const NodeId operand : graph_.nodes[id].operands) sum += bytes(operand);
    return graph_.nodes[id].operands.size() > 1 && sum == bytes(id);
  }

  std::optional<Answer> answer_for(NodeId id) const {
    const std::optional<KernelCall> declaration = select_kernel(context_, graph_, id);
    if (!declaration) return std::nullopt;
    return ask(hooks_.find(*declaration), *declaration, graph_, id, nullptr);
  }

  bool can_write(NodeId id, const Slot& slot) const {
    if (!has_hook(id) || readers_[id] != 1) return false;
    const std::optional<Answer> answer = answer_for(id);
    if (!answer || answer->alias) return false;
    if (slot.rows == 1) return slot.offset % kAlignment == 0;
    const Type& type = graph_.nodes[id].type;
    return answer->takes_pitch && type.count() == slot.rows * type.shape().back();
  }

  // The latest operands are tried first, as they need the whole for the shortest time.
  void join(NodeId whole) {
    std::optional<Answer> answer = answer_for(whole);
    if (!answer) return;
    std::ranges::sort(answer->slots, std::greater(), [](const auto& entry) { return entry.first; });
    NodeId start = whole;
    for (const auto& [part, slot] : answer->slots) {
      const std::span sooner = std::span(live_).subspan(part, start - part);
      if (sooner.empty() || std::ranges::max(sooner) - bytes(part) + bytes(whole) > peak_) continue;
      if (!can_write(part, slot)) continue;
      for (int64_t& count : sooner) count += bytes(whole);
      for (NodeId id = part; id <= whole; ++id) live_[id] -= bytes(part);
      parts_[part] = {whole, slot};
      start = part;
    }
  }

  const Context& context_;
  const Graph& graph_;
  const Hooks& hooks_;
  std::vector<int> readers_;
  std::vector<int64_t> live_;  // The bytes in use while each node runs.
  int64_t peak_ = 0;
  absl::flat_hash_map<NodeId, Module::Part> parts_;
};

}  // namespace

absl::flat_hash_map<NodeId, Module::Part> choose_parts(const Context& context, const Graph& graph,
                                                       const Hooks& hooks) {
  return Joiner(context, graph, hooks).run();
}

}  // namespace rewrite::c

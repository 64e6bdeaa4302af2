#include "kernels/c/fusion.hpp"

#include <algorithm>
#include <map>

#include "kernels/loops/expand.hpp"
#include "kernels/loops/nest.hpp"

namespace rewrite::c {
namespace {

// This bounds the size of a function, and the depth to which expansions nest.
constexpr size_t kLargestGroup = 48;

const Compute& compute_of(const Node& node) {
  return *node.attribute(0).payload<Compute>();
}

// A name for the index at which a node's element is wanted, within one iteration of a group's loops.
struct Access {
  NodeId group;
  NodeId reader;  // With `load`, the nearest read on the way from the group's last node that moves elements.
  size_t load;

  bool operator==(const Access&) const = default;
};

// Whether the load reads the element with the same row-major offset as the one being computed.
bool reads_in_step(const Compute& compute, const ScalarNode& load, const Shape& shape) {
  size_t own = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    while (own < compute.shape.size() && compute.shape[own] == 1) ++own;
    const ScalarNode& index = compute.nodes[load.arguments[axis]];
    if (own == compute.shape.size() || compute.shape[own] != shape[axis] || index.op != ScalarOp::kVariable ||
        index.integer != static_cast<int64_t>(own++)) {
      return false;
    }
  }
  return true;
}

class Expansions {
 public:
  Expansions(const Graph& graph, std::span<const NodeId> sources, std::span<const NodeId> group)
      : graph_(graph), sources_(sources), group_(group) {}

  Fused run() && {
    const loops::Ids axes = builder_.variables(graph_.nodes[group_.back()].type.shape());
    const loops::Expansion element = expand(group_.back(), axes);
    const loops::Id valid = all_met(builder_, element.demands);
    return {std::move(builder_).finish(axes, element.value, valid), std::move(operands_)};
  }

 private:
  loops::Expansion expand(NodeId id, const loops::Ids& index) {
    const Node& node = graph_.nodes[id];
    const Compute& compute = compute_of(node);
    std::vector<Shape> shapes;
    for (const NodeId operand : node.operands) {
      const Type& type = graph_.nodes[operand].type;
      shapes.push_back(type.count() ? type.shape() : Shape());
    }
    return loops::expand(builder_, compute, shapes, index, [&](uint32_t load, const loops::Ids& at) {
      const int64_t operand = compute.nodes[load].integer;
      return read(node.operands[operand], shapes[operand], at);
    });
  }

  loops::Expansion read(NodeId view, const Shape& shape, const loops::Ids& index) {
    const NodeId id = sources_[view];
    const Node& source = graph_.nodes[id];
    const Type& type = graph_.nodes[view].type;
    if (source.is(Builtin::kConstant) && source.literal().count() == 1) {
      const Tensor& literal = source.literal();
      return {builder_.constant(working_type(type.element()), literal.integer(0), literal.real(0))};
    }
    if (std::ranges::binary_search(group_, id)) {
      // All reads of a member are at one index.
      if (!done_.contains(id)) {
        const Shape own = source.type.shape();
        done_[id] = expand(id, own == shape ? index : builder_.unravel(builder_.ravel(index, shape), own));
      }
      return done_[id];
    }
    const auto [entry, is_new] = places_.try_emplace(id, operands_.size());
    if (is_new) operands_.push_back(view);
    return {builder_.load(entry->second, type.element(), type.count().value(), builder_.ravel(index, shape))};
  }

  const Graph& graph_;
  std::span<const NodeId> sources_;
  std::span<const NodeId> group_;
  loops::Builder builder_;
  std::vector<NodeId> operands_;
  std::map<NodeId, size_t> places_;  // Of each source in `operands_`.
  std::map<NodeId, loops::Expansion> done_;
};

std::vector<std::vector<NodeId>> largest_groups(const Graph& graph, std::span<const NodeId> sources,
                                                const std::vector<bool>& stored) {
  std::vector<std::vector<NodeId>> groups(graph.nodes.size());
  std::vector<std::optional<Access>> accesses(graph.nodes.size());
  std::vector<bool> needs_buffer = stored;
  for (auto id = static_cast<NodeId>(graph.nodes.size()); id-- > 0;) {
    const Node& node = graph.nodes[id];
    if (!node.is(Builtin::kCompute) || (!needs_buffer[id] && !accesses[id])) continue;
    if (needs_buffer[id] || groups[accesses[id]->group].size() == kLargestGroup) {
      accesses[id] = {id, id, SIZE_MAX};
    }
    const Access own = *accesses[id];
    groups[own.group].insert(groups[own.group].begin(), id);

    const Compute& compute = compute_of(node);
    const std::optional<int64_t> reads = element_count(compute.ranges);
    for (size_t index = 0; index < compute.nodes.size(); ++index) {
      const ScalarNode& load = compute.nodes[index];
      if (load.op != ScalarOp::kLoad) continue;
      const Type& type = graph.nodes[node.operands[load.integer]].type;
      const NodeId source = sources[node.operands[load.integer]];
      const Access access = reads_in_step(compute, load, type.shape()) ? own : Access{own.group, id, index};
      if (!reads || *reads == 0 || *reads > type.count() || accesses[source].value_or(access) != access) {
        needs_buffer[source] = true;
      }
      accesses[source] = access;
    }
  }
  return groups;
}

bool reduces(const Node& node) {
  return compute_of(node).ranges.size() > compute_of(node).shape.size();
}

// The most totals of any reduction that would be computed one at a time.
int64_t untiled_totals(const loops::Program& program) {
  const std::vector<int> uses = count_uses(program);
  int64_t most = 0;
  for (loops::Id id = 0; id < uses.size(); ++id) {
    if (uses[id] == 0 || !program[id].is_reduction() || is_sweep(program, id)) continue;
    most = std::max(most, trip_count(program, program[id].free));
  }
  return most;
}

// The member to store, if the group keeps a reduction from being tiled, as a pool does a convolution. It is
// the narrowest of those that follow from the reduction element by element.
std::optional<NodeId> member_to_store(const Graph& graph, std::span<const NodeId> sources,
                                      std::span<const NodeId> group) {
  if (group.empty() || graph.nodes[group.back()].type.count() == 0) return std::nullopt;
  const std::span inner = group.first(group.size() - 1);
  const auto first = std::ranges::find_if(inner, [&](NodeId id) { return reduces(graph.nodes[id]); });
  if (first == inner.end()) return std::nullopt;
  // Tiles do not repay computing many elements that nothing reads.
  const int64_t count = graph.nodes[*first].type.count().value();
  if (untiled_totals(program_of(graph, sources, group).program) <= count / loops::kMostLanes) {
    return std::nullopt;
  }

  std::vector<NodeId> followers = {*first};
  const auto follows = [&](NodeId operand) {
    return std::ranges::binary_search(followers, sources[operand]);
  };
  NodeId narrowest = *first;
  for (const NodeId id : inner) {
    const Node& node = graph.nodes[id];
    if (std::ranges::none_of(node.operands, follows)) continue;
    if (reduces(node) || node.type.count() != count) break;
    followers.push_back(id);
    // What a comparison tests is mostly read again.
    const Element element = node.type.element();
    if (element != Element::kBool && bits_of(element) <= bits_of(graph.nodes[narrowest].type.element())) {
      narrowest = id;
    }
  }
  return narrowest;
}

}  // namespace

std::vector<std::vector<NodeId>> fuse(const Graph& graph, std::span<const NodeId> sources,
                                      const std::vector<bool>& stored) {
  std::vector<bool> cuts = stored;
  while (true) {
    std::vector<std::vector<NodeId>> groups = largest_groups(graph, sources, cuts);
    bool is_settled = true;
    for (const std::vector<NodeId>& group : groups) {
      if (const std::optional<NodeId> member = member_to_store(graph, sources, group)) {
        cuts[*member] = true;
        is_settled = false;
      }
    }
    if (is_settled) return groups;
  }
}

Fused program_of(const Graph& graph, std::span<const NodeId> sources, std::span<const NodeId> group) {
  return Expansions(graph, sources, group).run();
}

}  // namespace rewrite::c

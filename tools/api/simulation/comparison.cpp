#include "tools/api/simulation/comparison.hpp"

#include <cmath>

#include "engine/ir/packing.hpp"
#include "engine/semantics/node_values.hpp"
#include "engine/support/activity.hpp"
#include "engine/verify/difference.hpp"
#include "kernels/c/control.hpp"
#include "kernels/c/packed.hpp"

namespace rewrite {
namespace {

double tolerance_for(const Tensor& expected) {
  const int bits = bits_of(expected.element());
  if (is_integer(expected.element())) return bits == 8 || bits == 16 ? 1 : 0;
  return largest_finite(expected) * (bits == 16 ? 1e-2 : 1e-3);
}

void add_differences(const Tensor& expected, const Tensor& actual, const c::Step& step,
                     Difference& difference) {
  const double tolerance = std::max(tolerance_for(expected), static_cast<double>(step.tolerance));
  difference.elements += expected.count();
  for (int64_t i = 0; i < expected.count(); ++i) {
    const double wanted = expected.real(i);
    const double got = actual.real(i);
    // A double cannot tell large integers apart.
    const bool is_same = is_float(expected.element())
                             ? got == wanted || (std::isnan(got) && std::isnan(wanted))
                             : actual.integer(i) == expected.integer(i);
    if (is_same) continue;
    ++(tolerance > 0 && std::abs(got - wanted) <= tolerance ? difference.inexact : difference.wrong);
  }
}

// Walks the graph as the emulated program did, and goes on from that program's values after each step.
class Replay {
 public:
  Replay(const Context& context, const c::Emitted& emitted, std::span<const StepTrace> traces)
      : context_(context),
        graph_(emitted.graph),
        emitted_steps_(emitted.steps),
        traces_(traces),
        values_(graph_.nodes.size()),
        compared_(traces.size()),
        differences_(traces.size()),
        comparing_("comparing with the reference", traces.size()) {
    for (size_t step = 0; step < traces.size(); ++step) steps_[emitted.steps[step].results.front()] = step;
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      const std::optional<c::Marker> marker = c::marker_of(graph_.nodes[id]);
      if (marker == c::Marker::kEndIf) ends_[c::Branch::ending_at(graph_, id).begin] = id;
      if (marker == c::Marker::kEndLoop) ends_[c::Loop::ending_at(graph_, id).begin] = id;
    }
  }

  std::vector<Difference> run(std::span<const Tensor> inputs) && {
    for (size_t i = 0; i < inputs.size(); ++i) values_[graph_.inputs[i]].tensor = inputs[i];
    walk(0, static_cast<NodeId>(graph_.nodes.size()));
    for (size_t step = 0; step < traces_.size(); ++step) {
      if (compared_[step] < traces_[step].results.size()) throw Error("step {} ran too often", step);
    }
    return std::move(differences_);
  }

 private:
  void walk(NodeId first, NodeId end) {
    for (NodeId id = first; id < end; ++id) {
      const Node& node = graph_.nodes[id];
      if (const std::optional<c::Marker> marker = c::marker_of(node)) {
        id = ends_.at(id);
        settle(id, marker == c::Marker::kIf ? branch(id) : loop(id));
      } else if (!node.is(Builtin::kInput)) {
        settle(id, evaluate(node));
      }
    }
  }

  Evaluated evaluate(const Node& node) const {
    const Evaluated operands = gather(node.operands);
    if (c::is_reinterpretation(node)) {
      Tensor same(node.type.element(), node.type.shape());
      std::ranges::copy(operands.items[0].tensor.value().bytes(), same.writable<std::byte>());
      return {same};
    }
    Evaluated value = evaluate_node(context_, node, operands.items);
    if (!value.problem.empty()) throw Error("cannot evaluate {}: {}", node.op->name, value.problem);
    return value;
  }

  Evaluated branch(NodeId end) {
    const c::Branch branch = c::Branch::ending_at(graph_, end);
    const bool holds = number(values_[branch.condition]) != 0;
    walk((holds ? branch.begin : branch.middle) + 1, holds ? branch.middle : end);
    return gather(holds ? branch.if_true : branch.if_false);
  }

  Evaluated loop(NodeId end) {
    const c::Loop loop = c::Loop::ending_at(graph_, end);
    Evaluated states = gather(loop.initial);
    std::vector<Tensor> stacks;
    for (const Type& type : graph_.nodes[end].type.items().subspan(loop.next.size())) {
      stacks.emplace_back(type.element(), type.shape());
    }
    const auto goes_on = [&] { return !loop.is_conditional || number(states.items.front()) != 0; };
    for (int64_t i = 0; i < number(values_[loop.trips]) && goes_on(); ++i) {
      Tensor counter(Element::kI64, {});
      counter.set(0, i);
      Evaluated inputs = std::move(states);
      inputs.items.insert(inputs.items.begin(), {counter});
      for (const NodeId scanned : loop.scanned) inputs.items.push_back({row_of(*values_[scanned].tensor, i)});
      settle(loop.begin, std::move(inputs));
      walk(loop.begin + 1, end);
      states = gather(loop.next);
      for (size_t k = 0; k < stacks.size(); ++k) {
        const std::span<const std::byte> row = values_[loop.given[k]].tensor.value().bytes();
        std::ranges::copy(row, stacks[k].writable<std::byte>() + i * std::ssize(row));
      }
    }
    for (const Tensor& stack : stacks) states.items.push_back({stack});
    return states;
  }

  static int64_t number(const Evaluated& scalar) { return scalar.tensor.value().integer(0); }

  static Tensor row_of(const Tensor& whole, int64_t index) {
    Tensor row(whole.element(), {whole.shape().begin() + 1, whole.shape().end()});
    const size_t size = row.bytes().size();
    std::ranges::copy(whole.bytes().subspan(index * size, size), row.writable<std::byte>());
    return row;
  }

  Evaluated gather(c::Nodes nodes) const {
    Evaluated whole{.is_compound = true};
    for (const NodeId id : nodes) whole.items.push_back(values_[id]);
    return whole;
  }

  // Gives the node its value: the emulator's, if a step stored it.
  void settle(NodeId id, Evaluated expected) {
    Evaluated& value = values_[id] = std::move(expected);
    const auto found = steps_.find(id);
    if (found == steps_.end()) return;
    const size_t step = found->second;
    if (compared_[step] == 0) comparing_.advance();
    for (Evaluated& result : value.is_compound ? std::span(value.items) : std::span(&value, 1)) {
      if (compared_[step] == traces_[step].results.size()) throw Error("step {} ran too seldom", step);
      const Tensor& actual = traces_[step].results[compared_[step]++];
      add_differences(unpacked(result.tensor.value()), unpacked(actual), emitted_steps_[step],
                      differences_[step]);
      result.tensor = actual;
    }
  }

  const Context& context_;
  const Graph& graph_;
  std::span<const c::Step> emitted_steps_;
  std::span<const StepTrace> traces_;
  std::map<NodeId, size_t> steps_;  // That stores each node.
  std::map<NodeId, NodeId> ends_;   // Of each branch and loop, by its first marker.
  std::vector<Evaluated> values_;
  std::vector<size_t> compared_;  // How many of each step's results have been.
  std::vector<Difference> differences_;
  Activity comparing_;
};

}  // namespace

std::vector<Difference> compare_layers(const Context& context, const c::Emitted& emitted,
                                       std::span<const Tensor> inputs, std::span<const StepTrace> traces) {
  return Replay(context, emitted, traces).run(inputs);
}

}  // namespace rewrite

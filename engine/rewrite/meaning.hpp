// What legalizations and kernel declarations say of a graph: its values, its lowered form, its kernels.
#pragma once

#include <functional>

#include "engine/ir/graph.hpp"
#include "engine/rewrite/context.hpp"

namespace rewrite {

struct Evaluated {
  std::optional<Tensor> tensor;
  std::vector<Evaluated> items;  // Of a tuple or sequence.
  bool is_compound = false;
  std::string problem;  // Why there is no value. Empty if there is one.
};

// One node's value from its operands' values. An omitted operand is an absent tensor.
Evaluated evaluate_node(const Context& context, const Node& node, std::span<const Evaluated> operands);

// The value of every node, which holds them all in memory. A problem spreads to the nodes that read it.
std::vector<Evaluated> evaluate_nodes(const Context& context, const Graph& graph,
                                      std::span<const Tensor> inputs);

// The `origin` of each operation that `lower` makes or keeps.
struct LoweredFrom : Payload {
  NodeId node = 0;  // Of the graph that was given.
};

// Replaces each operation that `keep` does not hold of with its legalization, until `keep` holds or it is a
// kCompute or has no legalization. `keep` sees the new graph, whose last node is the one in question. Every
// node has its type. What is computed from literals within a legalization is folded. Unused nodes are
// dropped.
Graph lower(const Context& context, const Graph& graph,
            const std::function<bool(const Graph&, NodeId)>& keep);

// The node's legalization, one step deep, as a graph with an input for each operand and an output for each
// result. An omitted operand, and a literal for which `embed` holds, is part of the graph and not an input.
std::optional<Graph> legalization_of(const Context& context, const Graph& graph, NodeId node,
                                     const std::function<bool(const Tensor&)>& embed);

struct KernelCall {
  const Value* find(std::string_view name) const;

  std::string hook;
  // A kTerm among these, at any depth of lists, is the id of one of the node's operands. A term that the
  // declaration computes from literals arrives as a kTensor.
  std::vector<Value> arguments;
  std::vector<std::pair<std::string, Value>> named;
  Span span;  // Of the declaration, for errors and for paths relative to its file.
};

// The first `kernel` declaration that fits the node, with users' before standard ones. The graph has its
// types.
std::optional<KernelCall> select_kernel(const Context& context, const Graph& graph, NodeId node);

}  // namespace rewrite

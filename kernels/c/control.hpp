// Branches and loops in a flat graph. The nodes of each body are spliced in between markers, so that
// lowering, fusion and the arena's plan see one list of nodes, and a captured constant is still a constant:
//
//   if(condition, captured...)          loop(trips, initial..., scanned..., captured...) -> i, states, rows
//     ...                                 ...
//   else(if, results...)                end loop(loop, next..., given...) -> last states, stacked rows
//     ...
//   end if(else, results...) -> results
#pragma once

#include "engine/ir/graph.hpp"
#include "engine/semantics/context.hpp"
#include "engine/semantics/kernel_call.hpp"

namespace rewrite::c {

enum class Marker : uint8_t { kIf, kElse, kEndIf, kLoop, kEndLoop };

std::optional<Marker> marker_of(const Node& node);

// Whether it names `c.branch` or `c.loop`, which are no hooks that can be asked.
bool is_control(const KernelCall& declaration);

// The graph with markers and bodies in place of the nodes that have such a declaration.
Graph with_bodies_spliced(const Context& context, const Graph& graph);

// Throws an Error if the node is an `end if` or an `end loop` at which other than equal static shapes meet.
void check_joined_types(const Graph& graph, NodeId end);

using Nodes = std::span<const NodeId>;

struct Branch {
  static Branch ending_at(const Graph& graph, NodeId end);

  NodeId begin;
  NodeId middle;
  NodeId condition;
  Nodes captured;
  Nodes if_true;
  Nodes if_false;
};

struct Loop {
  static Loop ending_at(const Graph& graph, NodeId end);

  NodeId begin;
  NodeId trips;
  bool is_conditional;  // An iteration then starts only if the first state holds.
  Nodes initial;
  Nodes scanned;
  Nodes captured;
  Nodes next;
  Nodes given;  // A row of each further result.
};

}  // namespace rewrite::c

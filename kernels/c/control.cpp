#include "kernels/c/control.hpp"

#include <array>

#include "engine/support/printable.hpp"

namespace rewrite::c {
namespace {

constexpr std::string_view kBranchHook = "c.branch";
constexpr std::string_view kLoopHook = "c.loop";

// In the order of Marker.
const std::array<Op, 5>& marker_ops() {
  static const std::array ops{Op{.name = "if"}, Op{.name = "else"}, Op{.name = "end if"},
                              Op{.name = "loop", .attributes = {"states", "scanned", "conditional"}},
                              Op{.name = "end loop"}};
  return ops;
}

void append(std::vector<NodeId>& list, Nodes more) {
  list.insert(list.end(), more.begin(), more.end());
}

bool has_body(const Node& node) {
  return std::ranges::any_of(node.attributes.items(), &Value::payload<Body>);
}

// The name of each result of a node, or nothing for one that is not read.
using ResultNames = std::vector<std::optional<std::string>>;

std::vector<ResultNames> result_names(const Graph& graph) {
  std::vector<ResultNames> names(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (has_body(node)) names[id] = node.results == 1 ? ResultNames{node.name} : ResultNames(node.results);
    if (node.is(Builtin::kProject) && graph.nodes[node.operands[0]].results > 1 &&
        !names[node.operands[0]].empty()) {
      names[node.operands[0]][node.attribute(0).integer()] = node.name;
    }
  }
  return names;
}

class Splicer {
 public:
  explicit Splicer(const Context& context) : context_(context) {}

  Graph run(const Graph& graph) && {
    flat_ = {.name = graph.name, .outputs = graph.outputs, .local_ops = graph.local_ops};
    for (const NodeId input : graph.inputs) flat_.inputs.push_back(flat_.add(graph.nodes[input]));
    const std::vector<NodeId> outputs = splice(graph, flat_.inputs);
    for (size_t index = 0; index < outputs.size(); ++index) flat_.outputs[index].node = outputs[index];
    return std::move(flat_);
  }

 private:
  // A node that is being replaced.
  struct Site {
    const Node& node;
    const KernelCall& declaration;
    std::vector<NodeId> operands;  // In the flat graph.
    ResultNames names;

    void require(bool holds) const {
      if (holds) return;
      throw SourceError(declaration.span,
                        fmt::format("the hook '{}' does not fit the operands and bodies of {}",
                                    declaration.hook, node.op->name));
    }
    const Body& body(size_t argument) const {
      require(argument < declaration.arguments.size() && declaration.arguments[argument].payload<Body>());
      return *declaration.arguments[argument].payload<Body>();
    }
  };

  // Gives the graph's outputs.
  std::vector<NodeId> splice(const Graph& graph, Nodes inputs) {
    std::vector<ResultNames> names = result_names(graph);
    std::vector<std::vector<NodeId>> placed(graph.nodes.size());  // One for each result, if it was replaced.
    for (size_t index = 0; index < inputs.size(); ++index) placed[graph.inputs[index]] = {inputs[index]};
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      if (!placed[id].empty()) continue;
      Node node = graph.nodes[id];
      if (node.is(Builtin::kProject) && placed[node.operands[0]].size() > 1) {
        placed[id] = {placed[node.operands[0]][node.attribute(0).integer()]};
        continue;
      }
      for (NodeId& operand : node.operands) operand = placed[operand].front();
      const auto declaration = has_body(node) ? select_kernel(context_, graph, id) : std::nullopt;
      if (declaration && is_control(*declaration)) {
        const Site site{node, *declaration, node.operands, std::move(names[id])};
        placed[id] = declaration->hook == kBranchHook ? splice_branch(site) : splice_loop(site);
      } else {
        placed[id] = {flat_.add(std::move(node))};
      }
    }
    std::vector<NodeId> outputs;
    for (const Graph::Output& output : graph.outputs) outputs.push_back(placed[output.node].front());
    return outputs;
  }

  std::vector<NodeId> splice_branch(const Site& site) {
    site.require(!site.operands.empty());
    const Nodes captured = Nodes(site.operands).subspan(1);
    const auto splice_side = [&](NodeId marker, const Graph& side) {
      site.require(side.inputs.size() == captured.size() && side.outputs.size() == site.node.results);
      std::vector<NodeId> operands{marker};
      append(operands, splice(side, captured));
      return operands;
    };
    const NodeId begin = mark(Marker::kIf, site.operands, {});
    const NodeId middle = mark(Marker::kElse, splice_side(begin, site.body(0).graph), {});
    std::vector<NodeId> operands = splice_side(middle, site.body(1).graph);
    std::vector<Type> types;
    for (const NodeId result : Nodes(operands).subspan(1)) types.push_back(flat_.nodes[result].type);
    return named(results_of(mark(Marker::kEndIf, std::move(operands), std::move(types))), site.names);
  }

  std::vector<NodeId> splice_loop(const Site& site) {
    const Body& body = site.body(0);
    site.require(site.declaration.arguments.size() == 3 && body.graph.outputs.size() == site.node.results &&
                 body.graph.inputs.size() == site.operands.size() && site.operands.size() > body.captures);
    const auto states = static_cast<size_t>(site.declaration.arguments[1].integer());
    const size_t own = site.operands.size() - body.captures;
    site.require(states < own && states <= site.node.results);

    std::vector<Type> types;
    for (size_t index = 0; index < own; ++index) {
      const Type& type = flat_.nodes[site.operands[index]].type;
      site.require(index <= states || !type.extents().empty());
      types.push_back(index <= states
                          ? type
                          : Type::tensor(type.element(), {type.extents().begin() + 1, type.extents().end()}));
    }
    const NodeId begin = mark(Marker::kLoop, site.operands, types);
    flat_.nodes[begin].attributes =
        Value::list({site.declaration.arguments[1], Value::integer(static_cast<int64_t>(own - 1 - states)),
                     site.declaration.arguments[2]});
    std::vector<NodeId> inputs = results_of(begin);
    append(inputs, Nodes(site.operands).last(body.captures));
    const std::vector<NodeId> outputs = splice(body.graph, inputs);

    // Rows that nothing reads are not stacked, so their number need not be known.
    std::vector<NodeId> operands{begin};
    std::vector<size_t> kept;
    types.clear();
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (index >= states && !site.names[index]) continue;
      kept.push_back(index);
      operands.push_back(outputs[index]);
      types.push_back(site.node.results == 1 ? site.node.type : site.node.type.items()[index]);
    }
    const std::vector<NodeId> made =
        results_of(mark(Marker::kEndLoop, std::move(operands), std::move(types)));
    std::vector<NodeId> results(outputs.size());
    for (size_t index = 0; index < kept.size(); ++index) results[kept[index]] = made[index];
    return named(std::move(results), site.names);
  }

  NodeId mark(Marker marker, std::vector<NodeId> operands, std::vector<Type> results) {
    return flat_.add({.op = &marker_ops()[static_cast<size_t>(marker)],
                      .operands = std::move(operands),
                      .type = Type::compound(Type::Kind::kTuple, std::move(results))});
  }

  std::vector<NodeId> results_of(NodeId marker) {
    const Type whole = flat_.nodes[marker].type;
    std::vector<NodeId> results;
    for (const Type& type : whole.items()) {
      results.push_back(flat_.add(Node::of(context_.projection(std::ssize(results)), {marker}, type)));
    }
    return results;
  }

  // The marker goes by the first name too.
  std::vector<NodeId> named(std::vector<NodeId> results, const ResultNames& names) {
    for (size_t index = names.size(); index-- > 0;) {
      if (!names[index]) continue;
      Node& result = flat_.nodes[results[index]];
      flat_.nodes[result.operands[0]].name = result.name = *names[index];
    }
    return results;
  }

  const Context& context_;
  Graph flat_;
};

}  // namespace

std::optional<Marker> marker_of(const Node& node) {
  for (size_t index = 0; index < marker_ops().size(); ++index) {
    if (node.op == &marker_ops()[index]) return static_cast<Marker>(index);
  }
  return std::nullopt;
}

bool is_control(const KernelCall& declaration) {
  return declaration.hook == kBranchHook || declaration.hook == kLoopHook;
}

Graph with_bodies_spliced(const Context& context, const Graph& graph) {
  return std::ranges::any_of(graph.nodes, has_body) ? Splicer(context).run(graph) : graph;
}

void check_joined_types(const Graph& graph, NodeId end) {
  const Node& node = graph.nodes[end];
  const bool is_branch = marker_of(node) == Marker::kEndIf;
  if (!is_branch && marker_of(node) != Marker::kEndLoop) return;
  const std::string opening =
      fmt::format("C output needs static shapes, but the {}{}", is_branch ? "If" : "Loop",
                  node.name.empty() ? "" : " that gives '" + printable_name(node.name) + "'");
  const auto check_alike = [&](Nodes first, Nodes second, std::string_view when) {
    for (size_t index = 0; index < first.size(); ++index) {
      const Type& one = graph.nodes[first[index]].type;
      const Type& other = graph.nodes[second[index]].type;
      if (one == other && one.count()) continue;
      throw Error("{} has {} in one {} and {} in another", opening, one.text(), when, other.text());
    }
  };
  if (is_branch) {
    const Branch branch = Branch::ending_at(graph, end);
    check_alike(branch.if_true, branch.if_false, "branch");
    const Type& condition = graph.nodes[branch.condition].type;
    if (condition.element() == Element::kBool && condition.count() == 1) return;
    throw Error("the condition of an If is one boolean, not {}", condition.text());
  }
  const Loop loop = Loop::ending_at(graph, end);
  check_alike(loop.initial, loop.next, "iteration");
  for (size_t index = 0; index < loop.given.size(); ++index) {
    const Type& stack = node.type.items()[loop.next.size() + index];
    const Type& row = graph.nodes[loop.given[index]].type;
    if (!stack.count()) {
      throw Error("{} stacks a value from each iteration, and their number depends on values at run time",
                  opening);
    }
    if (stack.element() != row.element() || !std::ranges::equal(stack.extents().subspan(1), row.extents())) {
      throw Error("{} stacks {} into {}", opening, row.text(), stack.text());
    }
  }
}

Branch Branch::ending_at(const Graph& graph, NodeId end) {
  const Nodes last = graph.nodes[end].operands;
  const Nodes middle = graph.nodes[last[0]].operands;
  const Nodes first = graph.nodes[middle[0]].operands;
  return {middle[0], last[0], first[0], first.subspan(1), middle.subspan(1), last.subspan(1)};
}

Loop Loop::ending_at(const Graph& graph, NodeId end) {
  const Nodes last = graph.nodes[end].operands;
  const Node& begin = graph.nodes[last[0]];
  const Nodes first = begin.operands;
  const auto states = static_cast<size_t>(begin.attribute(0).integer());
  const auto scanned = static_cast<size_t>(begin.attribute(1).integer());
  return {.begin = last[0],
          .trips = first[0],
          .is_conditional = begin.attribute(2).is_true(),
          .initial = first.subspan(1, states),
          .scanned = first.subspan(1 + states, scanned),
          .captured = first.subspan(1 + states + scanned),
          .next = last.subspan(1, states),
          .given = last.subspan(1 + states)};
}

}  // namespace rewrite::c

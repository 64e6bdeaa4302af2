#include "kernels/c/preparation.hpp"

#include <fmt/format.h>

#include <set>

#include "engine/ir/packing.hpp"
#include "engine/semantics/kernel_call.hpp"
#include "engine/semantics/lowering.hpp"
#include "kernels/c/control.hpp"
#include "kernels/c/module.hpp"
#include "kernels/c/packed.hpp"

namespace rewrite::c {
namespace {

constexpr std::string_view kLabelsHook = "c.labels";

bool is_static(const Type& type) {
  if (type.is_compound()) return std::ranges::all_of(type.items(), is_static);
  return type.is_absent() || (type.count() && bits_of(type.element()) > 0);
}

std::string mention(const Node& node) {
  return node.name.empty() ? fmt::format("'{}'", node.op->name)
                           : fmt::format("'{}' (which gives '{}')", node.op->name, node.name);
}

void check_interface(std::string_view role, std::string_view name, const Type& type) {
  if (type.is_tensor() && bits_of(type.element()) > 0) return;
  throw Error("C output takes and gives tensors of numbers, but the {} '{}' has the type {}", role, name,
              type.text());
}

// Blames the node that lost the shape, which may be well before the one that needs it.
[[noreturn]] void refuse_shape(const Graph& graph, NodeId id) {
  const auto is_shapeless = [&](NodeId operand) { return !is_static(graph.nodes[operand].type); };
  while (!marker_of(graph.nodes[id])) {
    const std::vector<NodeId>& operands = graph.nodes[id].operands;
    const auto shapeless = std::ranges::find_if(operands, is_shapeless);
    if (shapeless == operands.end()) break;
    id = *shapeless;
  }
  check_joined_types(graph, id);
  throw Error("C output needs static shapes, but {} is {}, which depends on values at run time",
              mention(graph.nodes[id]), graph.nodes[id].type.text());
}

void check_elements(const Graph& graph, const Node& node, const Node& origin) {
  const auto is_computed = [&](NodeId id) {
    return graph.nodes[id].type.is_absent() || is_indexable(graph.nodes[id].type.element());
  };
  if (node.is(Builtin::kCompute) &&
      !(is_indexable(node.type.element()) && std::ranges::all_of(node.operands, is_computed))) {
    throw Error("cannot write C for {}: it has an element type that is not computed", mention(origin));
  }
}

// C has neither maps nor tensors of strings. An output that puts labels on numbers is those numbers.
std::map<size_t, Value> take_labels(const Context& context, Graph& graph) {
  std::map<size_t, Value> labels;
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    const std::optional<KernelCall> declaration = select_kernel(context, graph, graph.outputs[index].node);
    if (!declaration || declaration->hook != kLabelsHook) continue;
    const std::vector<Value>& arguments = declaration->arguments;
    if (arguments.size() != 2 || !arguments[0].is(Value::Kind::kTerm) || arguments[1].items().empty()) {
      throw SourceError(declaration->span, "the hook 'c.labels' takes an operand and a list of labels");
    }
    graph.outputs[index].node = arguments[0].id();
    labels[index] = arguments[1];
  }
  return labels;
}

}  // namespace

void check_inputs(const Graph& graph) {
  std::set<std::string> flags;
  const Node* first = nullptr;
  for (const NodeId id : graph.inputs) {
    const Node& input = graph.nodes[id];
    check_interface("input", input.name, input.type);
    if (is_static(input.type)) continue;
    if (!input.type.has_rank() || !std::ranges::all_of(input.type.extents(), [](const Extent& extent) {
          return extent.is_static() || (extent.as_symbol() && extent.as_symbol()->is_input());
        })) {
      throw Error(
          "C output needs static shapes, but the input '{}' is {}: give its extents sizes in the model, or "
          "with --shape INPUT=SIZE,SIZE",
          input.name, input.type.text());
    }
    if (first == nullptr) first = &input;
    for (const Extent& extent : input.type.extents()) {
      if (const Symbol* symbol = extent.as_symbol()) {
        flags.insert(fmt::format("--dim {}=SIZE", symbol->name()));
      }
    }
  }
  if (first != nullptr) {
    throw Error("C output needs static shapes, but the input '{}' is {}: add {}", first->name,
                first->type.text(), fmt::join(flags, " "));
  }
}

NodeId origin_of(const Node& operation) {
  return dynamic_cast<const LoweredFrom&>(*operation.origin).node;
}

Prepared prepare(const Context& context, const Graph& nested, const Hooks& hooks) {
  check_inputs(nested);
  Prepared lowered{.given = with_bodies_spliced(context, nested)};
  lowered.labels = take_labels(context, lowered.given);
  const Graph& graph = lowered.given;
  const auto has_kernel = [&](const Graph& partial, NodeId id) {
    const Node& node = partial.nodes[id];
    const auto has_static_type = [&](NodeId operand) { return is_static(partial.nodes[operand].type); };
    if (!has_static_type(id) || !std::ranges::all_of(node.operands, has_static_type)) return false;
    const std::optional<KernelCall> declaration = select_kernel(context, partial, id);
    if (!declaration || is_control(*declaration) || declaration->hook == kLabelsHook) return false;
    const Answer answer = ask(hooks.find(*declaration), *declaration, partial, id, nullptr);
    if (answer.declined) {
      lowered.declined.try_emplace(origin_of(node),
                                   fmt::format("{}: {}", declaration->hook, *answer.declined));
    }
    return !answer.declined;
  };
  lowered.graph = lower(context, graph, has_kernel);

  for (NodeId id = 0; id < lowered.graph.nodes.size(); ++id) {
    const Node& node = lowered.graph.nodes[id];
    if (node.is(Builtin::kExtents)) {
      throw Error("C output needs static shapes, but {} depends on values at run time",
                  node.attribute(0).text());
    }
    check_joined_types(lowered.graph, id);
    if (marker_of(node) || !node.op->is_operation()) continue;
    const Node& origin = graph.nodes[origin_of(node)];
    if (node.type.is_tensor()) {
      if (!is_static(node.type) || (node.is(Builtin::kCompute) && node.attribute(0).is_none())) {
        refuse_shape(graph, origin_of(node));
      }
      check_elements(lowered.graph, node, origin);
    }
    if (node.is(Builtin::kCompute) || has_kernel(lowered.graph, id)) continue;
    const auto declined = lowered.declined.find(origin_of(node));
    throw Error("cannot write C for {}: no 'legalize' or 'kernel' declaration fits {}{}", mention(origin),
                node.op == origin.op ? "it" : fmt::format("'{}', which it needs", node.op->name),
                declined == lowered.declined.end() ? "" : fmt::format(" (declined by {})", declined->second));
  }
  for (const Graph::Output& output : lowered.graph.outputs) {
    check_interface("output", output.name, lowered.graph.nodes[output.node].type);
  }
  lowered.graph = with_packed_as_bytes(context, std::move(lowered.graph));
  return lowered;
}

}  // namespace rewrite::c

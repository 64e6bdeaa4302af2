#include "tools/api/tailoring.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <numeric>
#include <set>

#include "engine/saturate/workspace.hpp"
#include "engine/semantics/literal.hpp"
#include "engine/semantics/rulebook.hpp"
#include "engine/support/limits.hpp"
#include "engine/support/printable.hpp"

namespace rewrite {
namespace {

std::vector<std::string> items_of(const std::string& text) {
  if (text.empty()) return {};
  std::vector<std::string> items = absl::StrSplit(text, ',');
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

// It means what the same name would in the model's file.
Extent extent_named(const Context& context, const Graph& graph, const std::string& name,
                    std::span<const Extent> siblings) {
  const bool same_names = context.option("onnx.same_names").is_true();
  const int64_t least = context.option("onnx.nonempty").is_true() ? 1 : 0;
  if (same_names && least == 1) return Extent::named(name);
  uint32_t instance = 0;
  const auto count_namesakes = [&](std::span<const Extent> extents) {
    for (const Extent& extent : extents) {
      const Symbol* symbol = extent.as_symbol();
      if (symbol && symbol->name() == name) instance = std::max(instance, symbol->instance() + 1);
    }
  };
  count_namesakes(siblings);
  for (const NodeId input : graph.inputs) count_namesakes(graph.nodes[input].type.extents());
  return Extent(Symbol(Symbol::Kind::kLabelled, name, same_names ? 0 : instance, least));
}

void set_shape(const Context& context, Graph& graph, const std::string& name, const std::string& text) {
  Type& type = graph.nodes[input_named(graph, name)].type;
  if (!type.is_tensor()) throw Error("the input '{}' is no tensor, so it has no shape", printable_name(name));
  type = Type::tensor(type.element());
  std::vector<Extent> extents;
  Shape numbers;
  for (const std::string& item : items_of(text)) {
    if (item == "?" || item == "-1") {
      extents.emplace_back();
    } else if (int64_t number = 0; absl::SimpleAtoi(item, &number) && number >= 0) {
      extents.emplace_back(numbers.emplace_back(number));
    } else if (absl::ascii_isalpha(item[0]) || item[0] == '_') {
      extents.push_back(extent_named(context, graph, item, extents));
    } else {
      throw Error("in the shape of '{}', '{}' is neither a size nor a name: write it as 1,3,height,224",
                  printable_name(name), printable_name(item));
    }
  }
  if (extents.size() > kHighestRank || !element_count(numbers)) {
    throw Error("the shape of '{}' is too large", printable_name(name));
  }
  type = Type::tensor(type.element(), std::move(extents));
}

// None if the text is no value of the type.
Value number_of(const std::string& text, Element element) {
  if (bool truth = false; element == Element::kBool) {
    return absl::SimpleAtob(text, &truth) ? Value::boolean(truth) : Value();
  }
  if (double real = 0; is_float(element)) return absl::SimpleAtod(text, &real) ? Value::real(real) : Value();
  int64_t integer = 0;
  return absl::SimpleAtoi(text, &integer) ? Value::integer(integer) : Value();
}

Tensor tensor_for(const Node& input, const std::string& text) {
  const Type& type = input.type;
  const auto refusal = [&](std::string_view reason) {
    return Error("cannot fix the input '{}', of type {}, to '{}': {}", printable_name(input.name),
                 type.text(), printable_name(text), reason);
  };
  if (!is_computable(type.element())) throw refusal("it is no tensor of numbers");
  std::vector<Value> numbers;
  for (const std::string& item : items_of(text)) {
    if (numbers.emplace_back(number_of(item, type.element())).is_none()) {
      throw refusal(fmt::format("'{}' is no {}", printable_name(item), name_of(type.element())));
    }
  }
  if (!type.count() && type.extents().size() != 1) throw refusal("give it a static shape with --shape");
  if (type.count() > kMostComputedElements) throw refusal("it is too large");
  if (numbers.size() != 1 && type.count() && type.count() != std::ssize(numbers)) {
    throw refusal(fmt::format("give one value for all elements, or {}", *type.count()));
  }
  const Shape shape = type.count() ? type.shape() : Shape{std::ssize(numbers)};
  const std::optional<Tensor> tensor =
      make_tensor(type.element(), shape, numbers.size() == 1 ? numbers[0] : Value::list(numbers));
  if (!tensor) throw refusal("that is out of range");
  return *tensor;
}

void fix_input(const Context& context, Graph& graph, const std::string& name, const std::string& text) {
  const NodeId id = input_named(graph, name);
  const Tensor tensor = tensor_for(graph.nodes[id], text);
  graph.nodes[id] = Node::of(context.literal(tensor), {}, tensor.type());
  graph.nodes[id].name = name;
  std::erase(graph.inputs, id);
}

NodeId value_named(const Graph& graph, const std::string& name) {
  const auto output = std::ranges::find(graph.outputs, name, &Graph::Output::name);
  if (output != graph.outputs.end()) return output->node;
  const auto found = std::ranges::find(graph.nodes, name, &Node::name);
  if (name.empty() || found == graph.nodes.end() || found->results > 1) {
    throw Error("no value is named '{}': name a node's output, not the node, and none inside a subgraph",
                printable_name(name));
  }
  return static_cast<NodeId>(found - graph.nodes.begin());
}

// An input's extent is a number, a name, or unknown.
Type as_input(const Type& type) {
  if (!type.has_rank()) return type;
  std::vector<Extent> extents;
  for (const Extent& extent : type.extents()) {
    const Symbol* symbol = extent.as_symbol();
    const bool is_named = symbol && symbol->is_input() && !symbol->name().empty();
    extents.push_back(extent.is_static() || is_named ? extent : Extent());
  }
  return Type::tensor(type.element(), std::move(extents));
}

void cut_at_inputs(const Context& context, Graph& graph, std::span<const std::string> names) {
  std::vector<NodeId> inputs;
  for (const std::string& name : names) inputs.push_back(value_named(graph, name));
  const Graph whole = graph;
  const Workspace typed(context, whole, Draft::Leniency::kTotal);
  for (size_t index = 0; index < inputs.size(); ++index) {
    Node& node = graph.nodes[inputs[index]];
    if (node.is(Builtin::kInput)) continue;
    node = {.op = &context.builtin(Builtin::kInput),
            .type = as_input(typed.facts(typed.node_of(inputs[index])).type),
            .name = names[index]};
    if (node.type.element() == Element::kUnknown) {
      throw Error("'{}' cannot be an input, as it is not known to be a tensor of some type",
                  printable_name(node.name));
    }
  }
  std::erase_if(graph.inputs, [&](NodeId input) { return std::ranges::count(inputs, input) > 0; });
  graph.inputs.insert(graph.inputs.begin(), inputs.begin(), inputs.end());
}

// Inputs that were not asked for stay only if an output needs them.
void cut(const Context& context, Graph& graph, const Tailoring& tailoring) {
  for (const auto* names : {&tailoring.inputs, &tailoring.outputs}) {
    std::set<std::string_view> seen;
    for (const std::string& name : *names) {
      if (!seen.insert(name).second) throw Error("'{}' is listed twice", printable_name(name));
    }
  }
  std::vector<Graph::Output> outputs;
  for (const std::string& name : tailoring.outputs) outputs.push_back({value_named(graph, name), name});
  if (!tailoring.inputs.empty()) cut_at_inputs(context, graph, tailoring.inputs);
  if (!outputs.empty()) graph.outputs = std::move(outputs);

  graph = without_unused(std::move(graph));
  std::vector<bool> is_read(graph.nodes.size());
  for (const Graph::Output& output : graph.outputs) is_read[output.node] = true;
  for (const Node& node : graph.nodes) {
    for (const NodeId operand : node.operands) is_read[operand] = true;
  }
  std::erase_if(graph.inputs, [&](NodeId input) {
    return !is_read[input] && std::ranges::count(tailoring.inputs, graph.nodes[input].name) == 0;
  });
  graph = without_unused(std::move(graph));
}

// The axes of a tensor with its channels first, in the order that puts them last.
std::vector<size_t> channels_last(const std::string& name, const Type& type) {
  if (!type.count() || type.extents().size() < 3) {
    throw Error("to have its channels last, '{}' needs a static shape of at least three axes, but it is {}",
                printable_name(name), type.text());
  }
  std::vector<size_t> axes(type.extents().size());
  std::iota(axes.begin(), axes.end(), 0);
  std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  return axes;
}

Node permuted(const Context& context, NodeId operand, std::span<const size_t> axes) {
  std::vector<Value> items;
  for (const size_t axis : axes) items.push_back(Value::integer(static_cast<int64_t>(axis)));
  // The standard op comes before any of a user's that has its name.
  return {.op = &*std::ranges::find(context.rulebook().ops, "permute_dims", &Op::name),
          .attributes = Value::list({Value::list(std::move(items))}),
          .operands = {operand}};
}

// The new input comes first in the graph, and its transpose takes the place of the old one.
void take_channels_last(const Context& context, Graph& graph, const std::string& name) {
  const NodeId old = input_named(graph, name);
  Node input = graph.nodes[old];
  const std::vector<size_t> axes = channels_last(name, input.type);
  std::vector<Extent> extents;
  std::vector<size_t> inverse(axes.size());
  for (const size_t axis : axes) {
    inverse[axis] = extents.size();
    extents.push_back(input.type.extents()[axis]);
  }
  input.type = Type::tensor(input.type.element(), std::move(extents));
  for (Node& node : graph.nodes) {
    for (NodeId& operand : node.operands) ++operand;
  }
  for (Graph::Output& output : graph.outputs) ++output.node;
  for (NodeId& id : graph.inputs) id = id == old ? 0 : id + 1;
  graph.nodes[old] = permuted(context, 0, inverse);
  graph.nodes.insert(graph.nodes.begin(), std::move(input));
}

void give_channels_last(const Context& context, Graph& graph, Graph::Output& output) {
  const Graph whole = graph;
  const Workspace typed(context, whole, Draft::Leniency::kTotal);
  const std::vector<size_t> axes = channels_last(output.name, typed.facts(typed.node_of(output.node)).type);
  if (graph.nodes[output.node].name == output.name) graph.nodes[output.node].name.clear();
  output.node = graph.add(permuted(context, output.node, axes));
  graph.nodes[output.node].name = output.name;
}

void put_channels_last(const Context& context, Graph& graph) {
  const Value& option = context.option("onnx.channels_last");
  if (option.is_none()) return;
  // A name such as 495 is read as a number.
  const std::vector<std::string> names =
      items_of(option.is(Value::Kind::kString) ? std::string(option.string()) : option.text());
  for (const std::string& name : std::set(names.begin(), names.end())) {
    const auto output = std::ranges::find(graph.outputs, name, &Graph::Output::name);
    if (std::ranges::any_of(graph.inputs, [&](NodeId input) { return graph.nodes[input].name == name; })) {
      take_channels_last(context, graph, name);
      if (output != graph.outputs.end()) output->node = 0;
    } else if (output != graph.outputs.end()) {
      give_channels_last(context, graph, *output);
    } else {
      throw Error("onnx.channels_last names '{}', which is neither an input nor an output",
                  printable_name(name));
    }
  }
}

}  // namespace

void tailor(const Context& context, Graph& graph, const Tailoring& tailoring) {
  // The model's own inputs are settled first, so that the values at a cut get their shapes from them.
  const auto is_new = [&, own = graph.inputs](const std::string& name) {
    return std::ranges::count(tailoring.inputs, name) > 0 &&
           std::ranges::none_of(own, [&](NodeId input) { return graph.nodes[input].name == name; });
  };
  std::vector<std::pair<std::string, std::string>> later;
  for (const auto& [name, text] : tailoring.shapes) {
    if (is_new(name)) {
      later.emplace_back(name, text);
    } else {
      set_shape(context, graph, name, text);
    }
  }
  if (!tailoring.sizes.empty()) fix_extents(graph, with_derived_sizes(graph, tailoring.sizes));
  for (const auto& [name, text] : tailoring.values) fix_input(context, graph, name, text);
  if (!tailoring.inputs.empty() || !tailoring.outputs.empty()) cut(context, graph, tailoring);
  for (const auto& [name, text] : later) set_shape(context, graph, name, text);
  for (const std::string& name : tailoring.inputs) {
    if (graph.nodes[input_named(graph, name)].type.has_rank()) continue;
    throw Error("the shape of the new input '{}' is not known: give it with --shape", printable_name(name));
  }
  put_channels_last(context, graph);
}

}  // namespace rewrite

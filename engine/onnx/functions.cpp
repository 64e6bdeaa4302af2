#include "engine/onnx/functions.hpp"

#include "engine/ir/walk.hpp"
#include "engine/onnx/glue.hpp"
#include "engine/onnx/ops.hpp"
#include "engine/semantics/lowering.hpp"

namespace rewrite::onnx_io {
namespace {

using Embed = bool (*)(const Tensor&);

// A legalization may need the values of some operands. The fewer a function holds, the more calls share it,
// so these are tried in turn: shapes and axes; scales and the like too; every literal.
constexpr std::array<Embed, 3> kEmbeddings = {
    [](const Tensor& tensor) {
      return tensor.element() == Element::kI64 && tensor.count() <= static_cast<int64_t>(kHighestRank);
    },
    [](const Tensor& tensor) {
      return tensor.count() <= (is_float(tensor.element()) ? 1 : static_cast<int64_t>(kHighestRank));
    },
    [](const Tensor&) { return true; },
};

bool is_embedded(const Node& operand, Embed embed) {
  return operand.is(Builtin::kAbsent) || (operand.is(Builtin::kConstant) && embed(operand.literal()));
}

// The node alone, in the form that `legalization_of` gives.
Graph isolate(const Context& context, const Graph& graph, NodeId id, Embed embed) {
  Graph alone;
  Node node = graph.nodes[id];
  for (NodeId& operand : node.operands) {
    const Node& outer = graph.nodes[operand];
    if (is_embedded(outer, embed)) {
      operand = alone.add(outer);
    } else {
      operand = alone.add({.op = &context.builtin(Builtin::kInput), .type = outer.type});
      alone.inputs.push_back(operand);
    }
  }
  const NodeId whole = alone.add(node);
  for (uint32_t index = 0; index < node.results; ++index) {
    alone.outputs.push_back(
        {node.results == 1 ? whole : alone.add(Node::of(context.projection(index), {whole}))});
  }
  return alone;
}

}  // namespace

Functions::Functions(const Context& context, const Graph& graph, Document& document, Export exported,
                     WriteBody write_body)
    : context_(context), document_(document), exported_(exported), write_body_(std::move(write_body)) {
  if (!document.model().functions().empty()) drop_uncalled(graph);
  for (const onnx::FunctionProto& function : document.model().functions()) {
    names_.emplace(function.domain(), function.name());
  }
}

bool Functions::keeps_function(const Node& call) const {
  const BoundCall& read = *BoundCall::of(call);
  const bool has_other_opset = std::ranges::any_of(read.function->opset_import(), [&](const auto& import) {
    return import.domain().empty() && import.version() != document_.opset();
  });
  // In the oldest opsets, a function could not hold every constant that simplifying it may make.
  const bool is_too_old = document_.opset() < kFirstWithEveryConstant;
  return !has_other_opset && (is_too_old || read.is_as_read(BoundCall::body_of(call)));
}

void Functions::find_kept_calls(const Graph& graph, std::vector<FunctionKey>& keys) const {
  for_each_node(graph, [&](const Node& node) {
    if (const BoundCall* call = BoundCall::of(node)) {
      if (keeps_function(node)) keys.push_back(key_of(call->message()));
    } else if (const auto* origin = origin_as<onnx::NodeProto>(node.origin)) {
      keys.push_back(key_of(origin->message));
    }
  });
}

void Functions::drop_uncalled(const Graph& graph) {
  Repeated<onnx::FunctionProto>& functions = *document_.model().mutable_functions();
  std::map<FunctionKey, const onnx::FunctionProto*> uncalled;
  for (const onnx::FunctionProto& function : functions) uncalled[key_of(function)] = &function;
  std::vector<FunctionKey> called;
  find_kept_calls(graph, called);
  const auto note = [&](const onnx::NodeProto& node) { called.push_back(key_of(node)); };
  while (!called.empty()) {
    const auto entry = uncalled.extract(called.back());
    called.pop_back();
    if (!entry) continue;
    for_each_node(entry.mapped()->node(), note);
    for (const onnx::AttributeProto& fallback : entry.mapped()->attribute_proto()) {
      for_each_node(fallback.g().node(), note);
    }
  }
  const auto is_uncalled = [&](const onnx::FunctionProto& function) {
    return uncalled.contains(key_of(function));
  };
  functions.erase(std::remove_if(functions.begin(), functions.end(), is_uncalled), functions.end());
}

const onnx::FunctionProto& Functions::callee(const Node& node) {
  const onnx::FunctionProto& original = *BoundCall::of(node)->function;
  if (keeps_function(node)) return original;
  onnx::FunctionProto function = original;
  function.clear_input();
  function.clear_output();
  function.clear_node();
  function.clear_value_info();
  function.clear_opset_import();
  write_body_(BoundCall::body_of(node), function);
  return share(*node.op, std::move(function), original.name());
}

const onnx::FunctionProto& Functions::share(const Op& op, onnx::FunctionProto function,
                                            const std::string& name) {
  const onnx::FunctionProto*& shared = by_bytes_[std::pair(&op, function.SerializeAsString())];
  if (!shared) shared = &add(std::move(function), name);
  return *shared;
}

const onnx::FunctionProto& Functions::add(onnx::FunctionProto function, std::string_view name) {
  int& count = counts_[std::pair(function.domain(), std::string(name))];
  do {
    function.set_name(++count == 1 ? std::string(name) : fmt::format("{}__{}", name, count));
  } while (!names_.emplace(function.domain(), function.name()).second);
  document_.import_domains(function);
  return *document_.model().add_functions() = std::move(function);
}

const onnx::FunctionProto& Functions::define(const Op& op, Graph body) {
  // Nothing of one call may set its function apart from an equal one.
  for (Node& node : body.nodes) {
    node.name.clear();
    node.origin = nullptr;
  }
  for (Graph::Output& output : body.outputs) output.name.clear();
  onnx::FunctionProto function;
  function.set_domain(domain_of(op));
  write_body_(body, function);
  return share(op, std::move(function), std::string(op_type_of(op)));
}

Functions::Variant Functions::make_variant(const Graph& graph, NodeId node, Embed embed) {
  Variant variant;
  // An op whose legalization is an index expression may have an export rule of its own.
  for (const bool legalize : {true, false}) {
    try {
      const std::optional<Graph> meaning =
          legalize ? legalization_of(context_, graph, node, embed) : isolate(context_, graph, node, embed);
      if (!meaning) continue;
      return {&define(*graph.nodes[node].op, exported_(context_, *meaning))};
    } catch (const Error& error) {
      if (variant.problem.empty()) variant.problem = error.what();
    }
  }
  return variant;
}

Functions::Call Functions::call(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  std::string problem;
  for (const Embed embed : kEmbeddings) {
    std::vector<NodeId> arguments;
    std::vector<Value> form = {Value::of(*node.op), node.attributes, Value::integer(node.results)};
    for (const NodeId operand : node.operands) {
      const Node& value = graph.nodes[operand];
      if (!is_embedded(value, embed)) arguments.push_back(operand);
      form.push_back(is_embedded(value, embed) ? value.attributes : Value::of(value.type));
    }
    Value key = Value::list(std::move(form));
    if (!variants_.contains(key)) variants_.emplace(key, make_variant(graph, id, embed));
    const Variant& variant = variants_.at(key);
    if (variant.function) return {variant.function, std::move(arguments)};
    problem = variant.problem;
  }
  throw Error("cannot write {} in ONNX: it needs an export rule, or a legalization in ops that have one\n{}",
              node.op->name, problem);
}

}  // namespace rewrite::onnx_io

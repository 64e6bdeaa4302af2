#include "engine/onnx/callees.hpp"

#include "engine/ir/walk.hpp"
#include "engine/onnx/ops.hpp"
#include "engine/onnx/reader.hpp"

namespace rewrite::onnx_io {
namespace {

using Attribute = onnx::AttributeProto;

const Attribute* attribute_named(const Repeated<Attribute>& attributes, const std::string& name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

// Gives the nodes the call's attributes where they refer to them.
void bind_attributes(Repeated<onnx::NodeProto>& nodes, const onnx::FunctionProto& function,
                     const onnx::NodeProto& call) {
  for (onnx::NodeProto& node : nodes) {
    Repeated<Attribute> bound;
    for (Attribute& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) bind_attributes(*attribute.mutable_g()->mutable_node(), function, call);
      const std::string& wanted = attribute.ref_attr_name();
      if (wanted.empty()) {
        *bound.Add() = attribute;
      } else if (const Attribute* given = attribute_named(call.attribute(), wanted)) {
        (*bound.Add() = *given).set_name(attribute.name());
      } else if (const Attribute* fallback = attribute_named(function.attribute_proto(), wanted)) {
        (*bound.Add() = *fallback).set_name(attribute.name());
      }
    }
    node.mutable_attribute()->Swap(&bound);
  }
}

// Whether the function's nodes would mean the same in the model's graph, where a new domain gets version 1.
bool imports_alike(const onnx::FunctionProto& function, const onnx::ModelProto& model) {
  return std::ranges::all_of(function.opset_import(), [&](const onnx::OperatorSetIdProto& import) {
    const auto own =
        std::ranges::find(model.opset_import(), import.domain(), &onnx::OperatorSetIdProto::domain);
    return import.version() == (own == model.opset_import().end() ? 1 : own->version());
  });
}

std::map<std::string, size_t> census_of(const Graph& graph) {
  std::map<std::string, size_t> census;
  for_each_node(graph, [&](const Node& node) {
    if (node.is(Builtin::kNo)) ++census[node.op->name];
  });
  return census;
}

}  // namespace

FunctionKey key_of(const onnx::FunctionProto& function) {
  return {function.domain(), function.name(), function.overload()};
}

FunctionKey key_of(const onnx::NodeProto& call) {
  return {call.domain(), call.op_type(), call.overload()};
}

BoundCall::BoundCall(const Node& call, const onnx::FunctionProto& called, const Graph& body)
    : origin(call.origin), function(&called), census(census_of(body)) {}

const BoundCall* BoundCall::of(const Node& node) {
  return node.attributes.items().empty() ? nullptr : node.attribute(0).payload<BoundCall>();
}

const Graph& BoundCall::body_of(const Node& node) {
  return node.attribute(1).payload<Body>()->graph;
}

bool BoundCall::is_as_read(const Graph& body) const {
  return census_of(body) == census;
}

Callees::Callees(const Context& context, const onnx::ModelProto& model) : context_(context), model_(model) {
  for (const onnx::FunctionProto& function : model.functions()) functions_[key_of(function)] = &function;
}

const Callees::Callee* Callees::find(const Node& node) {
  const auto* call = origin_as<onnx::NodeProto>(node.origin);
  if (!call || call->source->has_disputed_imports()) return nullptr;
  const auto function = functions_.find(key_of(call->message));
  if (function == functions_.end()) return nullptr;
  onnx::NodeProto attributes;
  for (const Attribute& attribute : call->message.attribute()) {
    // The data of these has been moved out of the call's message.
    if (attribute.has_t() || holds_graphs(attribute)) return nullptr;
    *attributes.add_attribute() = attribute;
  }
  const auto [entry, is_new] = read_.try_emplace({function->first, attributes.SerializeAsString()});
  std::optional<Callee>& callee = entry->second;
  if (is_new) callee = read(*function->second, call->message);
  const bool fits = callee && node.operands.size() <= callee->graph.inputs.size() &&
                    node.results <= callee->graph.outputs.size();
  return fits ? &*callee : nullptr;
}

// The function is read as the graph of a model of its own.
std::optional<Callees::Callee> Callees::read(const onnx::FunctionProto& function,
                                             const onnx::NodeProto& call) const {
  if (!imports_alike(function, model_)) return std::nullopt;
  onnx::ModelProto alone;
  alone.set_ir_version(model_.ir_version());
  *alone.mutable_opset_import() = model_.opset_import();
  onnx::GraphProto& graph = *alone.mutable_graph();
  *graph.mutable_node() = function.node();
  for (const std::string& name : function.input()) graph.add_input()->set_name(name);
  for (const std::string& name : function.output()) graph.add_output()->set_name(name);
  bind_attributes(*graph.mutable_node(), function, call);
  // The names of the functions that it calls are enough for the reader to tell calls from other nodes.
  for_each_node(graph.node(), [&](const onnx::NodeProto& node) {
    if (!functions_.contains(key_of(node))) return;
    onnx::FunctionProto& declared = *alone.add_functions();
    declared.set_domain(node.domain());
    declared.set_name(node.op_type());
  });
  try {
    const auto source =
        std::make_shared<const Source>(MappedFile::holding(alone.SerializeAsString()), "", function.name());
    return Callee{&function, read_graph(context_, source)};
  } catch (const Error&) {
    return std::nullopt;  // A function that cannot be read is one more op with no meaning.
  }
}

}  // namespace rewrite::onnx_io

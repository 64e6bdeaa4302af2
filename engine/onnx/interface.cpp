#include "engine/onnx/interface.hpp"

namespace rewrite::onnx_io {
namespace {

const onnx::GraphProto& original_contents(const Graph& graph) {
  const auto* origin = origin_as<onnx::GraphProto>(graph.origin);
  return origin ? origin->source->contents(origin->message) : onnx::GraphProto::default_instance();
}

}  // namespace

NamedExtents fixed_extents(const Graph& main) {
  const Declarations inputs = by_name(original_contents(main).input());
  NamedExtents fixed;
  for (const NodeId input : main.inputs) {
    const auto found = inputs.find(main.nodes[input].name);
    if (found == inputs.end()) continue;
    const auto& dimensions = found->second->type().tensor_type().shape().dim();
    const std::span<const Extent> extents = main.nodes[input].type.extents();
    for (int axis = 0; axis < std::min<int>(dimensions.size(), extents.size()); ++axis) {
      const std::string& name = dimensions[axis].dim_param();
      if (!name.empty() && extents[axis].is_static()) fixed.emplace(name, extents[axis]);
    }
  }
  return fixed;
}

void declare_values(onnx::GraphProto& message, const Graph& graph, const Naming& naming, size_t captures,
                    const NamedExtents& fixed) {
  const onnx::GraphProto& original = original_contents(graph);
  const auto declare = [&](onnx::ValueInfoProto& value, const Declarations& before,
                           const std::string& old_name, const std::string& name, const Type& type) {
    const auto found = before.find(old_name);
    if (found != before.end()) value = *found->second;
    value.set_name(name);
    if (!fixed.empty()) substitute_extents(value, fixed);
    if (found == before.end() || !fixed.empty()) refine_type(value, type);
  };

  const Declarations inputs = by_name(original.input());
  for (const NodeId id : std::span(graph.inputs).first(graph.inputs.size() - captures)) {
    declare(*message.add_input(), inputs, graph.nodes[id].name, naming.value(id), graph.nodes[id].type);
  }
  const Declarations outputs = by_name(original.output());
  absl::flat_hash_set<std::string_view> declared;
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    const auto& [id, old_name] = graph.outputs[index];
    declare(*message.add_output(), outputs, old_name, naming.output(index), graph.nodes[id].type);
    // With no node to make it, ONNX infers nothing.
    onnx::ValueInfoProto& output = *message.mutable_output(static_cast<int>(index));
    const Node& node = graph.nodes[id];
    if (!output.has_type() && (node.is(Builtin::kInput) || node.is(Builtin::kConstant))) {
      refine_type(output, node.type);
    }
    declared.insert(naming.output(index));
  }

  const Declarations others = by_name(original.value_info());
  if (others.empty()) return;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.is(Builtin::kInput) || node.is(Builtin::kConstant) || naming.value(id) != node.name) continue;
    const auto found = others.find(node.name);
    if (found == others.end() || !join(node.type, read_type(*found->second, fixed))) continue;
    if (declared.insert(node.name).second) {
      declare(*message.add_value_info(), others, node.name, node.name, node.type);
    }
  }
}

void keep_annotations(onnx::GraphProto& message, const Graph& graph, const Naming& naming,
                      Document& document) {
  const onnx::GraphProto& original = original_contents(graph);
  if (original.quantization_annotation().empty()) return;
  const Source& source = *origin_as<onnx::GraphProto>(graph.origin)->source;
  absl::flat_hash_set<std::string_view> written;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    for (const std::string& name : naming.results(id)) written.insert(name);
  }
  for (size_t index = 0; index < graph.outputs.size(); ++index) written.insert(naming.output(index));
  absl::flat_hash_set<std::string_view> parameters;
  for (const onnx::TensorAnnotation& annotation : original.quantization_annotation()) {
    if (!written.contains(annotation.tensor_name())) continue;
    *message.add_quantization_annotation() = annotation;
    for (const auto& parameter : annotation.quant_parameter_tensor_names()) {
      parameters.insert(parameter.value());
    }
  }
  for (const onnx::TensorProto& initializer : original.initializer()) {
    const Tensor* tensor = source.tensor(initializer);
    if (tensor && parameters.contains(initializer.name()) && !written.contains(initializer.name())) {
      document.add_initializer(message, *tensor, initializer);
    }
  }
}

}  // namespace rewrite::onnx_io

#include "engine/onnx/text_form.hpp"

#include <fmt/format.h>

#include <set>

#include "engine/ir/walk.hpp"
#include "engine/onnx/ops.hpp"
#include "engine/semantics/lowering.hpp"
#include "engine/semantics/rulebook.hpp"

namespace rewrite::onnx_io {
namespace {

constexpr const char* kOpset = "onnx.opset";
constexpr const char* kOutputRanks = "onnx.output_ranks";

bool is_standard(const Op& op) {
  return op.external && op.name.starts_with("onnx.") && domain_of(op).empty();
}

void refuse_loss(const Node& node) {
  if (node.is(Builtin::kInput) && node.origin) {
    throw Error(
        "a .ir file cannot hold the default value of the input {}: --set onnx.constant_inputs=true makes it "
        "a constant",
        quote(node.name));
  }
  const auto* origin = origin_as<onnx::NodeProto>(node.origin);
  if (!origin) return;
  if (origin->source->defines(origin->message)) {
    throw Error("a .ir file cannot hold the function {}: --inline-functions inlines it",
                quote(origin->message.op_type()));
  }
  if (origin->source->has_disputed_imports()) {
    throw Error("a .ir file cannot hold two versions of one operator set, which the model imports");
  }
}

}  // namespace

OptionValues options_to_keep(const Context& context, const Graph& graph) {
  bool has_standard_ops = false;
  std::set<std::string, std::less<>> domains;
  for_each_node(graph, [&](const Node& node) {
    refuse_loss(node);
    if (is_standard(*node.op)) {
      has_standard_ops = true;
    } else if (node.op->external) {
      domains.insert(domain_of(*node.op));
    }
  });
  OptionValues options;
  if (has_standard_ops) options.emplace_back(kOpset, context.option(kOpset));
  const auto* origin = origin_as<onnx::GraphProto>(graph.origin);
  if (!origin) return options;
  const onnx::GraphProto& original = origin->source->contents(origin->message);
  std::vector<Value> ranks;
  bool is_needed = false;
  for (int index = 0; index < std::min<int>(original.output_size(), graph.outputs.size()); ++index) {
    const onnx::TypeProto::Tensor& declared = original.output(index).type().tensor_type();
    ranks.push_back(declared.has_shape() ? Value::integer(declared.shape().dim_size()) : Value());
    is_needed |= declared.has_shape() && !graph.nodes[graph.outputs[index].node].type.has_rank();
  }
  if (is_needed) options.emplace_back(kOutputRanks, Value::list(std::move(ranks)));
  std::vector<std::string> versions;
  for (const onnx::OperatorSetIdProto& import : origin->source->model().opset_import()) {
    if (import.version() == 1 || !domains.contains(import.domain())) continue;
    versions.push_back(fmt::format("{}={}", import.domain(), import.version()));
  }
  if (!versions.empty()) {
    options.emplace_back("onnx.domains", Value::string(fmt::to_string(fmt::join(versions, ","))));
  }
  return options;
}

void declare_output_ranks(const Context& context, onnx::GraphProto& main) {
  const std::span<const Value> ranks = context.option(kOutputRanks).items();
  for (int index = 0; index < std::min<int>(main.output_size(), ranks.size()); ++index) {
    onnx::TypeProto& type = *main.mutable_output(index)->mutable_type();
    if (!ranks[index].is(Value::Kind::kInteger) || !type.has_tensor_type() ||
        type.tensor_type().has_shape()) {
      continue;
    }
    onnx::TensorShapeProto& shape = *type.mutable_tensor_type()->mutable_shape();
    while (shape.dim_size() < std::min<int64_t>(ranks[index].integer(), kHighestRank)) shape.add_dim();
  }
}

std::optional<Context> context_of_text(const Context& wanted, const OptionValues& set_in_file) {
  std::optional<Value> opset;
  for (const auto& [name, value] : set_in_file) {
    if (name == kOpset) opset = value;
  }
  if (!opset || *opset == wanted.option(kOpset)) return std::nullopt;
  OptionValues values;
  for (const auto& option : wanted.rulebook().options) {
    values.emplace_back(option.name, wanted.option(option.name));
  }
  values.emplace_back(kOpset, *opset);
  return Context(wanted.rulebook(), wanted.evaluator(), values);
}

Graph free_of_opset(const Context& written, const Graph& graph) {
  Graph lowered = lower(written, graph,
                        [](const Graph& so_far, NodeId id) { return !is_standard(*so_far.nodes[id].op); });
  for_each_node(lowered, [&](const Node& node) {
    if (!is_standard(*node.op)) return;
    throw Error("the graph is of opset {}, and its {} cannot be converted to another: leave {} unset",
                written.option(kOpset).integer(), quote(node.op->name), kOpset);
  });
  return lowered;
}

}  // namespace rewrite::onnx_io

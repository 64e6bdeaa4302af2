#include "engine/onnx/source.hpp"

#include <algorithm>
#include <climits>
#include <set>

#include "engine/support/dependency_order.hpp"
#include "engine/support/error.hpp"

namespace rewrite::onnx_io {
namespace {

constexpr std::string_view kLongDefaultDomain = "ai.onnx";

void shorten_default_domain(Repeated<onnx::OperatorSetIdProto>& imports) {
  std::set<std::string> seen;
  for (onnx::OperatorSetIdProto& import : imports) {
    if (import.domain() == kLongDefaultDomain) import.set_domain("");
  }
  const auto is_repeated = [&](const auto& import) { return !seen.insert(import.domain()).second; };
  imports.erase(std::remove_if(imports.begin(), imports.end(), is_repeated), imports.end());
}

// The field is newer than the oldest library that we build with.
template <typename Message>
std::string overload_of(const Message& message, [[maybe_unused]] int field) {
  if constexpr (requires { message.overload(); }) {
    return message.overload();
  } else {
    for (int index = 0; index < message.unknown_fields().field_count(); ++index) {
      const google::protobuf::UnknownField& unknown = message.unknown_fields().field(index);
      if (unknown.number() == field && unknown.type() == unknown.TYPE_LENGTH_DELIMITED) {
        return unknown.length_delimited();
      }
    }
    return {};
  }
}

void refuse_recursion(const Repeated<onnx::FunctionProto>& functions) {
  constexpr int kFunctionOverload = 13;
  constexpr int kNodeOverload = 8;
  using Key = std::tuple<std::string_view, std::string_view, std::string>;
  std::map<Key, int> places;
  for (int place = 0; const onnx::FunctionProto& function : functions) {
    places.emplace(Key(function.domain(), function.name(), overload_of(function, kFunctionOverload)),
                   place++);
  }
  dependency_order(functions.size(), [&](size_t caller, Need need) {
    for_each_node(functions[static_cast<int>(caller)].node(), [&](const onnx::NodeProto& node) {
      const auto callee = places.find(Key(node.domain(), node.op_type(), overload_of(node, kNodeOverload)));
      if (callee == places.end() || need(callee->second)) return;
      throw Error("the function {} is recursive", quote(node.op_type()));
    });
  });
}

}  // namespace

Source::Source(std::filesystem::path path)
    : path_(std::move(path)),
      arena_(arena_options()),
      model_(create<onnx::ModelProto>(arena_)),
      external_files_(path_) {
  const MappedFile file = map_file(path_);
  refuse_lfs_pointer(file.text(), path_);
  try {
    parse(file.text());
    shorten_default_domain(*model_->mutable_opset_import());
    for (onnx::FunctionProto& function : *model_->mutable_functions()) {
      functions_.emplace(function.domain(), function.name());
      shorten_default_domain(*function.mutable_opset_import());
      for (onnx::NodeProto& node : *function.mutable_node()) adopt(node, Depth::kWhole);
    }
    refuse_recursion(model_->functions());
    adopt(*model_->mutable_graph(), Depth::kHollow);
  } catch (const Error& error) {
    throw Error("{}: {}", path_.string(), error.what());
  }
}

void Source::parse(std::string_view bytes) {
  if (bytes.empty()) throw Error("the file is empty");
  if (bytes.size() > INT_MAX) throw Error("an ONNX file cannot be over 2 GB: its weights must be external");
  if (!model_->ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || !model_->has_graph()) {
    throw Error("this is not an ONNX model, or it is cut short, damaged or nested too deeply");
  }
  if (model_->opset_import().empty()) {
    throw Error("the model imports no operator set: it is cut short, or older than IR version 3");
  }
  for (const onnx::OperatorSetIdProto& import : model_->opset_import()) {
    const bool is_default = import.domain().empty() || import.domain() == kLongDefaultDomain;
    if (is_default && import.version() < 1) throw Error("there is no opset {}", import.version());
  }
  if (!model_->training_info().empty()) {
    throw Error("the model holds a training algorithm, which rewriting would break: export it for inference");
  }
}

std::optional<int64_t> Source::opset() const {
  for (const onnx::OperatorSetIdProto& import : model_->opset_import()) {
    if (import.domain().empty()) return import.version();
  }
  return std::nullopt;
}

const Tensor* Source::tensor(const onnx::TensorProto& message) const {
  const auto found = tensors_.find(&message);
  return found == tensors_.end() ? nullptr : &found->second;
}

void Source::adopt(onnx::GraphProto& graph, Depth depth) {
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) adopt(tensor, depth);
  for (onnx::SparseTensorProto& tensor : *graph.mutable_sparse_initializer()) adopt(tensor);
  for (onnx::NodeProto& node : *graph.mutable_node()) adopt(node, depth);
  if (depth == Depth::kWhole) return;
  auto* contents = create<onnx::GraphProto>(arena_);
  contents->mutable_node()->Swap(graph.mutable_node());
  contents->mutable_initializer()->Swap(graph.mutable_initializer());
  contents->mutable_sparse_initializer()->Swap(graph.mutable_sparse_initializer());
  contents->mutable_input()->Swap(graph.mutable_input());
  contents->mutable_output()->Swap(graph.mutable_output());
  contents->mutable_value_info()->Swap(graph.mutable_value_info());
  contents->mutable_quantization_annotation()->Swap(graph.mutable_quantization_annotation());
  contents_[&graph] = contents;
}

void Source::adopt(onnx::NodeProto& node, Depth depth) {
  if (node.domain() == kLongDefaultDomain) node.clear_domain();
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.has_t()) adopt(*attribute.mutable_t(), depth, &node);
    if (attribute.has_g()) adopt(*attribute.mutable_g(), depth);
    if (attribute.has_sparse_tensor()) adopt(*attribute.mutable_sparse_tensor());
    for (onnx::TensorProto& tensor : *attribute.mutable_tensors()) adopt(tensor, Depth::kWhole, &node);
    for (onnx::GraphProto& graph : *attribute.mutable_graphs()) adopt(graph, depth);
    for (onnx::SparseTensorProto& tensor : *attribute.mutable_sparse_tensors()) adopt(tensor);
  }
}

void Source::adopt(onnx::TensorProto& tensor, Depth depth, const onnx::NodeProto* holder) {
  try {
    if (depth == Depth::kWhole) return internalize(tensor, external_files_);
    if (std::optional<Tensor> taken = take_tensor(tensor, external_files_)) {
      tensors_.emplace(&tensor, std::move(*taken));
    }
  } catch (const Error& error) {
    throw Error("the tensor {}: {}", holder ? "of " + mention(*holder) : quote(tensor.name()), error.what());
  }
}

void Source::adopt(onnx::SparseTensorProto& tensor) {
  if (tensor.has_values()) adopt(*tensor.mutable_values(), Depth::kWhole);
  if (tensor.has_indices()) adopt(*tensor.mutable_indices(), Depth::kWhole);
}

}  // namespace rewrite::onnx_io

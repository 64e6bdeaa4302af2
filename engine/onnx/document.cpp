#include "engine/onnx/document.hpp"

#include <google/protobuf/io/coded_stream.h>

#include <climits>
#include <set>

#include "engine/support/error.hpp"
#include "engine/support/interrupts.hpp"

namespace rewrite::onnx_io {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kFirstWithFreeInitializers = 4;  // Before this IR version, each had to be an input too.
constexpr int64_t kFirstWithFunctions = 8;

// The IR version that was released with an opset.
int64_t version_for(int64_t opset) {
  constexpr std::array kFirstOpsets = {19, 21, 23, 24, 25};
  return kFirstWithFunctions + std::ranges::count_if(kFirstOpsets, [&](int first) { return first <= opset; });
}

// What comes before the bytes of a string or a message on the wire.
std::string field_prefix(uint32_t field, uint64_t size) {
  using google::protobuf::io::CodedOutputStream;
  constexpr uint32_t kLengthDelimited = 2;
  std::array<uint8_t, 16> bytes;
  uint8_t* const tag_end = CodedOutputStream::WriteTagToArray(field << 3 | kLengthDelimited, bytes.data());
  return {bytes.data(), CodedOutputStream::WriteVarint64ToArray(size, tag_end)};
}

std::set<std::string> domains_of(const Repeated<onnx::NodeProto>& nodes) {
  std::set<std::string> domains;
  for_each_node(nodes, [&](const onnx::NodeProto& node) { domains.insert(node.domain()); });
  return domains;
}

}  // namespace

Document::Document(const Source* source, int64_t opset)
    : source_(source), opset_(opset), arena_(arena_options()), model_(create<onnx::ModelProto>(arena_)) {
  if (source) {
    *model_ = source->model();
    for (onnx::OperatorSetIdProto& import : *model_->mutable_opset_import()) {
      imports_[import.domain()] = &import;
    }
  } else {
    model_->set_ir_version(version_for(opset));
    model_->set_producer_name("rewrite-run");
    import_domain("");
  }
}

onnx::TensorProto& Document::add_initializer(onnx::GraphProto& graph, const Tensor& tensor,
                                             const onnx::TensorProto& start) {
  raise_version(kFirstWithFreeInitializers);
  const bool is_weight =
      tensor.bytes().size() >= kSmallestWeight && !has_typed_data(start) && graph.GetArena() == &arena_;
  onnx::TensorProto& message = is_weight ? *create<onnx::TensorProto>(arena_) : *graph.add_initializer();
  message = start;
  set_header(message, tensor);
  if (is_weight) {
    weights_.push_back({&graph, &message, tensor});
  } else if (!has_typed_data(message)) {
    set_data(message, tensor);
  }
  return message;
}

void Document::raise_version(int64_t version) {
  model_->set_ir_version(std::max(model_->ir_version(), version));
}

const onnx::OperatorSetIdProto& Document::import_domain(const std::string& domain) {
  onnx::OperatorSetIdProto*& import = imports_[domain];
  if (!import) {
    import = model_->add_opset_import();
    import->set_domain(domain);
    import->set_version(domain.empty() ? opset_ : 1);
  }
  return *import;
}

void Document::import_domains(onnx::FunctionProto& function) {
  raise_version(kFirstWithFunctions);
  for (const std::string& domain : domains_of(function.node())) {
    *function.add_opset_import() = import_domain(domain);
  }
}

// Never a file that the input needs: it must stay whole until the new model has its name, and perhaps after.
fs::path Document::data_path(const fs::path& path) const {
  fs::path data = path.string() + ".data";
  std::error_code missing;
  for (int number = 2;
       source_ && (source_->external_files().holds(data) || fs::equivalent(source_->path(), data, missing));
       ++number) {
    data = fmt::format("{}.{}.data", path.string(), number);
  }
  return data;
}

void Document::write_data(OutputFile& file, const std::string& location) {
  // Runtimes map a weight that starts on a page, which is not worth the padding for a small one.
  constexpr size_t kPage = 4096;
  constexpr size_t kCacheLine = 64;
  constexpr size_t kSmallestMapped = size_t{1} << 20;
  constexpr size_t kPiece = size_t{16} << 20;
  for (const Weight& weight : weights_) {
    const std::string_view bytes = raw_bytes(weight.tensor);
    const size_t alignment = bytes.size() >= kSmallestMapped ? kPage : kCacheLine;
    file.write(std::string(-file.size() % alignment, '\0'));
    const auto note = [&](const char* key, const std::string& value) {
      onnx::StringStringEntryProto& entry = *weight.message->add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    note("location", location);
    note("offset", fmt::format("{}", file.size()));
    note("length", fmt::format("{}", bytes.size()));
    weight.message->set_data_location(onnx::TensorProto::EXTERNAL);
    weight.graph->mutable_initializer()->AddAllocated(weight.message);
    for (size_t done = 0; done < bytes.size(); done += kPiece) {
      file.write(bytes.substr(done, kPiece));
      if (source_) source_->external_files().page_out(bytes.substr(done, kPiece));
    }
  }
  weights_.clear();
}

// Fields may come in any order, so the graph can be the model's last, and the weights the graph's.
void Document::write_model(OutputFile& file) {
  std::vector<std::pair<std::string, std::string_view>> streamed;
  size_t streamed_size = 0;
  for (const Weight& weight : weights_) {
    if (weight.graph != &model_->graph()) {
      set_data(*weight.message, weight.tensor);
      weight.graph->mutable_initializer()->AddAllocated(weight.message);
      continue;
    }
    const std::string_view data = raw_bytes(weight.tensor);
    std::string head = weight.message->SerializeAsString();
    head += field_prefix(onnx::TensorProto::kRawDataFieldNumber, data.size());
    head.insert(0, field_prefix(onnx::GraphProto::kInitializerFieldNumber, head.size() + data.size()));
    streamed_size += head.size() + data.size();
    streamed.emplace_back(std::move(head), data);
  }
  const std::string graph = model_->unsafe_arena_release_graph()->SerializeAsString();
  file.write(model_->SerializeAsString());
  file.write(field_prefix(onnx::ModelProto::kGraphFieldNumber, graph.size() + streamed_size));
  file.write(graph);
  for (const auto& [head, data] : streamed) {
    file.write(head);
    file.write(data);
  }
}

void Document::save(const fs::path& path) {
  for (const std::string& domain : domains_of(model_->graph().node())) import_domain(domain);

  // Each weight needs room for its location, or for the prefixes of its fields.
  const size_t overhead = 128 + path.filename().string().size();
  size_t size_without_data = model_->ByteSizeLong();
  size_t data_size = 0;
  for (const Weight& weight : weights_) {
    size_without_data += weight.message->ByteSizeLong() + overhead;
    data_size += weight.tensor.bytes().size();
  }
  if (size_without_data > INT_MAX) {
    throw Error("cannot write '{}': it is over 2 GB even without its weights", path.string());
  }

  OutputFile file(path);
  std::optional<OutputFile> data;
  const bool was_external = source_ && !source_->external_files().empty();
  if (!weights_.empty() && (was_external || size_without_data + data_size > INT_MAX)) {
    const fs::path beside = data_path(path);
    write_data(data.emplace(beside), beside.filename().string());
  }
  write_model(file);
  // An earlier model of this name would not fit the new data.
  const HeldInterrupts held;
  file.close();
  if (data) data->commit();
  file.commit();
}

}  // namespace rewrite::onnx_io

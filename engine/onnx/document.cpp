#include "engine/onnx/document.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <climits>
#include <set>

#include "engine/support/activity.hpp"
#include "engine/support/error.hpp"
#include "engine/support/interrupts.hpp"

namespace rewrite::onnx_io {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kFirstWithFreeInitializers = 4;  // Before this IR version, each had to be an input too.
constexpr int64_t kFirstWithFunctions = 8;

// The IR version that was released with an opset.
int64_t version_for(int64_t opset) {
  constexpr std::array kFirstOpsets = {10, 11, 12, 15, 19, 21, 23, 24, 25};
  return kFirstWithFreeInitializers +
         std::ranges::count_if(kFirstOpsets, [&](int first) { return first <= opset; });
}

std::set<std::string> domains_of(const Repeated<onnx::NodeProto>& nodes) {
  std::set<std::string> domains;
  for_each_node(nodes, [&](const onnx::NodeProto& node) { domains.insert(node.domain()); });
  return domains;
}

// Writes a few megabytes at a time. Of the files that large pieces lie in, only so much is in memory at once.
// Gives their size.
size_t stream(std::span<const std::string_view> pieces, std::span<const MappedFile> mapped, bool is_only_copy,
              OutputFile& file) {
  constexpr size_t kBatch = size_t{8} << 20;
  constexpr size_t kWorthPaging = size_t{256} << 10;
  size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  if (!is_only_copy) file.reserve(size);

  std::vector<std::string_view> batch;
  const auto page = [&](auto direction) {
    for (const std::string_view piece : batch) {
      if (piece.size() < kWorthPaging) continue;
      for (const MappedFile& each : mapped) (each.*direction)(piece);
    }
  };
  Activity writing("blocks", (size + kBatch - 1) / kBatch);
  size_t done = 0;
  for (std::string_view piece : pieces) {
    while (!piece.empty()) {
      const size_t count = batch.emplace_back(piece.substr(0, kBatch - done % kBatch)).size();
      piece.remove_prefix(count);
      done += count;
      if (done % kBatch != 0 && done != size) continue;
      page(&MappedFile::page_in);
      file.write(batch);
      page(&MappedFile::page_out);
      batch.clear();
      writing.advance();
    }
  }
  return size;
}

}  // namespace

Document::Document(const Source* source, const Context& context)
    : source_(source),
      opset_(context.option("onnx.opset").integer()),
      arena_(arena_options()),
      model_(create<onnx::ModelProto>(arena_)) {
  if (source) {
    *model_ = source->model();
    for (onnx::OperatorSetIdProto& import : *model_->mutable_opset_import()) {
      imports_[std::string(domain_of(import))] = &import;
    }
    if (source->opset().value_or(opset_) != opset_) change_opset(*source->opset());
  } else {
    model_->set_ir_version(std::max(kFirstWithFunctions, version_for(opset_)));
    model_->set_producer_name("rewrite-run");
    import_domain("");
    import_versions(context.option("onnx.domains").string());
  }
}

// A runtime that needs an older opset knows no newer IR version either.
void Document::change_opset(int64_t old) {
  import_domain("").set_version(opset_);
  const int64_t released = version_for(opset_);
  model_->set_ir_version(opset_ < old ? std::min(model_->ir_version(), released)
                                      : std::max(model_->ir_version(), released));
}

void Document::import_versions(std::string_view list) {
  for (const auto& item : absl::StrSplit(std::string(list), ',', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(item, absl::MaxSplits('=', 1));
    int64_t version = 0;
    if (parts.first.empty() || !absl::SimpleAtoi(parts.second, &version)) {
      throw Error("the option onnx.domains lists DOMAIN=VERSION, not {}", quote(std::string(item)));
    }
    import_domain(parts.first).set_version(version);
  }
}

onnx::TensorProto& Document::add_initializer(onnx::GraphProto& graph, const Tensor& tensor,
                                             const onnx::TensorProto& start) {
  raise_version(kFirstWithFreeInitializers);
  const bool is_weight =
      tensor.bytes().size() >= kSmallestWeight && !has_typed_data(start) && graph.GetArena() == &arena_;
  onnx::TensorProto& message = *graph.add_initializer() = start;
  set_header(message, tensor);
  if (is_weight) {
    weights_.push_back({&message, tensor});
  } else if (!has_typed_data(message)) {
    set_data(message, tensor);
  }
  return message;
}

void Document::raise_version(int64_t version) {
  model_->set_ir_version(std::max(model_->ir_version(), version));
}

onnx::OperatorSetIdProto& Document::import_domain(const std::string& domain) {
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

// Gives the contents of the file that they go to.
std::vector<std::string_view> Document::move_weights_out(const std::string& location) {
  // Runtimes map a weight that starts on a page, which is not worth the padding for a small one.
  constexpr size_t kPage = 4096;
  constexpr size_t kCacheLine = 64;
  constexpr size_t kSmallestMapped = size_t{1} << 20;
  static constexpr std::array<char, kPage> kZeros = {};
  std::vector<std::string_view> pieces;
  size_t size = 0;
  for (const Weight& weight : weights_) {
    const std::string_view bytes = raw_bytes(weight.tensor);
    const size_t alignment = bytes.size() >= kSmallestMapped ? kPage : kCacheLine;
    size += pieces.emplace_back(kZeros.data(), -size % alignment).size();
    const auto note = [&](const char* key, const std::string& value) {
      onnx::StringStringEntryProto& entry = *weight.message->add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    note("location", location);
    note("offset", fmt::format("{}", size));
    note("length", fmt::format("{}", bytes.size()));
    weight.message->set_data_location(onnx::TensorProto::EXTERNAL);
    size += pieces.emplace_back(bytes).size();
  }
  return pieces;
}

// Gives a bound on the model's size without the data of its weights.
size_t Document::finish(size_t location_size) {
  for (const std::string& domain : domains_of(model_->graph().node())) import_domain(domain);
  // Each weight needs room for its location, or for the prefixes of its field and of those around it.
  constexpr size_t kRoom = 256;
  return model_->ByteSizeLong() + weights_.size() * (kRoom + location_size);
}

size_t Document::size_of_weights() const {
  size_t size = 0;
  for (const Weight& weight : weights_) size += weight.tensor.bytes().size();
  return size;
}

Rope Document::serialize() {
  Weights inside(weights_.size());
  for (const Weight& weight : weights_) {
    if (weight.message->external_data().empty()) inside.emplace(weight.message, raw_bytes(weight.tensor));
  }
  return serialize_model(*model_, inside);
}

std::string Document::bytes() {
  if (finish(0) + size_of_weights() > INT_MAX) {
    throw Error("the model is over 2 GB, so it can only be written to a file, with its weights beside it");
  }
  const Rope rope = serialize();
  std::string bytes;
  bytes.reserve(rope.size());
  for (const std::string_view piece : rope.pieces()) bytes += piece;
  return bytes;
}

size_t Document::save(const fs::path& path) {
  const size_t size_without_weights = finish(path.filename().string().size());
  if (size_without_weights > INT_MAX) {
    throw Error("cannot write '{}': it is over 2 GB even without its weights", path.string());
  }

  const std::vector<MappedFile> mapped = source_ ? source_->files() : std::vector<MappedFile>();
  std::error_code missing;
  const bool replaces_source = source_ && fs::equivalent(source_->path(), path, missing);
  OutputFile file(path);
  std::optional<OutputFile> data;
  size_t size = 0;
  const bool was_external = source_ && !source_->external_files().by_location().empty();
  if (!weights_.empty() && (was_external || size_without_weights + size_of_weights() > INT_MAX)) {
    const fs::path beside = data_path(path);
    size +=
        stream(move_weights_out(beside.filename().string()), mapped, replaces_source, data.emplace(beside));
  }
  size += stream(serialize().pieces(), mapped, replaces_source, file);
  // An earlier model of this name would not fit the new data.
  const HeldInterrupts held;
  file.close();
  if (data) data->commit();
  file.commit();
  return size;
}

}  // namespace rewrite::onnx_io

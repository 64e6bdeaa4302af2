// Between ONNX's nodes and the rulebook's ops: their names, and whether a node fits its op's declaration.
#pragma once

#include "engine/ir/graph.hpp"
#include "engine/onnx/source.hpp"
#include "engine/semantics/context.hpp"

namespace rewrite::onnx_io {

// An op is named DOMAIN.OP_TYPE, with `onnx` for the default domain.
std::string op_name(const onnx::NodeProto& node);
std::string domain_of(const Op& op);
std::string_view op_type_of(const Op& op);

class LibraryOps {
 public:
  LibraryOps(const Context& context, const Source& source) : context_(context), source_(source) {}

  // The node's `external` op, with its attributes in the op's order. `values` are in the node's order.
  // Nothing if the rulebook has no such op, or the node's operands or attributes do not fit it.
  std::optional<Head> head_for(const onnx::NodeProto& message, std::span<const Value> values,
                               bool has_captures);

 private:
  const Op* find(const onnx::NodeProto& message);

  const Context& context_;
  const Source& source_;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, const Op*>
      found_;  // By domain and type.
};

}  // namespace rewrite::onnx_io

// Types to and from ValueInfoProto.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "engine/ir/type.hpp"
#include "engine/onnx/messages.hpp"

namespace rewrite::onnx_io {

// What each dim_param of the main graph's inputs stands for. Exporters use other names too loosely to trust.
using NamedExtents = absl::flat_hash_map<std::string_view, Extent>;

using Declarations = absl::flat_hash_map<std::string_view, const onnx::ValueInfoProto*>;

Declarations by_name(const Repeated<onnx::ValueInfoProto>& values);
NamedExtents named_extents(const Repeated<onnx::ValueInfoProto>& inputs);

Type read_type(const onnx::ValueInfoProto& value, const NamedExtents& named);

// What is sure of a body's input, which any of its outputs of that element type may be fed back to.
Type type_in_any_turn(const Type& declared, const Repeated<onnx::ValueInfoProto>& outputs);

// Adds what `type` knows to the declaration, and changes no number there.
void refine_type(onnx::ValueInfoProto& value, const Type& type);

// Replaces each dim_param that stands for a number.
void substitute_extents(onnx::ValueInfoProto& value, const NamedExtents& named);

}  // namespace rewrite::onnx_io

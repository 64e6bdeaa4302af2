// Attribute values to and from AttributeProto. Graphs are left to the caller, who knows their scope.
#pragma once

#include "engine/onnx/source.hpp"

namespace rewrite::onnx_io {

// What no Value can hold, such as a type or a sparse tensor, becomes an Origin of the whole attribute.
Value read_attribute(const std::shared_ptr<const Source>& source, const onnx::AttributeProto& attribute);

// The value in the terms of the op's default: ONNX has no truths or element types, and only 32-bit floats.
// Nothing if the op cannot hold it.
std::optional<Value> conform(const Value& value, const Value& default_value);

// Fills in all but the name. `original` is the attribute that the node was read with, if any.
void write_attribute(onnx::AttributeProto& attribute, const Value& value, const Value& default_value,
                     const onnx::AttributeProto* original);

}  // namespace rewrite::onnx_io

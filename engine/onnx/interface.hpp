// What an ONNX graph declares of its values: inputs, outputs, value_info and quantization annotations.
#pragma once

#include "engine/onnx/document.hpp"
#include "engine/onnx/names.hpp"
#include "engine/onnx/types.hpp"

namespace rewrite::onnx_io {

// The named extents of the main graph's inputs that have been given a size since it was read.
NamedExtents fixed_extents(const Graph& main);

// Keeps what the file declared of each value that survives. `captures` of the last inputs are not declared.
void declare_values(onnx::GraphProto& message, const Graph& graph, const Naming& naming, size_t captures,
                    const NamedExtents& fixed);

// Keeps the annotations of surviving tensors, and the initializers that only they refer to.
void keep_annotations(onnx::GraphProto& message, const Graph& graph, const Naming& naming,
                      Document& document);

}  // namespace rewrite::onnx_io

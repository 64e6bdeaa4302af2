// The only nodes that the writer makes up: a function has no initializers, and a value has only one name.
#pragma once

#include "engine/ir/tensor.hpp"
#include "engine/onnx/messages.hpp"

namespace rewrite::onnx_io {

void add_constant(Repeated<onnx::NodeProto>& nodes, const Tensor& tensor, const std::string& name,
                  int64_t opset);
void add_copy(Repeated<onnx::NodeProto>& nodes, const std::string& from, const std::string& to);

}  // namespace rewrite::onnx_io

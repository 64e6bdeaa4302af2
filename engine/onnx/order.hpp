// Which values the nodes of an ONNX graph read, and an order in which each comes after those.
#pragma once

#include "engine/onnx/source.hpp"

namespace rewrite::onnx_io {

// The names that the node's graph attributes read from outside themselves, in order of first use.
std::vector<std::string_view> captured_names(const Source& source, const onnx::NodeProto& node);

// The places of the nodes, in the file's order if that is valid. Throws on a cycle.
std::vector<size_t> topological_order(const Source& source, const Repeated<onnx::NodeProto>& nodes);

}  // namespace rewrite::onnx_io

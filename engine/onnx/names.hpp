// The names of one graph's values in an ONNX file, where no name may hide one of an enclosing graph.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "engine/ir/graph.hpp"

namespace rewrite::onnx_io {

class Scope {
 public:
  // `outer` takes no more names once it has an inner scope.
  explicit Scope(const Scope* outer = nullptr) : outer_(outer), counter_(outer ? outer->counter_ : 0) {}

  bool claim(const std::string& name);  // False if it is empty or taken.
  std::string fresh(std::string_view stem);

 private:
  const Scope* outer_;
  size_t counter_;
  absl::flat_hash_set<std::string> taken_;
};

// Where a graph is written, which decides what may be an output as it is.
enum class Place : uint8_t { kMain, kBody, kFunction };

class Naming {
 public:
  // `captured` names the graph's last inputs, in the scope of `outer`.
  Naming(const Graph& graph, Place place, const Naming* outer, std::span<const std::string> captured);

  const std::string& value(NodeId node) const { return values_[node]; }  // Empty for an omitted operand.
  // One for each result of the operation, and empty where the file left one out.
  std::span<const std::string> results(NodeId node) const;
  // If this is not the name of the output's node, the value has to be copied.
  const std::string& output(size_t index) const { return outputs_[index]; }

 private:
  // The place for a node's name, which equal projections share.
  std::string& slot(NodeId node);
  void name_inputs(std::span<const std::string> captured);
  void claim_outputs();
  void name_values();
  void name_outputs(size_t captures);

  const Graph& graph_;
  Place place_;
  Scope scope_;
  std::vector<std::string> values_;
  absl::flat_hash_map<NodeId, std::vector<std::string>> tuples_;
  std::vector<std::string> outputs_;
};

}  // namespace rewrite::onnx_io

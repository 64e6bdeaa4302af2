// A generated model before it is text: its memory, and the functions that its entry point calls.
#pragma once

#include "engine/semantics/kernel_call.hpp"
#include "kernels/c/buffers.hpp"
#include "kernels/c/emit.hpp"

namespace rewrite::c {

struct Statement;

// The C function of one step.
struct Routine {
  struct Parameter {
    std::string type;
    std::string name;
    BufferId buffer;
  };

  std::vector<Parameter> parameters;
  std::string body;
  bool can_fail = false;  // Then it returns 0 or 1.
  Step step;
  std::shared_ptr<const Statement> statement;  // Of control flow, which has no function.
};

struct Module {
  // A node that is stored within the result of a later one.
  struct Part {
    NodeId whole = 0;
    Slot slot;
  };

  BufferId add(const Buffer& buffer) {
    buffers.push_back(buffer);
    return static_cast<BufferId>(buffers.size() - 1);
  }
  BufferId add(const Tensor& literal) {
    return add({Buffer::Kind::kWeights, std::ssize(literal.bytes()), weights.add(literal.bytes())});
  }
  // The buffers of a node's results. A literal's is made when it is first asked for.
  const std::vector<BufferId>& buffers_of(const Graph& graph, NodeId node);
  std::vector<BufferId> make_buffers(const Node& node, NodeId id);
  void require(const std::filesystem::path& file, Span declaration, bool include);  // As Call::require.

  std::string name;
  std::vector<Buffer> buffers;
  std::vector<NodeId> sources;              // For each node, the one whose bytes it is a view of.
  std::vector<std::vector<BufferId>> held;  // For each source.
  absl::flat_hash_map<NodeId, Part> parts;
  Weights weights;
  std::vector<Routine> routines;                   // In the order in which they run.
  std::vector<BufferId> outputs;                   // Where each output is once they have.
  std::map<size_t, Value> labels;                  // Of the outputs that have a list of them.
  std::map<std::filesystem::path, Span> required;  // With the declaration that asked first.
  std::vector<std::string> headers;
};

std::span<const Type> result_types(const Node& node);

// What a hook made of a node.
struct Answer {
  Routine routine;
  std::optional<NodeId> alias;
  std::optional<std::string> declined;
  std::vector<std::pair<NodeId, Slot>> slots;  // As given to Call::holds.
  bool takes_pitch = false;
  int64_t pitch = 0;  // This and the next are as in Step.
  int64_t tolerance = 0;
};

// Without a model, this only finds out whether the hook declines.
Answer ask(const Hook& hook, const KernelCall& declaration, const Graph& graph, NodeId node, Module* model);

}  // namespace rewrite::c

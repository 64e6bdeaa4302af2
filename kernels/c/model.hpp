// A generated model before it is text: its memory, and the functions that its entry point calls.
#pragma once

#include "kernels/c/buffers.hpp"
#include "kernels/c/emit.hpp"

namespace rewrite::c {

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
};

struct Model {
  BufferId add(const Buffer& buffer) {
    buffers.push_back(buffer);
    return static_cast<BufferId>(buffers.size() - 1);
  }
  BufferId add(const Tensor& literal) {
    return add({Buffer::Kind::kWeights, std::ssize(literal.bytes()), weights.add(literal.bytes())});
  }
  // The buffers of a node's results. A literal's is made when it is first asked for.
  const std::vector<BufferId>& buffers_of(const Graph& graph, NodeId node);

  std::string name;
  std::vector<Buffer> buffers;
  std::vector<NodeId> sources;              // For each node, the one whose bytes it is a view of.
  std::vector<std::vector<BufferId>> held;  // For each source.
  Weights weights;
  std::vector<Routine> routines;                   // In the order in which they run.
  std::vector<BufferId> outputs;                   // Where each output is once they have.
  std::map<std::filesystem::path, Span> required;  // With the declaration that asked first.
  std::vector<std::string> headers;
};

// What a hook made of a node.
struct Answer {
  Routine routine;
  std::optional<NodeId> alias;
  std::optional<std::string> declined;
};

// Without a model, this only finds out whether the hook declines.
Answer ask(const Hook& hook, const KernelCall& declaration, const Graph& graph, NodeId node, Model* model);

// The header, and the source that holds the steps and the entry point.
File header_file(const Model& model, const Emitted& emitted);
File source_file(const Model& model, const Emitted& emitted);

// Up to `text_limit` bytes are written as C, and more as a binary file that the assembler includes.
std::vector<File> weight_files(const std::string& name, std::string bytes, int64_t text_limit);

}  // namespace rewrite::c

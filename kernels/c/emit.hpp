// The C back end: a graph with static shapes becomes a folder of C11 with one entry point.
#pragma once

#include "engine/semantics/fidelity.hpp"
#include "kernels/c/hook.hpp"

namespace rewrite::c {

struct Options {
  std::string name = "model";            // Of the files, and the prefix of every public name.
  std::filesystem::path kernel_folder;   // Holds the sources that hooks require: `kernels/` in a checkout.
  Fidelity fidelity = Fidelity::kExact;  // Any other lets loops round otherwise than the evaluator does.
};

// One call that the entry point makes. If the code is built with -DMODEL_TRACE=probe, then
//   void probe(int step, const void* result, size_t bytes);
// is called with step -1 and no data at the start, and after each step for each of its results.
struct Step {
  std::vector<std::string> ops;  // What it computes, by the names that ops had before they were lowered.
  std::string hook;              // Empty for portable C.
  std::string declined;          // Why a hook left this to portable C, if one did.
  // Nodes of Emitted::graph: those that it computes, in order, and those of them that it stores.
  std::vector<NodeId> nodes;
  std::vector<NodeId> results;
  int64_t pitch = 0;      // If the result lies in a concatenation, with others' bytes between its rows.
  int64_t tolerance = 0;  // How far an integer result may be from the meaning, if its hook says.
};

struct File {
  std::string name;
  std::string bytes;
  bool is_copy = false;  // Of a file that a hook required.
};

struct Emitted {
  std::string name;
  std::vector<File> files;
  Graph graph;  // Prepared. A node in no step is an input, a literal or another name for an operand.
  std::vector<Step> steps;
  Graph given;                             // Before it was lowered, with its bodies spliced in.
  std::map<NodeId, std::string> declined;  // As Step::declined, by node of `given`.
  int64_t arena_bytes = 0;
  int64_t constant_bytes = 0;
};

// Throws an Error if an extent is not static or an op has neither a kernel nor a legalization.
Emitted emit(const Context& context, const Graph& graph, const Hooks& hooks, const Options& options);

// Makes the folder if need be. Files that an earlier run wrote there are replaced or removed, but no others.
void write_folder(const Emitted& emitted, const std::filesystem::path& folder);

}  // namespace rewrite::c

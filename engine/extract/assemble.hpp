// Turns a choice into a graph, with the input's names and origins, and groups it into partitions.
#pragma once

#include "engine/extract/choice.hpp"

namespace rewrite {

// Computes the literals that a choice needs. False if one of them turns out to have no value.
bool compute_literals(const Workspace& workspace, const Choice& choice);

struct Assembly {
  Graph graph;
  std::vector<Partition> partitions;
};

Assembly assemble(const Workspace& workspace, const Choice& choice);

}  // namespace rewrite

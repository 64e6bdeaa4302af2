// The steps that the markers of control.hpp become. They are statements of the entry point, not functions.
#pragma once

#include <functional>
#include <variant>

#include "kernels/c/control.hpp"
#include "kernels/c/module.hpp"

namespace rewrite::c {

struct Statement {
  struct Copy {
    enum class Row : uint8_t { kNeither, kOfTarget, kOfSource };  // Which has a row for each iteration.

    BufferId target;
    BufferId source;
    int64_t bytes;
    Row row = Row::kNeither;
  };

  Marker marker;
  std::vector<Copy> before;  // The line with its brace.
  std::vector<Copy> after;
  std::optional<BufferId> condition;
  // Of a loop. Its count is in a buffer, unless it is known.
  std::string counter;
  BufferId iteration = 0;
  std::variant<int64_t, BufferId> trips;
};

// A routine for each marker of the branch or loop that ends at this node. Its parameters are the buffers
// that must hold their values there.
std::vector<std::pair<NodeId, Routine>> control_routines(const Graph& graph, NodeId end, Module& model);

void write_statement(const Statement& statement, const std::function<std::string(BufferId)>& address,
                     Lines& lines);

}  // namespace rewrite::c

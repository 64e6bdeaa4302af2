// The order in which a program's expressions are computed. Each goes in the outermost loop that it can, and a
// load that may stray stays in its branch.
#pragma once

#include <absl/functional/function_ref.h>

#include "kernels/loops/program.hpp"

namespace rewrite::loops {

struct Statement {
  Id id;  // Never a variable.
  // The body of a reduction, or the two branches of a selection that needs them.
  std::vector<std::vector<Statement>> blocks;
};

using Block = std::vector<Statement>;

// Block 0 runs once, and block n at the top of the loop over axis n - 1.
std::vector<Block> schedule(const Program& program);

// What is still to do for `root` where some expressions, and all of its variables, are known.
Block schedule(const Program& program, Id root, absl::FunctionRef<bool(Id)> is_known);

}  // namespace rewrite::loops

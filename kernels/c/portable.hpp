// A loop program as the body of a C function.
#pragma once

#include <set>

#include "kernels/loops/spread.hpp"

namespace rewrite::c {

// It reads operand n as `xn`, and writes the result to `y`.
struct LoopBody {
  // A constant that was made for these loops.
  struct Table {
    std::string name;
    Tensor values;
  };

  std::string text;
  std::set<size_t> operands;  // Those that it reads.
  std::vector<Table> tables;
  std::set<std::string> headers;  // Files of kernels/c/runtime.
};

// If the program can fail, the body returns 1 where it does, and ends by returning 0.
LoopBody portable_body(loops::Program program, const loops::Setting& setting);

}  // namespace rewrite::c

// A loop program as the body of a C function.
#pragma once

#include "kernels/c/expression.hpp"

namespace rewrite::c {

// If the program can fail, the body returns 1 where it does, and ends by returning 0.
std::string portable_body(loops::Program program, std::span<const Array> operands, const Array& result);

}  // namespace rewrite::c

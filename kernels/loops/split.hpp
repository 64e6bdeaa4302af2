// Splits an axis that the program divides, so that the quotient and the remainder become axes. A grouped
// convolution then has a loop over groups, and each of its offsets is a weighted sum again.
//
//   [o < 64] x[o // 16, k] * w[o, k]      becomes      [g < 4, o < 16] x[g, k] * w[g * 16 + o, k]
#pragma once

#include "kernels/loops/program.hpp"

namespace rewrite::loops {

// The elements keep their row-major order.
Program split_divided_axes(Program program);

}  // namespace rewrite::loops

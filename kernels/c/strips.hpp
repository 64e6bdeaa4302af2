// Chooses an axis along which a program computes several elements at once. A lone sum waits for each addition
// and reloads what its neighbours also need; a strip of sums side by side does neither, and compilers can
// turn it into vectors. The order within each sum stays the same.
//
//   for (j = 0; j < N; j += 8)
//     for (k = 0; k < K; ++k)
//       for (lane = 0; lane < 8; ++lane) total[lane] += a[i][k] * b[k][j + lane];
#pragma once

#include "kernels/loops/schedule.hpp"

namespace rewrite::c {

inline constexpr int64_t kStripLanes = 8;

// Moves the best such axis innermost. False if none would gain.
bool choose_strip_axis(loops::Program& program);

// Whether this statement of the innermost loop is a reduction that needs nothing else from that loop.
bool runs_in_strips(const loops::Program& program, const loops::Statement& statement);

}  // namespace rewrite::c

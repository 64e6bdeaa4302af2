// A table of 65,536 entries as a cubic for each of a few segments, which vectors can compute.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/hvx/c/hvx_kernels16.h"

namespace rewrite::hvx {

struct SplinePlan {
  hvx_spline spline{};  // Without its pointer and its flips.
  std::vector<int16_t> coefficients;
  int misses = 0;  // Entries that come out one step off.
};

// Inputs and entries are unsigned. The kernel's arithmetic is tried on every input, and there is no plan
// unless all results are within one step.
std::optional<SplinePlan> plan_spline(std::span<const int> table);

}  // namespace rewrite::hvx

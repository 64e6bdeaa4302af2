// The geometry of a window that slides over an image, for convolutions and pools.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "kernels/hvx/scale.hpp"

namespace rewrite::hvx {

struct Axis {
  int size = 1;  // Of the input.
  int outputs = 1;
  int taps = 1;
  int stride = 1;
  int dilation = 1;
  int before = 0;  // Padding.
  int after = 0;
  int first_tap = 0;  // Its index in the weights; see `trimmed`.

  // The extent of the padded input that windows reach, and how much of that is input.
  int reach() const { return (outputs - 1) * stride + (taps - 1) * dilation + 1; }
  int used() const { return std::clamp(reach() - before, 0, size); }

  bool is_pointwise() const { return taps == 1 && stride == 1 && before == 0 && outputs == size; }

  // Without the outer taps that only ever see padding: on a 2 x 2 image, a 5 x 5 window is 3 x 3.
  Axis trimmed() const;
};

struct PoolPlan {
  std::vector<hvx_span> rows;
  std::vector<hvx_span> columns;
  std::vector<hvx_scale> scales;
};

// `scale` is the input's over the output's. Gives nothing for a dilated window, or one wholly in the padding.
std::optional<PoolPlan> plan_pool(const Axis& rows, const Axis& columns, double scale, bool counts_padding);

}  // namespace rewrite::hvx

// Quantization parameters, and the fixed-point forms that the kernels take them in.
#pragma once

#include <cstdint>

#include "kernels/hvx/c/hvx_kernels.h"

namespace rewrite::hvx {

inline constexpr int kVectorBytes = 128;

constexpr int divide_up(int n, int unit) {
  return (n + unit - 1) / unit;
}

constexpr int round_up(int n, int unit) {
  return divide_up(n, unit) * unit;
}

// Of one tensor of 8 or 16 bits.
struct Quantization {
  float scale = 1;
  int zero_point = 0;  // An unsigned code: that of an int8 tensor has 128 added.
  int flip = 0;        // 0x80 for int8, and 0x8000 for int16.

  hvx_output output(bool precise) const { return {zero_point, flip, precise}; }
};

// Whether the kernels can work with this scale: positive, and far from the ends of f32's range.
bool is_usable_scale(float scale);

// Whether requantizing by `scale` the quick way would round wrongly too often.
bool needs_precise_rounding(double scale);

hvx_scale encode_scale(double scale, bool precise);

hvx_quantize_layer plan_quantize(const Quantization& output);

}  // namespace rewrite::hvx

// Fixed-point forms of scales. The arithmetic that they serve is in c/hvx_requantize.h.
#include "kernels/hvx/scale.hpp"

#include <algorithm>
#include <cmath>

namespace rewrite::hvx {
namespace {

// A scale of p / q makes one sum in q a tie, and rounding up is wrong for half of those.
bool makes_frequent_ties(double scale) {
  for (int denominator = 2; denominator <= 2048; denominator += 2) {
    const double numerator = scale * denominator;
    if (std::abs(numerator - std::round(numerator)) < 1e-9 * numerator) return true;
  }
  return false;
}

int32_t to_multiplier(double value) {
  return static_cast<int32_t>(std::min(std::round(value), 0x1p31 - 1));
}

}  // namespace

bool is_usable_scale(float scale) {
  return scale > 0x1p-90F && scale < 0x1p90F;
}

bool needs_precise_rounding(double scale) {
  // At 2^-14 the multiplier still has 17 bits, so an output of 255 is off by at most 0.001 of a step.
  return scale < 0x1p-14 || scale >= 1 || makes_frequent_ties(scale);
}

hvx_scale encode_scale(double scale, bool precise) {
  if (!precise) return {to_multiplier(std::ldexp(scale, 31)), 0};
  scale = std::min(scale, 4096.0);  // Every sum but zero saturates from here on.
  int exponent = 0;
  std::frexp(scale, &exponent);
  const int shift = std::max(exponent + 16, 0);
  return {to_multiplier(std::ldexp(scale, 47 - shift)), shift};
}

hvx_quantize_layer plan_quantize(const Quantization& output) {
  int exponent = 0;
  const double significand = std::frexp(1.0 / output.scale, &exponent);
  return {to_multiplier(std::ldexp(significand, 31)), exponent, output.output(true)};
}

}  // namespace rewrite::hvx

// Constants for quantized sums and products. A sum has only 65,536 pairs of inputs, so each candidate is
// checked on all of them against ONNX's f32 arithmetic.
#pragma once

#include <optional>

#include "kernels/hvx/scale.hpp"

namespace rewrite::hvx {

struct Sum {
  Quantization a;
  Quantization b;
  Quantization output;
  int b_sign = 1;  // -1 for a difference.
};

template <typename Layer>
struct Checked {
  Layer layer;
  int misses = 0;  // Pairs of inputs for which the result is off by one. None is off by more.
};

// Both give nothing if their kernel would be wrong too often.
std::optional<Checked<hvx_add_layer>> plan_add(const Sum& sum);
std::optional<Checked<hvx_binary_layer>> plan_wide_add(const Sum& sum);

hvx_binary_layer plan_multiply(const Quantization& a, const Quantization& b, const Quantization& output);

}  // namespace rewrite::hvx

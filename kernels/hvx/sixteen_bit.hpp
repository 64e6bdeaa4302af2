// The constants of the kernels in c/hvx_kernels16.h. A plan is missing if 32-bit arithmetic could not keep
// every result within one step. No pointer in a plan is set.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/hvx/c/hvx_kernels16.h"
#include "kernels/hvx/convolution.hpp"

namespace rewrite::hvx {

inline constexpr int kLanes16 = kVectorBytes / 2;

// The axes of a convolution are not trimmed.
hvx_image16 plan_image16(const Convolution& convolution);

struct ProductPlan16 {
  std::vector<uint8_t> weights;
  std::vector<hvx_columns16> blocks;
};

std::optional<ProductPlan16> plan_product16(const Convolution& convolution);

struct DepthwisePlan16 {
  std::vector<int16_t> weights;
  std::vector<hvx_scales16> scales;
  int pixels = 1;
};

std::optional<DepthwisePlan16> plan_depthwise16(const Convolution& convolution);

// `b_sign` is 1 for a sum, and -1 for a difference.
std::optional<hvx_binary16_layer> plan_add16(const Quantization& a, const Quantization& b,
                                             const Quantization& y, int b_sign);
std::optional<hvx_binary16_layer> plan_multiply16(const Quantization& a, const Quantization& b,
                                                  const Quantization& y);

}  // namespace rewrite::hvx

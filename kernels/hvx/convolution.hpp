// A quantized convolution, and its weights packed for c/hvx_matmul.c or c/hvx_depthwise.c. A dense layer is
// the convolution of an image of one row with a window of one pixel.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/hvx/window.hpp"

namespace rewrite::hvx {

// What makes one output channel.
struct Filter {
  std::vector<uint8_t> codes;  // Unsigned, as [row][column][input channel of the group].
  int zero_point = 0;
  float scale = 1;
  float bias = 0;
};

struct Convolution {
  Axis rows;
  Axis columns;
  int filter_width = 1;  // Before `columns` was trimmed.
  int channels = 1;      // Of the input.
  int groups = 1;
  std::vector<Filter> filters;
  Quantization input;
  Quantization output;

  int outputs() const { return static_cast<int>(filters.size()); }
  int padded_row_bytes() const { return columns.reach() * channels; }
  bool is_depthwise() const { return groups > 1 && groups == channels && groups == outputs(); }
  bool is_pointwise() const { return groups == 1 && rows.is_pointwise() && columns.is_pointwise(); }

  // The weight of an output channel, less its zero point. `channel` counts within the group.
  int weight(int output_channel, int row, int column, int channel) const;
};

// How the sums of each output channel become codes.
struct Requantization {
  struct Channel {
    int32_t bias = 0;  // With the input's zero point taken out.
    hvx_scale scale{};
    int32_t fraction = 0;
  };
  std::vector<Channel> channels;
  hvx_output output{};
};

// Whether every scale is usable, and no sum can overflow.
bool fits_kernels(const Convolution& convolution);

Requantization plan_requantization(const Convolution& convolution);

// One call of hvx_conv, or of hvx_matmul if there are no pieces. The pointers in `layer` are not set.
struct ProductPlan {
  hvx_conv_layer layer{};
  std::vector<uint8_t> weights;
  std::vector<int32_t> channels;
  std::vector<hvx_piece> pieces;
  int first_output = 0;

  int rows() const { return layer.windows.height * layer.windows.width; }
};

// One plan for each run of groups.
std::vector<ProductPlan> plan_products(const Convolution& convolution);

// The pointers in `layer` are not set.
struct DepthwisePlan {
  hvx_depthwise_layer layer{};
  std::vector<int8_t> weights;
  std::vector<int32_t> channels;
  std::vector<int32_t> taps;
};

DepthwisePlan plan_depthwise(const Convolution& convolution);

}  // namespace rewrite::hvx

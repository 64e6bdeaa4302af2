// A quantized convolution, and its weights packed for c/hvx_product.c or c/hvx_depthwise.c. A dense layer is
// the convolution of an image of one row with a window of one pixel.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "kernels/hvx/c/hvx_convolution.h"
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

  // The codes of one tap of an output channel.
  std::span<const uint8_t> codes(int output_channel, int row, int column) const;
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

// The image, with the rows of its band as long as windows reach.
hvx_band band_of(const Convolution& convolution);

// The bytes of a band under so many rows of windows.
int band_bytes(const hvx_band& band, int height);

// In these plans, the pointers and the activation of `layer` are not set.
struct ProductPlan {
  std::vector<uint8_t> weights;
  std::vector<int32_t> channels;
  int first_column = 0;
  int columns = 0;
  std::vector<int32_t> octets;
  std::vector<int32_t> pieces;
  std::vector<uint8_t> masks;
};

struct ConvolutionPlan {
  hvx_conv_layer layer{};
  std::vector<ProductPlan> products;
  std::vector<int32_t> starts;
  std::vector<int32_t> last_starts;
  int sum_bytes = 0;  // Of scratch memory.
  int band_bytes = 0;
};

// `pitch` is the bytes from one pixel of the output to the next.
ConvolutionPlan plan_convolution(const Convolution& convolution, int pitch);

// Whether it is quicker to write the pixels of the output apart than to move them apart afterwards.
bool gains_by_pitch(const Convolution& convolution);

struct DepthwisePlan {
  hvx_depthwise_layer layer{};
  std::vector<int8_t> weights;
  std::vector<int32_t> channels;
  std::vector<int32_t> taps;                                         // For hvx_depthwise alone.
  std::variant<hvx_depthwise_taps, hvx_depthwise_3x3_layer> kernel;  // Without its copy of `layer`.
  std::array<int, 2> scratch_bytes{};  // In the order of the kernel's parameters.
};

DepthwisePlan plan_depthwise(Convolution convolution);

}  // namespace rewrite::hvx

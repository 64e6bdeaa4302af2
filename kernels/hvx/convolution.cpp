// What all convolutions share: their weights, and the bias and scale of each output channel.
#include "kernels/hvx/convolution.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace rewrite::hvx {
namespace {

// Products and bias each get half the range of a 32-bit sum.
constexpr double kHalfRange = 0x1p30;

int64_t weight_sum(const Convolution& convolution, int output_channel) {
  int64_t sum = 0;
  for (int row = 0; row < convolution.rows.taps; ++row) {
    for (int column = 0; column < convolution.columns.taps; ++column) {
      for (const int code : convolution.codes(output_channel, row, column)) {
        sum += code - convolution.filters[output_channel].zero_point;
      }
    }
  }
  return sum;
}

}  // namespace

std::span<const uint8_t> Convolution::codes(int output_channel, int row, int column) const {
  const size_t tap = (rows.first_tap + row) * filter_width + columns.first_tap + column;
  const size_t count = channels / groups;
  return std::span(filters[output_channel].codes).subspan(tap * count, count);
}

int Convolution::weight(int output_channel, int row, int column, int channel) const {
  return codes(output_channel, row, column)[channel] - filters[output_channel].zero_point;
}

bool fits_kernels(const Convolution& convolution) {
  return std::ranges::all_of(convolution.filters, [](const Filter& filter) {
    double largest_sum = 0;
    for (const int code : filter.codes) largest_sum += 255 * std::abs(code - filter.zero_point);
    return largest_sum < kHalfRange && is_usable_scale(filter.scale) && std::isfinite(filter.bias);
  });
}

Requantization plan_requantization(const Convolution& convolution) {
  Requantization plan;
  std::vector<double> scales;
  bool precise = false;
  for (int i = 0; i < convolution.outputs(); ++i) {
    const Filter& filter = convolution.filters[i];
    const double unit = static_cast<double>(convolution.input.scale) * filter.scale;
    const double scale = unit / convolution.output.scale;
    const double bias = filter.bias / unit;
    const double whole = std::abs(bias) < kHalfRange ? std::round(bias) : 0;
    const double steps_left = std::clamp((bias - whole) * scale, -4096.0, 4096.0);
    const bool is_new_scale = scales.empty() || scale != scales.back();
    precise = precise || std::abs(steps_left) > 2e-4 || (is_new_scale && needs_precise_rounding(scale));
    scales.push_back(scale);
    const int64_t zero_point_share = convolution.input.zero_point * weight_sum(convolution, i);
    plan.channels.push_back({.bias = static_cast<int32_t>(std::llround(whole) - zero_point_share),
                             .fraction = static_cast<int32_t>(std::lround(steps_left * 65536))});
  }
  for (int i = 0; i < convolution.outputs(); ++i) plan.channels[i].scale = encode_scale(scales[i], precise);
  plan.output = convolution.output.output(precise);
  return plan;
}

hvx_band band_of(const Convolution& convolution) {
  const Axis& rows = convolution.rows;
  const Axis& columns = convolution.columns;
  return {.height = rows.size,
          .x_stride = columns.size * convolution.channels,
          .bytes = columns.used() * convolution.channels,
          .top = rows.before,
          .left = columns.before * convolution.channels,
          .row_bytes = convolution.padded_row_bytes(),
          .stride = rows.stride,
          .reach = (rows.taps - 1) * rows.dilation + 1,
          .zero_point = convolution.input.zero_point,
          .flip = convolution.input.flip};
}

int band_bytes(const hvx_band& band, int height) {
  return ((height - 1) * band.stride + band.reach) * band.row_bytes;
}

}  // namespace rewrite::hvx

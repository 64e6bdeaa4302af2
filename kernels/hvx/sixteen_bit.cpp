// Choosing, for each sum, a unit that is small beside a step and yet keeps the sum within 32 bits.
#include "kernels/hvx/sixteen_bit.hpp"

#include <bit>
#include <cmath>

#include "kernels/hvx/tile.hpp"

namespace rewrite::hvx {
namespace {

constexpr int kLargestValue = 65535;
// In steps. Below the first, a 31-bit multiplier would be too coarse; above the second, the sum itself.
constexpr double kFinestUnit = 0x1p-9;
constexpr double kCoarsestUnit = 0x1p-2;
// The kernels shift a sum or a product of two tensors by this much.
constexpr int kLeastBinaryShift = 3;
constexpr int kMostBinaryShift = 14;

int32_t wrapped(double number) {
  return static_cast<int32_t>(std::llround(number));
}

struct Scaling {
  void store(hvx_scales16& scales, int lane) const {
    scales.shift[lane] = std::max(shift, -31);
    scales.bias[lane] = bias;
    scales.multiplier[lane] = multiplier;
  }

  int shift;
  int32_t bias;
  int32_t multiplier;
  double weight_magnitude;  // The sum of the absolute weights.
};

std::optional<Scaling> plan_scaling(const Convolution& convolution, const Filter& filter) {
  if (!is_usable_scale(filter.scale) || !std::isfinite(filter.bias)) return std::nullopt;
  double total = 0;
  double magnitude = 0;
  for (const int code : filter.codes) {
    total += code - filter.zero_point;
    magnitude += std::abs(code - filter.zero_point);
  }
  const int zero_point = convolution.input.zero_point;
  const double scale = static_cast<double>(convolution.input.scale) * filter.scale / convolution.output.scale;
  const double offset =
      static_cast<double>(filter.bias) / convolution.output.scale + convolution.output.zero_point;
  const double most_steps =
      scale * std::max(magnitude, 1.0) * std::max(zero_point, kLargestValue - zero_point) + std::abs(offset);
  const double least_unit = std::max(most_steps / 0x1.fp30, kFinestUnit);
  const int shift = static_cast<int>(std::floor(std::log2(scale / least_unit)));
  const double unit = std::ldexp(scale, -shift);
  if (unit > kCoarsestUnit) return std::nullopt;
  return Scaling{shift, wrapped((offset - scale * zero_point * total) / unit), wrapped(std::ldexp(unit, 31)),
                 magnitude};
}

// How many neighbouring pixels waste the fewest lanes as one run.
int pixels_in_run(const Convolution& convolution) {
  constexpr int kLongestRun = 1024;
  const int width = convolution.columns.outputs;
  const auto vectors = [&](int pixels) {
    const int length = pixels * convolution.channels;
    const int partial = length % kLanes16 == 0 ? 0 : 1;  // Storing one takes about half as long again.
    return (2 * divide_up(length, kLanes16) + partial) * round_up(divide_up(width, pixels), 4);
  };
  int best = 1;
  if (convolution.columns.stride != 1) return best;
  for (int pixels = 2; pixels <= width && pixels * convolution.channels <= kLongestRun; ++pixels) {
    if (vectors(pixels) < vectors(best)) best = pixels;
  }
  return best;
}

// The shift at which `ratio` times 2^(16 + shift) stays below 2^29.
std::optional<int> binary_shift(double ratio) {
  const int shift = std::min(12 - std::ilogb(ratio), kMostBinaryShift);
  return shift < kLeastBinaryShift ? std::nullopt : std::optional(shift);
}

}  // namespace

hvx_image16 plan_image16(const Convolution& convolution) {
  const auto plain = [](const Axis& axis) {
    return hvx_axis16{axis.size, axis.outputs, axis.taps, axis.stride, axis.dilation, axis.before};
  };
  const unsigned span = (convolution.rows.taps - 1) * convolution.rows.dilation + 1;
  return {.rows = plain(convolution.rows),
          .columns = plain(convolution.columns),
          .channel_count = convolution.channels,
          .zero_point = convolution.input.zero_point,
          .flip = convolution.input.flip,
          .band_rows = static_cast<int>(std::bit_ceil(span)),
          .band_stride = round_up(convolution.columns.reach() * convolution.channels, kLanes16) + kLanes16};
}

std::optional<ProductPlan16> plan_product16(const Convolution& convolution) {
  if (convolution.filters.front().codes.size() > kMostTileDepth) return std::nullopt;
  const int columns = convolution.outputs() / convolution.groups;
  ProductPlan16 plan;
  for (int first = 0; first < convolution.outputs(); first += columns) {
    const auto filters = std::span(convolution.filters).subspan(first, columns);
    append_tile_weights(filters, plan.weights);
    for (int column = 0; column < columns; ++column) {
      const std::optional<Scaling> scaling = plan_scaling(convolution, filters[column]);
      if (!scaling) return std::nullopt;
      const int lane = column % kBlockColumns;
      hvx_columns16& block = lane == 0 ? plan.blocks.emplace_back() : plan.blocks.back();
      block.zero_point[lane] = filters[column].zero_point;
      block.high_shift[lane] = std::max(scaling->shift + 8, -31);
      scaling->store(block.scales, lane);
    }
  }
  return plan;
}

std::optional<DepthwisePlan16> plan_depthwise16(const Convolution& convolution) {
  DepthwisePlan16 plan{.pixels = pixels_in_run(convolution)};
  const int length = plan.pixels * convolution.channels;
  const size_t blocks = divide_up(length, kLanes16);
  const size_t taps = convolution.filters.front().codes.size();
  plan.weights.resize(blocks * taps * kLanes16);
  plan.scales.resize(2 * blocks);
  for (int i = 0; i < length; ++i) {
    const Filter& filter = convolution.filters[i % convolution.channels];
    const std::optional<Scaling> scaling = plan_scaling(convolution, filter);
    if (!scaling || scaling->weight_magnitude * kLargestValue >= 0x1p31) return std::nullopt;
    const size_t block = i / kLanes16;
    const int lane = i % kLanes16;
    scaling->store(plan.scales[2 * block + lane % 2], lane / 2);
    for (size_t tap = 0; tap < taps; ++tap) {
      plan.weights[(block * taps + tap) * kLanes16 + lane] =
          static_cast<int16_t>(filter.codes[tap] - filter.zero_point);
    }
  }
  return plan;
}

std::optional<hvx_binary16_layer> plan_add16(const Quantization& a, const Quantization& b,
                                             const Quantization& y, int b_sign) {
  const double a_ratio = static_cast<double>(a.scale) / y.scale;
  const double b_ratio = static_cast<double>(b.scale) / y.scale;
  const std::optional<int> shift = binary_shift(std::max(a_ratio, b_ratio));
  if (!shift) return std::nullopt;
  const double offset = y.zero_point - a_ratio * a.zero_point - b_sign * b_ratio * b.zero_point;
  return hvx_binary16_layer{
      .a = {.flip = a.flip, .weight = wrapped(std::ldexp(a_ratio, 16 + *shift))},
      .b = {.flip = b.flip, .weight = wrapped(std::ldexp(b_sign * b_ratio, 16 + *shift))},
      .bias = wrapped(std::ldexp(offset, *shift)),
      .shift = *shift,
      .flip = y.flip};
}

std::optional<hvx_binary16_layer> plan_multiply16(const Quantization& a, const Quantization& b,
                                                  const Quantization& y) {
  const double ratio = std::ldexp(static_cast<double>(a.scale) * b.scale / y.scale, 16);
  const std::optional<int> shift = binary_shift(ratio);
  if (!shift) return std::nullopt;
  return hvx_binary16_layer{.a = {a.zero_point, a.flip, 0},
                            .b = {b.zero_point, b.flip, wrapped(std::ldexp(ratio, 16 + *shift))},
                            .bias = y.zero_point << *shift,
                            .shift = *shift,
                            .flip = y.flip};
}

}  // namespace rewrite::hvx

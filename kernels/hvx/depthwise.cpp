// Packing for the depthwise kernels, which take taps with signed 8-bit weights.
#include <algorithm>

#include "kernels/hvx/convolution.hpp"

namespace rewrite::hvx {
namespace {

struct Tap {
  int offset = 0;
  std::vector<int8_t> weights;  // One for each channel.
};

// A uint8 weight less its zero point can need nine bits. Such a tap is listed twice or, for 255, three times.
void add_tap(std::vector<Tap>& taps, int offset, std::vector<int> weights) {
  while (std::ranges::any_of(weights, [](int weight) { return weight != 0; })) {
    Tap& tap = taps.emplace_back(Tap{.offset = offset});
    for (int& weight : weights) {
      const int taken = std::clamp(weight, -128, 127);
      tap.weights.push_back(static_cast<int8_t>(taken));
      weight -= taken;
    }
  }
}

std::vector<Tap> list_taps(const Convolution& convolution) {
  std::vector<Tap> taps;
  std::vector<int> weights(convolution.channels);
  for (int row = 0; row < convolution.rows.taps; ++row) {
    for (int column = 0; column < convolution.columns.taps; ++column) {
      for (int i = 0; i < convolution.channels; ++i) weights[i] = convolution.weight(i, row, column, 0);
      const int offset = row * convolution.rows.dilation * convolution.padded_row_bytes() +
                         column * convolution.columns.dilation * convolution.channels;
      add_tap(taps, offset, weights);
    }
  }
  while (taps.size() % 4 != 1) taps.push_back({0, std::vector<int8_t>(convolution.channels)});
  return taps;
}

// Whether hvx_depthwise_3x3 can run it.
bool is_small(const Convolution& convolution) {
  const Axis& rows = convolution.rows;
  if (rows.taps != 3 || convolution.columns.taps != 3 || rows.dilation != 1 || rows.stride > 2) return false;
  return std::ranges::all_of(convolution.filters, [](const Filter& filter) {
    const auto [least, most] = std::ranges::minmax(filter.codes);
    return least - filter.zero_point >= -128 && most - filter.zero_point <= 127;
  });
}

// At stride 1, a run of several pixels fills its vectors better than one: 8 pixels of 144 channels are 9
// whole vectors. But each vector of a run needs weights of its own.
int choose_pixels(const Convolution& convolution) {
  constexpr int kMostBlocks = 9;
  const int width = convolution.columns.outputs;
  const auto blocks = [&](int pixels) { return divide_up(pixels * convolution.channels, kVectorBytes); };
  const auto vectors = [&](int pixels) { return width / pixels * blocks(pixels) + blocks(width % pixels); };
  int best = 1;
  if (convolution.columns.stride != 1) return best;
  for (int pixels = 2; pixels <= width && blocks(pixels) <= kMostBlocks; ++pixels) {
    if (vectors(pixels) < vectors(best) * (blocks(pixels) == blocks(best) ? 1 : 0.96)) best = pixels;
  }
  return best;
}

// Sets the weight that one byte of a run has at one byte of a quad.
void set_weight(DepthwisePlan& plan, int quads, int lane, int quad, int byte, int weight) {
  plan.weights.resize(size_t{4} * quads * round_up(plan.layer.run_bytes, kVectorBytes));
  const size_t vector = (static_cast<size_t>(lane / kVectorBytes) * quads + quad) * 4 + lane % 4;
  plan.weights[vector * kVectorBytes + lane % kVectorBytes / 4 * 4 + byte] = static_cast<int8_t>(weight);
}

std::vector<int32_t> pack_channels(const Requantization& requantization, int run_bytes) {
  std::vector<int32_t> words(size_t{4} * round_up(run_bytes, kVectorBytes));
  for (int lane = 0; lane < run_bytes; ++lane) {
    const Requantization::Channel& channel = requantization.channels[lane % requantization.channels.size()];
    int at = (lane / kVectorBytes * 4 + lane % 4) * 4 * 32 + lane % kVectorBytes / 4;
    for (const int value : {channel.bias, channel.scale.multiplier, channel.scale.shift, channel.fraction}) {
      words[at] = value;
      at += 32;
    }
  }
  return words;
}

void plan_small(const Convolution& convolution, DepthwisePlan& plan) {
  const hvx_depthwise_layer& layer = plan.layer;
  const hvx_band& band = layer.band;
  for (int lane = 0; lane < layer.run_bytes; ++lane) {
    for (int tap = 0; tap < 9; ++tap) {
      set_weight(plan, 3, lane, tap / 3, tap % 3 == 2 ? 2 + lane % 2 : tap % 3,
                 convolution.weight(lane % convolution.channels, tap / 3, tap % 3, 0));
    }
  }
  const int margin = std::max(band.left, band.row_bytes - band.left - band.x_stride + kVectorBytes);
  const int end_rows = std::clamp(divide_up(margin, band.x_stride), 1, band.height);
  plan.kernel = hvx_depthwise_3x3_layer{.layer = {},
                                        .tap_step = convolution.columns.dilation * convolution.channels,
                                        .margin = margin,
                                        .end_rows = end_rows};
  plan.scratch_bytes = {4 * convolution.rows.reach(), (2 * end_rows + 1) * band.x_stride + 2 * margin};
}

// A strip is tall enough to repay the start of each column and the rows that it shares with the next, and
// taller if that keeps the band within a tenth of the two images.
int choose_strip_height(const hvx_depthwise_layer& layer, int surplus) {
  const hvx_band& band = layer.band;
  const int spare = (band.height * band.x_stride + layer.height * layer.row_bytes / surplus) / 10;
  const int fitting = (spare / band.row_bytes - band.reach) / band.stride + 1;
  const int height = std::max({fitting, 2 * (band.reach - band.stride) / band.stride, 8 / band.stride, 1});
  return divide_up(layer.height, divide_up(layer.height, height));
}

void plan_any_window(const Convolution& convolution, int surplus, DepthwisePlan& plan) {
  const hvx_depthwise_layer& layer = plan.layer;
  const std::vector<Tap> taps = list_taps(convolution);
  const int quads = divide_up(static_cast<int>(taps.size()), 4);
  for (int i = 0; i < std::ssize(taps); ++i) {
    plan.taps.push_back(taps[i].offset);
    for (int lane = 0; lane < layer.run_bytes; ++lane) {
      set_weight(plan, quads, lane, divide_up(i, 4), i == 0 ? lane % 4 : (i - 1) % 4,
                 taps[i].weights[lane % convolution.channels]);
    }
  }
  const int height = choose_strip_height(layer, surplus);
  plan.kernel = hvx_depthwise_taps{.layer = {},
                                   .quads = quads,
                                   .strip_height = height,
                                   .surplus = surplus,
                                   .channel_count = convolution.channels};
  plan.scratch_bytes = {band_bytes(layer.band, height) + 2 * kVectorBytes,
                        surplus == 1 ? 0 : height * layer.row_bytes};
}

}  // namespace

DepthwisePlan plan_depthwise(Convolution convolution) {
  const int channels = convolution.channels;
  const int surplus = kVectorBytes / channels > convolution.columns.stride ? convolution.columns.stride : 1;
  convolution.columns.outputs *= surplus;
  convolution.columns.stride /= surplus;
  const Requantization requantization = plan_requantization(convolution);
  const int run_bytes = choose_pixels(convolution) * channels;
  DepthwisePlan plan{.layer = {.band = band_of(convolution),
                               .height = convolution.rows.outputs,
                               .row_bytes = convolution.columns.outputs * channels,
                               .run_bytes = run_bytes,
                               .run_step = run_bytes * convolution.columns.stride,
                               .zero_point = requantization.output.zero_point,
                               .precise = requantization.output.precise},
                     .channels = pack_channels(requantization, run_bytes)};
  if (surplus == 1 && !plan.layer.precise && is_small(convolution)) {
    plan_small(convolution, plan);
  } else {
    plan_any_window(convolution, surplus, plan);
  }
  return plan;
}

}  // namespace rewrite::hvx

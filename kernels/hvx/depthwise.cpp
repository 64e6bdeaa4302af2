// Packing for the depthwise kernel, which takes a list of taps with signed 8-bit weights.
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

}  // namespace

DepthwisePlan plan_depthwise(const Convolution& convolution) {
  const Requantization requantization = plan_requantization(convolution);
  const std::vector<Tap> taps = list_taps(convolution);
  const int channels = convolution.channels;
  const int quads = static_cast<int>(taps.size() / 4);
  const int pixels = convolution.columns.stride == 1 ? std::max(kVectorBytes / channels, 1) : 1;
  const size_t parts = round_up(channels, kVectorBytes) / 32;
  DepthwisePlan plan{
      .layer = {.quads = quads,
                .channel_count = channels,
                .pixels = pixels,
                .windows = {.height = convolution.rows.outputs,
                            .width = convolution.columns.outputs,
                            .row_step = convolution.rows.stride * convolution.padded_row_bytes(),
                            .column_step = convolution.columns.stride * channels},
                .output = requantization.output},
      .weights = std::vector<int8_t>(parts * (1 + quads) * kVectorBytes),
      .channels = std::vector<int32_t>(parts * 4 * 32)};
  for (const Tap& tap : taps) plan.taps.push_back(tap.offset);
  for (int lane = 0; lane < pixels * channels; ++lane) {
    const int block = lane / kVectorBytes;
    const int part = lane % 4;
    const int word = lane % kVectorBytes / 4;
    for (int i = 0; i < std::ssize(taps); ++i) {
      const int vector = (block * (1 + quads) + divide_up(i, 4)) * 4 + part;
      const int byte = i == 0 ? part : (i - 1) % 4;
      plan.weights[vector * kVectorBytes + 4 * word + byte] = taps[i].weights[lane % channels];
    }
    const Requantization::Channel& channel = requantization.channels[lane % channels];
    int at = (block * 4 + part) * 4 * 32 + word;
    for (const int value : {channel.bias, channel.scale.multiplier, channel.scale.shift, channel.fraction}) {
      plan.channels[at] = value;
      at += 32;
    }
  }
  return plan;
}

}  // namespace rewrite::hvx

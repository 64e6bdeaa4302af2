// Convolutions as matrix products.
//
// A vector holds 32 output channels, and narrow layers would leave most of it idle. Two remedies widen them,
// both by weights that are zero in places, so that the kernel knows of neither: neighbouring groups share a
// product, and neighbouring output pixels share a row of it, which then reads one wider window.
#include <algorithm>

#include "kernels/hvx/convolution.hpp"

namespace rewrite::hvx {
namespace {

// The part of a convolution that one product computes.
struct Share {
  const Convolution& convolution;
  int first_group;
  int groups;
  int pixels;

  int group_inputs() const { return convolution.channels / convolution.groups; }
  int group_outputs() const { return convolution.outputs() / convolution.groups; }
  int inputs() const { return groups * group_inputs(); }
  int outputs() const { return groups * group_outputs(); }
  int window_width() const { return convolution.columns.taps + (pixels - 1) * convolution.columns.stride; }
  int window_bytes() const { return convolution.rows.taps * window_width() * inputs(); }
  int depth() const { return round_up(window_bytes(), 8); }
  int columns() const { return pixels * outputs(); }
  int output_channel(int column) const { return first_group * group_outputs() + column % outputs(); }

  // Whether the input, as it lies in memory, is the left side of the product.
  bool is_direct() const { return convolution.is_pointwise() && window_bytes() == depth(); }

  // A pointwise convolution need not know where the rows of its image end.
  int height() const { return is_direct() ? 1 : convolution.rows.outputs; }
  int width() const { return convolution.rows.outputs * convolution.columns.outputs / height(); }

  // Where byte `k` of a row of the product lies in a window.
  int source(int k) const {
    const int row = k / inputs() / window_width();
    const int column = k / inputs() % window_width();
    return row * convolution.rows.dilation * convolution.padded_row_bytes() +
           column * convolution.columns.dilation * convolution.channels + first_group * group_inputs() +
           k % inputs();
  }

  // The weight, less its zero point, that byte `k` of a row has in a column of the product.
  int weight(int k, int column) const {
    const int tap = k / inputs() % window_width() - column / outputs() * convolution.columns.stride;
    const bool same_group = k % inputs() / group_inputs() == column % outputs() / group_outputs();
    if (k >= window_bytes() || !same_group || tap < 0 || tap >= convolution.columns.taps) return 0;
    return convolution.weight(output_channel(column), k / inputs() / window_width(), tap, k % group_inputs());
  }
};

std::vector<hvx_piece> cut_into_pieces(const Share& share) {
  std::vector<hvx_piece> pieces;
  for (int k = 0; k < share.window_bytes(); ++k) {
    const bool continues = !pieces.empty() && k - pieces.back().to < kVectorBytes &&
                           share.source(k) - pieces.back().from == k - pieces.back().to;
    if (!continues) pieces.push_back({share.source(k), k});
  }
  return pieces;
}

// A rough count, from the loops of the kernel.
int estimate_packets(const Share& share) {
  const int blocks = divide_up(share.columns(), 32);
  const int gathering = share.is_direct() ? 0 : 3 * static_cast<int>(cut_into_pieces(share).size());
  const int row = share.depth() / 8 * blocks + std::min(share.depth() / 8, 9) + 3 * blocks + 18 + gathering;
  return row * round_up(share.height() * share.width() / share.pixels, 4);
}

int choose_pixels(Share share) {
  if (share.groups < share.convolution.groups || share.convolution.columns.dilation != 1) return 1;
  int best = 1;
  int least_packets = estimate_packets(share);
  for (share.pixels = 2; share.columns() <= kVectorBytes; ++share.pixels) {
    if (share.width() % share.pixels != 0) continue;
    if (const int packets = estimate_packets(share); packets < least_packets) {
      best = share.pixels;
      least_packets = packets;
    }
  }
  return best;
}

std::vector<uint8_t> pack_weights(const Share& share) {
  const int padded_columns = round_up(share.columns(), 32);
  std::vector<uint8_t> weights(static_cast<size_t>(padded_columns) * share.depth());
  for (int column = 0; column < share.columns(); ++column) {
    const int panel = column / kVectorBytes * kVectorBytes;
    const int panel_columns = std::min(padded_columns - panel, kVectorBytes);
    const int zero_point = share.convolution.filters[share.output_channel(column)].zero_point;
    for (int k = 0; k < share.depth(); ++k) {
      const int at = panel * share.depth() + (k / 4 * panel_columns + column - panel) * 4 + k % 4;
      weights[at] = static_cast<uint8_t>(share.weight(k, column) + zero_point);
    }
  }
  return weights;
}

std::vector<int32_t> pack_channels(const Share& share, const Requantization& requantization) {
  std::vector<int32_t> words(static_cast<size_t>(round_up(share.columns(), 32)) * 5);
  for (int column = 0; column < share.columns(); ++column) {
    const Requantization::Channel& channel = requantization.channels[share.output_channel(column)];
    const int zero_point = share.convolution.filters[share.output_channel(column)].zero_point;
    int at = column / 32 * 5 * 32 + column % 32;
    for (const int word :
         {channel.bias, -zero_point, channel.scale.multiplier, channel.scale.shift, channel.fraction}) {
      words[at] = word;
      at += 32;
    }
  }
  return words;
}

ProductPlan plan_product(const Share& share, const Requantization& requantization) {
  const Convolution& convolution = share.convolution;
  ProductPlan plan{.weights = pack_weights(share),
                   .channels = pack_channels(share, requantization),
                   .first_output = share.output_channel(0)};
  hvx_conv_layer& layer = plan.layer;
  layer.product = {.depth = share.depth(),
                   .columns = share.columns(),
                   .x_stride = share.depth(),
                   .y_stride = share.pixels * convolution.outputs(),
                   .output = requantization.output};
  layer.windows = {.height = share.height(),
                   .width = share.width() / share.pixels,
                   .row_step = convolution.rows.stride * convolution.padded_row_bytes(),
                   .column_step = share.pixels * convolution.columns.stride * convolution.channels};
  if (share.is_direct()) return plan;
  plan.pieces = cut_into_pieces(share);
  layer.piece_count = static_cast<int>(plan.pieces.size());
  layer.product.x_stride = round_up(plan.pieces.back().to + kVectorBytes, 8);
  // Strips of about 64 windows keep scratch memory small, and a multiple of four rows fills every tile.
  layer.strip_height = std::min(round_up(divide_up(64, layer.windows.width), 4), layer.windows.height);
  return plan;
}

}  // namespace

std::vector<ProductPlan> plan_products(const Convolution& convolution) {
  const Requantization requantization = plan_requantization(convolution);
  const int together = std::max(32 / (convolution.outputs() / convolution.groups), 1);
  std::vector<ProductPlan> plans;
  for (int group = 0; group < convolution.groups; group += together) {
    Share share{convolution, group, std::min(together, convolution.groups - group), 1};
    share.pixels = choose_pixels(share);
    plans.push_back(plan_product(share, requantization));
  }
  return plans;
}

}  // namespace rewrite::hvx

// Convolutions as matrix products.
//
// A vector holds 32 output channels, and narrow layers would leave most of it idle. Two remedies widen them,
// both by weights that are zero in places, so that the kernel knows of neither: neighbouring groups share a
// product, and neighbouring output pixels share a row of it, which then reads one wider window.
#include <algorithm>
#include <numeric>

#include "kernels/hvx/convolution.hpp"

namespace rewrite::hvx {
namespace {

constexpr int kOctet = 8;
constexpr int kTileRows = 8;

// How the image is cut into the rows of a product.
struct Layout {
  int pixels = 1;  // In a row.
  int step = 0;    // Bytes from a window to the next.
  hvx_conv_layer layer{};
  double packets = 0;
};

// The part of a convolution that one product computes.
struct Share {
  const Convolution& convolution;
  const Layout& layout;
  int first_group;
  int groups;

  int group_inputs() const { return convolution.channels / convolution.groups; }
  int group_outputs() const { return convolution.outputs() / convolution.groups; }
  int outputs() const { return groups * group_outputs(); }
  int columns() const { return layout.pixels * outputs(); }
  int output_channel(int column) const { return first_group * group_outputs() + column % outputs(); }

  // Where the channels of a group lie in a window, for one tap of one pixel.
  int offset(int pixel, int row, int column, int group) const {
    const Axis& across = convolution.columns;
    return row * convolution.rows.dilation * layout.layer.band.row_bytes +
           (pixel * across.stride + column * across.dilation) * convolution.channels + group * group_inputs();
  }

  // The offsets of the octets that hold a window, in rising order.
  std::vector<int> octets() const {
    std::vector<int> found;
    for (int pixel = 0; pixel < layout.pixels; ++pixel) {
      for (int row = 0; row < convolution.rows.taps; ++row) {
        for (int column = 0; column < convolution.columns.taps; ++column) {
          const int end = offset(pixel, row, column, first_group + groups);
          for (int at = offset(pixel, row, column, first_group) & -kOctet; at < end; at += kOctet) {
            found.push_back(at);
          }
        }
      }
    }
    std::ranges::sort(found);
    found.erase(std::ranges::unique(found).begin(), found.end());
    return found;
  }
};

int groups_in_product(const Convolution& convolution) {
  return std::clamp(32 / (convolution.outputs() / convolution.groups), 1, convolution.groups);
}

// Vectors that cover the octets. None passes the last, unless the window is shorter than a vector.
std::vector<int32_t> cut_into_pieces(const std::vector<int>& octets) {
  const int latest = std::max(octets.back() + kOctet - kVectorBytes, 0);
  std::vector<int32_t> pieces;
  for (const int at : octets) {
    if (pieces.empty() || at >= pieces.back() + kVectorBytes) pieces.push_back(std::min(at, latest));
  }
  return pieces;
}

// All but the height of a strip, and what follows from that.
Layout lay_out(const Convolution& convolution, int pixels) {
  const Axis& rows = convolution.rows;
  const Axis& columns = convolution.columns;
  Layout layout{
      .pixels = pixels,
      .step = pixels * columns.stride * convolution.channels,
      .layer = {.band = band_of(convolution), .height = rows.outputs, .width = columns.outputs / pixels}};
  hvx_conv_layer& layer = layout.layer;
  hvx_band& band = layer.band;
  if (convolution.is_pointwise()) {  // It need not know where the rows of its image end.
    layer.height = band.height = rows.size * columns.size / pixels;
    layer.width = 1;
    band.x_stride = band.bytes = band.row_bytes = layout.step;
  }
  layer.copies = layer.width == 1 ? 1 : kOctet / std::gcd(layout.step, kOctet);
  const bool is_padded = rows.used() < rows.reach() || columns.used() < columns.reach();
  if (is_padded || band.flip != 0 || layer.copies > 1 || band.x_stride % kOctet != 0) {
    band.row_bytes = round_up(band.row_bytes, kOctet);
    return layout;
  }
  band.row_bytes = band.bytes = band.x_stride;
  // The last group reads furthest, and a piece is never shorter than a vector.
  const int window = Share{convolution, layout, convolution.groups - 1, 1}.octets().back() + kOctet;
  const int room =
      band.height * band.x_stride - (layer.width - 1) * layout.step - std::max(window, kVectorBytes);
  layer.direct_height = room < 0 ? 0 : std::min(room / (band.stride * band.x_stride) + 1, layer.height);
  return layout;
}

// Counted from the loops of the kernel.
double packets_of_row(const Share& share) {
  const std::vector<int> octets = share.octets();
  const int blocks = divide_up(share.columns(), 32);
  return static_cast<double>(octets.size() + 2) * blocks + 5.5 * divide_up(blocks, 4) +
         1.3 * static_cast<double>(cut_into_pieces(octets).size()) + 3.3;
}

// Takes the lowest strip that is nearly as quick as any, as its band takes the least memory.
void choose_strips(const Convolution& convolution, Layout& layout) {
  hvx_conv_layer& layer = layout.layer;
  const Share share{convolution, layout, 0, groups_in_product(convolution)};
  const int products = divide_up(convolution.groups, share.groups);
  const double row = products * packets_of_row(share);
  const int start = 40 + products * (20 + 50 * divide_up(share.columns(), kVectorBytes));
  const auto strip = [&](int height) {
    const int rows = round_up(height * layer.width, share.columns() > 64 ? kTileRows / 2 : kTileRows);
    const double copying = 80 + 2.5 * layer.copies * band_bytes(layer.band, height) / kVectorBytes;
    return height == 0 ? 0 : start + rows * row + (layer.direct_height == 0 ? copying : 0);
  };
  std::vector<double> packets;
  for (int height = 1; height <= std::clamp(1024 / layer.width, 1, layer.height); ++height) {
    const int whole = layer.height / height;
    packets.push_back(whole * strip(height) + strip(layer.height % height));
  }
  const double enough = 1.015 * std::ranges::min(packets);
  const auto chosen = std::ranges::find_if(packets, [&](double count) { return count <= enough; });
  layer.strip_height = static_cast<int>(chosen - packets.begin()) + 1;
  layer.copy_bytes = round_up(band_bytes(layer.band, layer.strip_height) + kOctet, kVectorBytes);
  layout.packets = *chosen;
}

// Pixels can share a row only if they are stored side by side.
Layout choose_layout(const Convolution& convolution, bool is_dense) {
  const bool may_share = is_dense && groups_in_product(convolution) == convolution.groups;
  const int most = may_share ? std::max(kVectorBytes / convolution.outputs(), 1) : 1;
  const int width = convolution.columns.outputs * (convolution.is_pointwise() ? convolution.rows.outputs : 1);
  Layout best;
  for (int pixels = 1; pixels <= most; ++pixels) {
    if (width % pixels != 0) continue;
    Layout layout = lay_out(convolution, pixels);
    choose_strips(convolution, layout);
    if (pixels == 1 || layout.packets < best.packets) best = layout;
  }
  return best;
}

std::vector<int32_t> list_starts(const Layout& layout, int height) {
  const hvx_conv_layer& layer = layout.layer;
  std::vector<int32_t> starts;
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < layer.width; ++column) {
      const int at = row * layer.band.stride * layer.band.row_bytes + column * layout.step;
      starts.push_back(at % kOctet * layer.copies / kOctet * layer.copy_bytes + (at & -kOctet));
    }
  }
  starts.resize(round_up(height * layer.width, kTileRows), int32_t{starts.back()});
  return starts;
}

std::vector<uint8_t> pack_weights(const Share& share, const std::vector<int>& octets) {
  const Convolution& convolution = share.convolution;
  const size_t depth = kOctet * octets.size();
  const int padded_columns = round_up(share.columns(), 32);
  std::vector<uint8_t> weights(padded_columns * depth);
  std::vector<uint8_t> codes;
  for (int column = 0; column < share.columns(); ++column) {
    const int channel = share.output_channel(column);
    const int zero_point = convolution.filters[channel].zero_point;
    codes.assign(depth, zero_point);
    for (int row = 0; row < convolution.rows.taps; ++row) {
      for (int tap = 0; tap < convolution.columns.taps; ++tap) {
        const int at = share.offset(column / share.outputs(), row, tap, channel / share.group_outputs());
        const auto octet = std::ranges::lower_bound(octets, at & -kOctet) - octets.begin();
        std::ranges::copy(convolution.codes(channel, row, tap), codes.begin() + kOctet * octet + at % kOctet);
      }
    }
    const int panel = column / kVectorBytes * kVectorBytes;
    const int panel_columns = std::min(padded_columns - panel, kVectorBytes);
    for (size_t k = 0; k < depth; k += 4) {
      std::copy_n(&codes[k], 4, &weights[panel * depth + k * panel_columns + size_t{4} * (column - panel)]);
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
         {channel.bias, zero_point, channel.scale.multiplier, channel.scale.shift, channel.fraction}) {
      words[at] = word;
      at += 32;
    }
  }
  return words;
}

ProductPlan plan_product(const Share& share, const Requantization& requantization) {
  const std::vector<int> octets = share.octets();
  ProductPlan plan{.weights = pack_weights(share, octets),
                   .channels = pack_channels(share, requantization),
                   .first_column = share.output_channel(0),
                   .columns = share.columns(),
                   .octets = octets,
                   .pieces = cut_into_pieces(octets)};
  const int factor = share.layout.layer.has_one_zero_point ? share.convolution.filters.front().zero_point : 1;
  plan.masks.resize(plan.pieces.size() * kVectorBytes);
  size_t piece = 0;
  for (const int at : octets) {
    if (at >= plan.pieces[piece] + kVectorBytes) ++piece;
    std::fill_n(&plan.masks[piece * kVectorBytes + at - plan.pieces[piece]], kOctet, factor);
  }
  return plan;
}

}  // namespace

ConvolutionPlan plan_convolution(const Convolution& convolution, int pitch) {
  const Requantization requantization = plan_requantization(convolution);
  const int together = groups_in_product(convolution);
  Layout layout = choose_layout(convolution, pitch == convolution.outputs());
  hvx_conv_layer& layer = layout.layer;
  layer.has_one_zero_point = std::ranges::all_of(convolution.filters, [&](const Filter& filter) {
    return filter.zero_point == convolution.filters.front().zero_point;
  });
  layer.y_stride = layout.pixels * pitch;
  if (pitch == convolution.outputs() && together == convolution.groups) {
    layer.loose_rows = std::max(layer.height * layer.width - divide_up(kVectorBytes, layer.y_stride), 0);
  }
  layer.zero_point = requantization.output.zero_point;
  layer.precise = requantization.output.precise;
  const bool is_direct = layer.direct_height == layer.height;
  ConvolutionPlan plan{.layer = layer,
                       .starts = list_starts(layout, layer.strip_height),
                       .last_starts = list_starts(layout, (layer.height - 1) % layer.strip_height + 1),
                       .sum_bytes = 4 * layer.strip_height * layer.width + 160,
                       .band_bytes = is_direct ? 0 : layer.copies * layer.copy_bytes + 2 * kVectorBytes};
  for (int group = 0; group < convolution.groups; group += together) {
    const Share share{convolution, layout, group, std::min(together, convolution.groups - group)};
    plan.products.push_back(plan_product(share, requantization));
  }
  return plan;
}

bool gains_by_pitch(const Convolution& convolution) {
  const double copying = 6.0 * convolution.rows.outputs * convolution.columns.outputs;
  return choose_layout(convolution, false).packets <= choose_layout(convolution, true).packets + copying;
}

}  // namespace rewrite::hvx

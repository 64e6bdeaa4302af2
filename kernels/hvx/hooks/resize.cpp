// The hook for linear interpolation. Its declaration gives the two axes, and where each output lies along
// them.
#include <cmath>

#include "kernels/hvx/c/hvx_operators.h"
#include "kernels/hvx/hooks/emitters.hpp"
#include "kernels/hvx/hooks/rearrange.hpp"

namespace rewrite::hvx {
namespace {

enum Operand : uint8_t { kX, kXScale, kYScale = 4 };

// The two inputs that an output lies between.
struct Neighbours {
  int32_t first;
  int32_t second;
  double share;  // Of the second.
};

std::vector<Neighbours> neighbours_of(const Value& positions, int size) {
  std::vector<Neighbours> all;
  for (const Value& item : positions.items()) {
    const double position = std::clamp(item.real(), 0.0, size - 1.0);
    const auto first = static_cast<int32_t>(position);
    all.push_back({first, std::min(first + 1, size - 1), position - first});
  }
  return all;
}

std::vector<hvx_mix> mixes_of(const std::vector<Neighbours>& rows, double ratio) {
  const auto weight = [&](double share) { return static_cast<int32_t>(std::lround(share * ratio * 0x1p24)); };
  std::vector<hvx_mix> mixes;
  mixes.reserve(rows.size());
  for (const auto& [first, second, share] : rows) {
    mixes.push_back({{first, second}, {weight(1 - share), weight(share)}});
  }
  return mixes;
}

// For each byte of a row, in which a column has `inner` bytes.
std::vector<uint16_t> shares_of(const std::vector<Neighbours>& columns, int inner, int row_bytes) {
  std::vector<uint16_t> shares(round_up(row_bytes, kVectorBytes));
  for (int at = 0; at < row_bytes; ++at) {
    const int lane = at % kVectorBytes;
    shares[at - lane + lane % 2 * kVectorBytes / 2 + lane / 2] =
        static_cast<uint16_t>(std::lround(columns[at / inner % columns.size()].share * 0x1p15));
  }
  return shares;
}

}  // namespace

void emit_resize(Site& site) {
  const Quantization input = site.quantization(kXScale);
  const Quantization output = site.quantization(kYScale);
  const double ratio = static_cast<double>(input.scale) / output.scale;
  if (ratio > 64) throw Declined{"the output's scale is over 64 times finer than the input's"};
  const c::Call& call = site.call();
  const std::vector<int> shape = site.shape(kX);
  const auto down = static_cast<size_t>(call.named("down").integer());
  const auto across = static_cast<size_t>(call.named("across").integer());
  const std::vector<Neighbours> rows = neighbours_of(call.named("rows"), shape.at(down));
  const std::vector<Neighbours> columns = neighbours_of(call.named("columns"), shape.at(across));

  const Gather sizes{.outer = product(std::span(shape).first(across)),
                     .size = shape[across],
                     .count = static_cast<int>(columns.size()),
                     .bytes = strides_of(shape)[across]};
  const int64_t gathered_bytes = int64_t{sizes.outer} * sizes.count * sizes.bytes;
  if (gathered_bytes > 1 << 28) throw Declined{"the input would be too large at the output's width"};
  const auto side = [&](int32_t Neighbours::*which) {
    std::vector<int32_t> indices(columns.size());
    std::ranges::transform(columns, indices.begin(), which);
    const std::string x = site.input(kX);
    std::string to = site.scratch(gathered_bytes);
    gather(site, x, site.constant(indices), to, sizes);
    return to;
  };

  const int row_bytes = strides_of(site.result_shape())[down];
  site.use("resize");
  site.define("hvx_resize_layer", "layer",
              {fmt::format(".mixes = {}", site.constant(mixes_of(rows, ratio))),
               fmt::format(".shares = {}", site.constant(shares_of(columns, sizes.bytes, row_bytes))),
               fmt::format(".images = {}, .input_height = {}, .height = {}, .row_bytes = {}",
                           product(std::span(shape).first(down)), shape[down], rows.size(), row_bytes),
               fmt::format(".zero_point = {}, .flip = {}", input.zero_point, input.flip),
               fmt::format(".output = {}", initializer(output.output(true)))});
  const std::string left = side(&Neighbours::first);
  const std::string right = side(&Neighbours::second);
  site.write("hvx_resize(&layer, {}, {}, {});", left, right, site.output());
}

}  // namespace rewrite::hvx

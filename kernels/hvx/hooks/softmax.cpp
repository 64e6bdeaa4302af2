// Hooks for softmax. One kernel works along rows and one down columns, and the tensor is permuted to suit.
#include <cmath>

#include "kernels/hvx/hooks/emitters.hpp"
#include "kernels/hvx/hooks/rearrange.hpp"
#include "kernels/hvx/table.hpp"

namespace rewrite::hvx {
namespace {

enum Operand : uint8_t { kX, kXScale, kYScale = 3, kMask = 3, kMaskedYScale };

constexpr int kMostRows = 511;  // Of hvx_softmax_columns.

// Along the middle axis of [outer, length, inner].
struct Softmax {
  Quantization input;
  Quantization output;
  int outer = 1;
  int length = 1;
  int inner = 1;

  Softmax(const Site& site, int y_scale)
      : input(site.relative_quantization(kXScale)), output(site.quantization(y_scale)) {
    if (output.scale <= 0x1p-13F) throw Declined{"the output's scale is below 2^-13"};
    const std::vector<int> shape = site.shape(kX);
    const int axis = site.integer("axis");
    length = shape.at(axis);
    if (length > 1 << 24) throw Declined{"a sum could overflow"};
    inner = strides_of(shape)[axis];
    outer = product(shape) / length / inner;
  }
};

struct Pointers {
  std::string x;
  std::string keep;
  std::string y;
};

void along_rows(Site& site, const Softmax& softmax, const Pointers& at) {
  site.use("softmax");
  site.define("hvx_softmax_layer", "layer",
              {fmt::format(".planes = {}", site.constant(exponential_planes(softmax.input.scale, 30))),
               fmt::format(".inverse_scale = {}, .columns = {}, .flip = {}",
                           c::float_literal(1 / softmax.output.scale), softmax.length, softmax.input.flip),
               fmt::format(".output = {}", initializer(softmax.output.output(true)))});
  const std::string scratch = site.workspace(int64_t{4} * round_up(softmax.length, kVectorBytes));
  site.write("hvx_softmax(&layer, {}, {}, {}, {}, {});", at.x, at.keep, at.y, softmax.outer * softmax.inner,
             scratch);
}

void down_columns(Site& site, const Softmax& softmax, const Pointers& at, int batch) {
  const hvx_quantize_layer inverse = plan_quantize(softmax.output);
  site.use("softmax_columns");
  site.define("hvx_softmax_columns_layer", "layer",
              {fmt::format(".planes = {}", site.constant(exponential_planes(softmax.input.scale, 22))),
               fmt::format(".multiplier = {}, .exponent = {}", inverse.multiplier, inverse.exponent),
               fmt::format(".rows = {}, .columns = {}, .flip = {}", softmax.length,
                           softmax.outer * softmax.inner / batch, softmax.input.flip),
               fmt::format(".output = {}", initializer(inverse.output))});
  const std::string scratch = site.workspace(int64_t{4} * kVectorBytes * softmax.length);
  site.write("hvx_softmax_columns(&layer, {}, {}, {}, {}, {});", at.x, at.keep, at.y, batch, scratch);
}

void write_softmax(Site& site, const Softmax& softmax, const std::optional<std::string>& keep) {
  const auto [input, output, outer, length, inner] = softmax;
  // The kernel for rows has a fixed cost for each row, and the other one for each strip of 128 columns.
  const bool by_columns = length <= (inner == 1 ? kVectorBytes : kMostRows) && outer * inner > 4 + length / 3;
  const bool in_batches = by_columns && inner >= 96;
  const Permutation layout{{outer, length, inner},
                           in_batches   ? std::vector{0, 1, 2}
                           : by_columns ? std::vector{1, 0, 2}
                                        : std::vector{0, 2, 1}};
  // The result's memory is free until the last permutation, so it holds the permuted operand.
  const std::string x = site.input(kX);
  if (layout.moves_data()) permute(site, x, site.output(), layout);
  const Pointers at{.x = layout.moves_data() ? site.output() : x,
                    .keep = keep ? permuted(site, *keep, layout) : "NULL",
                    .y = layout.moves_data() ? site.scratch(product(layout.shape)) : site.output()};
  if (by_columns) {
    down_columns(site, softmax, at, in_batches ? outer : 1);
  } else {
    along_rows(site, softmax, at);
  }
  if (layout.moves_data()) permute(site, at.y, site.output(), layout.inverse());
}

// For each row of `shape`, the row of `mask` that broadcasting puts there.
std::vector<int32_t> mask_rows(const std::vector<int>& shape, std::vector<int> mask) {
  mask.insert(mask.begin(), shape.size() - mask.size(), 1);
  std::vector<int32_t> rows{0};
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    std::vector<int32_t> longer;
    for (const int32_t row : rows) {
      for (int i = 0; i < shape[axis]; ++i) longer.push_back(row * mask[axis] + i % mask[axis]);
    }
    rows = std::move(longer);
  }
  return rows;
}

}  // namespace

void emit_softmax(Site& site) {
  write_softmax(site, Softmax(site, kYScale), std::nullopt);
}

void emit_masked_softmax(Site& site) {
  const c::Call& call = site.call();
  Softmax softmax(site, kMaskedYScale);
  const float scale = softmax.input.scale;
  const auto factor = static_cast<float>(call.attribute("factor").real());
  const auto divisor = static_cast<float>(call.attribute("divisor").real());
  softmax.input.scale = scale * factor / divisor;
  if (!is_usable_scale(scale * factor) || !is_usable_scale(softmax.input.scale)) {
    throw Declined{"the scale of the scores is not between 2^-90 and 2^90"};
  }
  if (!site.has_operand(kMask)) return write_softmax(site, softmax, std::nullopt);

  const auto [input, output, outer, length, inner] = softmax;
  const int count = product(site.shape(kMask)) / length;
  // Even the largest score is then e^-32 of the least that counts.
  const float floor = -(255 * input.scale + 32);
  site.use("mask");
  site.use("biased_softmax");
  site.define("hvx_mask_layer", "mask",
              {fmt::format(".mask_rows = {}", site.constant(mask_rows(site.shape(kX), site.shape(kMask)))),
               fmt::format(".rows = {}, .mask_row_count = {}, .columns = {}, .floor = {}", outer, count,
                           length, c::float_literal(floor)),
               fmt::format(".scale = {}, .factor = {}, .divisor = {}", c::float_literal(scale),
                           c::float_literal(factor), c::float_literal(divisor)),
               fmt::format(".zero_point = {}, .flip = {}", input.zero_point, input.flip),
               fmt::format(".output_scale = {}, .output = {}", c::float_literal(output.scale),
                           initializer(output.output(true)))});
  const std::string narrow = site.scratch(int64_t{count} * length);
  const std::string is_plain = site.scratch(count);
  site.write("hvx_read_mask(&mask, {}, {}, {});", site.input(kMask), narrow, is_plain);
  const std::string keep = count == outer ? narrow : site.scratch(int64_t{outer} * length);
  if (count != outer) {
    gather(site, narrow, "mask.mask_rows", keep, {.size = count, .count = outer, .bytes = length});
  }
  write_softmax(site, softmax, keep);
  site.write("hvx_mend_softmax(&mask, {}, {}, {}, {}, {});", site.input(kX), site.input(kMask), is_plain,
             site.output(), site.workspace(int64_t{4} * round_up(length, kVectorBytes)));
}

}  // namespace rewrite::hvx

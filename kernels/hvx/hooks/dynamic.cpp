// Hooks for models that quantize their activations at run time, and multiply them as integers.
#include "kernels/hvx/hooks/emitters.hpp"
#include "kernels/hvx/tile.hpp"

namespace rewrite::hvx {
namespace {

void use_dynamic(Site& site) {
  site.use("quantize");
  site.use("dynamic");
  site.use_header("dynamic");
  site.use_header("tile", false);
}

void emit_extreme(Site& site, bool is_greatest) {
  use_dynamic(site);
  site.write("*{} = hvx_extreme({}, {}, {});", site.output(), site.input(0), product(site.shape(0)),
             is_greatest);
}

// A column of integers, as bytes and a zero point.
Filter read_column(std::span<const int32_t> weights, size_t column, size_t columns) {
  int32_t least = 0;
  int32_t most = 0;
  for (size_t at = column; at < weights.size(); at += columns) {
    least = std::min(least, weights[at]);
    most = std::max(most, weights[at]);
  }
  if (int64_t{most} - least > 255) throw Declined{"a column of weights does not fit 8 bits"};
  Filter filter{.zero_point = -least};
  for (size_t at = column; at < weights.size(); at += columns) {
    filter.codes.push_back(static_cast<uint8_t>(weights[at] - least));
  }
  return filter;
}

}  // namespace

void emit_greatest(Site& site) {
  emit_extreme(site, true);
}

void emit_least(Site& site) {
  emit_extreme(site, false);
}

void emit_dynamic_quantize(Site& site) {
  use_dynamic(site);
  site.write("hvx_quantize_by(*{0}, *{1} ^ {2}, {2}, {3}, {4}, {5});", site.input(1), site.input(2),
             site.flip(2), site.input(0), site.output(), product(site.shape(0)));
}

void emit_integer_matmul(Site& site) {
  enum Operand : uint8_t { kX, kZeroPoint, kWeights };
  const int depth = site.shape(kWeights).front();
  const int columns = site.shape(kWeights).back();
  const std::span weights(site.literal(kWeights).data<int32_t>(), static_cast<size_t>(depth) * columns);
  std::vector<Filter> filters;
  std::vector<uint32_t> constants(size_t{2} * round_up(columns, kBlockColumns));
  for (int column = 0; column < columns; ++column) {
    const Filter& filter = filters.emplace_back(read_column(weights, column, columns));
    const int lane = column / kBlockColumns * 2 * kBlockColumns + column % kBlockColumns;
    constants[lane] = filter.zero_point;
    for (const int code : filter.codes) constants[lane + kBlockColumns] += code - filter.zero_point;
  }
  std::vector<uint8_t> packed;
  append_tile_weights(filters, packed);

  use_dynamic(site);
  site.define("hvx_integer_matmul_layer", "layer",
              {fmt::format(".weights = {}", site.constant(packed)),
               fmt::format(".constants = {}", site.constant(constants)),
               fmt::format(".depth = {}, .columns = {}, .flip = {}", depth, columns, site.flip(kX))});
  const std::string scratch = site.scratch(int64_t{8} * round_up(depth, kVectorBytes));
  site.write("hvx_integer_matmul(&layer, {}, *{}, {}, {}, {});", site.input(kX), site.input(kZeroPoint),
             site.output(), product(site.shape(kX)) / depth, scratch);
}

}  // namespace rewrite::hvx

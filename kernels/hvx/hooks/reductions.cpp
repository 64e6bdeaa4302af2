// Hooks for pools, and for reductions, which are pools with one window.
#include "kernels/hvx/hooks/emitters.hpp"
#include "kernels/hvx/hooks/rearrange.hpp"

namespace rewrite::hvx {
namespace {

enum Operand : uint8_t { kX, kXScale, kYScale = 3 };

// What a pool's kernel reads.
struct Images {
  std::string pointer;
  std::vector<int> shape;  // Channel-last.
};

PoolPlan plan_windows(const Site& site, double scale, bool counts_padding) {
  const std::vector<int> size = site.integers("pool_size");
  auto plan =
      plan_pool(site.window_axis(0, size.at(0)), site.window_axis(1, size.at(1)), scale, counts_padding);
  if (!plan) throw Declined{"a window lies wholly in the padding"};
  return std::move(*plan);
}

void write_pool(Site& site, std::string_view kernel, const Images& x, const PoolPlan& plan, int flip,
                std::vector<std::string> fields) {
  const int width = site.width(kX);
  fields.insert(fields.begin(),
                {fmt::format(".rows = {}", site.constant(plan.rows)),
                 fmt::format(".columns = {}", site.constant(plan.columns)),
                 fmt::format(".height = {}, .width = {}, .channel_count = {}, .row_bytes = {}, .flip = {}",
                             plan.rows.size(), plan.columns.size(), x.shape[3],
                             width * x.shape[2] * x.shape[3], flip)});
  width == 1 ? site.use("pool") : site.use16("pool16");
  site.define("hvx_pool_layer", "layer", fields);
  const int images = x.shape[0];
  site.repeat(images,
              {fmt::format("{}{}(&layer, {}, {});", kernel, width == 1 ? "" : "16",
                           item(x.pointer, images, width * product(x.shape) / images),
                           item(site.output(), images, width * product(site.result_shape()) / images))});
}

int bits(const Site& site) {
  return 8 * site.width(kX);
}

// The input's scale over the output's.
double scale_ratio(const Site& site) {
  return static_cast<double>(site.quantization(kXScale, bits(site)).scale) /
         site.quantization(kYScale, bits(site)).scale;
}

void write_average(Site& site, const Images& x, const PoolPlan& plan) {
  const auto longest = [](const std::vector<hvx_span>& spans) {
    return std::ranges::max(spans, {}, &hvx_span::count).count;
  };
  if (longest(plan.rows) * longest(plan.columns) > 1 << (31 - bits(site))) {
    throw Declined{"a sum could overflow"};
  }
  // encode_scale takes any larger ratio to saturate, which holds for 8 bits.
  if (bits(site) == 16 && scale_ratio(site) > 4096) throw Declined{"the scales lie too far apart"};
  write_pool(site, "hvx_average_pool", x, plan, site.flip(kX, bits(site)),
             {fmt::format(".zero_point = {}, .scales = {}", site.quantization(kXScale, bits(site)).zero_point,
                          site.constant(plan.scales)),
              fmt::format(".output = {}", initializer(site.quantization(kYScale, bits(site)).output(true)))});
}

// The operand of a reduction as images of one row, whose pixels are reduced. Axes before the reduced ones
// count the images if enough channels are left to fill a vector. Otherwise all that is kept becomes channels.
Images as_pixels(Site& site, const std::vector<int>& reduced) {
  const std::vector<int> shape = site.shape(kX);
  int pixels = 1;
  for (const int axis : reduced) pixels *= shape[axis];
  const int first = reduced.empty() ? 0 : reduced.front();
  const int channels = product(std::span(shape).subspan(first)) / pixels;
  const int leading = channels >= kVectorBytes / 2 ? first : 0;
  Permutation layout{.shape = shape};
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (std::ranges::count(reduced, axis) == 0) layout.axes.push_back(axis);
  }
  layout.axes.insert(layout.axes.begin() + leading, reduced.begin(), reduced.end());
  const int images = product(std::span(shape).first(leading));
  return {permuted(site, site.input(kX), layout), {images, 1, pixels, product(shape) / images / pixels}};
}

PoolPlan one_window(const Images& x, double scale) {
  return plan_pool({}, {.size = x.shape[2], .taps = x.shape[2]}, scale, false).value();
}

void write_extreme(Site& site, int flip) {
  const Images x = as_pixels(site, site.integers("axes"));
  write_pool(site, "hvx_max_pool", x, one_window(x, 1), flip, {});
}

void write_position(Site& site, int flip) {
  const Images x = as_pixels(site, {site.integer("axis")});
  site.use("argmax");
  site.define("hvx_argmax_layer", "layer",
              {fmt::format(".rows = {}, .columns = {}, .flip = {}, .last = {}", x.shape[2], x.shape[3], flip,
                           site.integer("last") != 0)});
  site.write("hvx_argmax(&layer, {}, {}, {});", x.pointer, site.output(), x.shape[0]);
}

// Whether hvx_max_lines takes fewer packets for an output row than hvx_max_pool does.
bool prefers_lines(const Axis& rows, const Axis& columns, int channels) {
  const int64_t line = 12 + 2 * divide_up(columns.size * channels, kVectorBytes);
  const int64_t vectors = int64_t{columns.outputs} * divide_up(channels, kVectorBytes);
  const int64_t taps = std::min(columns.taps, columns.size);
  return columns.reach() <= 2 * columns.size &&
         60 + line * (rows.taps + columns.taps) + 3 * vectors < vectors * (20 + rows.taps * (6 + 3 * taps));
}

void write_max_lines(Site& site, const PoolPlan& plan, const Axis& columns) {
  const std::vector<int> shape = site.shape(kX);
  const int channels = shape[3];
  const int line_bytes =
      round_up(columns.before * channels, kVectorBytes) +
      round_up(std::max(columns.size, columns.reach() - columns.before) * channels, kVectorBytes);
  site.use("copy");
  site.use("max_lines");
  site.define("hvx_max_lines_layer", "layer",
              {fmt::format(".rows = {}", site.constant(plan.rows)),
               fmt::format(".height = {}, .width = {}, .channel_count = {}, .row_bytes = {}",
                           plan.rows.size(), columns.outputs, channels, columns.size * channels),
               fmt::format(".taps = {}, .stride = {}, .before = {}, .line_bytes = {}, .flip = {}",
                           columns.taps, columns.stride, columns.before, line_bytes, site.flip(kX))});
  const int images = shape[0];
  const std::string x = item(site.input(kX), images, product(shape) / images);
  const std::string y = item(site.output(), images, product(site.result_shape()) / images);
  const std::string line = site.scratch(line_bytes);
  site.repeat(images,
              {fmt::format("hvx_max_lines(&layer, {}, {}, {}, {});", x, y, line, site.scratch(line_bytes))});
}

}  // namespace

void emit_max_pool(Site& site) {
  const PoolPlan plan = plan_windows(site, 1, false);
  const std::vector<int> size = site.integers("pool_size");
  const Axis columns = site.window_axis(1, size.at(1));
  if (bits(site) == 8 && prefers_lines(site.window_axis(0, size.at(0)), columns, site.shape(kX)[3])) {
    return write_max_lines(site, plan, columns);
  }
  write_pool(site, "hvx_max_pool", {site.input(kX), site.shape(kX)}, plan, site.flip(kX, bits(site)), {});
}

void emit_average_pool(Site& site) {
  write_average(site, {site.input(kX), site.shape(kX)},
                plan_windows(site, scale_ratio(site), site.integer("count_include_pad") != 0));
}

void emit_mean(Site& site) {
  const Images x = as_pixels(site, site.integers("axes"));
  write_average(site, x, one_window(x, scale_ratio(site)));
}

void emit_reduce_sum(Site& site) {
  const Images x = as_pixels(site, site.integers("axes"));
  write_average(site, x, one_window(x, scale_ratio(site) * x.shape[2]));
}

void emit_reduce_max(Site& site) {
  write_extreme(site, site.flip(kX));
}

// Inverting every bit reverses the order of the codes.
void emit_reduce_min(Site& site) {
  write_extreme(site, site.flip(kX) ^ 0xFF);
}

void emit_argmax(Site& site) {
  write_position(site, site.flip(kX));
}

void emit_argmin(Site& site) {
  write_position(site, site.flip(kX) ^ 0xFF);
}

}  // namespace rewrite::hvx

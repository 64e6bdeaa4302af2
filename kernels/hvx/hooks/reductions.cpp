// Hooks for pools and softmax.
#include "kernels/hvx/hooks/site.hpp"
#include "kernels/hvx/table.hpp"

namespace rewrite::hvx {
namespace {

enum Operand : uint8_t { kX, kXScale, kYScale = 3 };

PoolPlan plan_windows(const Site& site, double scale, bool counts_padding) {
  const std::vector<int> size = site.integers("pool_size");
  auto plan =
      plan_pool(site.window_axis(0, size.at(0)), site.window_axis(1, size.at(1)), scale, counts_padding);
  if (!plan) throw Declined{"a window lies wholly in the padding"};
  return std::move(*plan);
}

void emit_pool(Site& site, std::string_view kernel, const PoolPlan& plan, std::vector<std::string> fields) {
  const std::vector<int> shape = site.shape(kX);
  fields.insert(
      fields.begin(),
      {fmt::format(".rows = {}", site.constant(plan.rows)),
       fmt::format(".columns = {}", site.constant(plan.columns)),
       fmt::format(".height = {}, .width = {}, .channel_count = {}, .row_bytes = {}, .flip = {}",
                   plan.rows.size(), plan.columns.size(), shape[3], shape[2] * shape[3], site.flip(kX))});
  site.use("pool");
  site.define("hvx_pool_layer", "layer", fields);
  const int images = shape[0];
  site.repeat(images, {fmt::format("{}(&layer, {}, {});", kernel,
                                   item(site.input(kX), images, product(shape) / images),
                                   item(site.output(), images, product(site.result_shape()) / images))});
}

}  // namespace

void emit_max_pool(Site& site) {
  emit_pool(site, "hvx_max_pool", plan_windows(site, 1, false), {});
}

void emit_average_pool(Site& site) {
  const Quantization input = site.quantization(kXScale);
  const Quantization output = site.quantization(kYScale);
  if (site.shape(kX)[1] * site.shape(kX)[2] > 1 << 23) throw Declined{"a sum could overflow"};
  const PoolPlan plan = plan_windows(site, static_cast<double>(input.scale) / output.scale,
                                     site.integer("count_include_pad") != 0);
  emit_pool(site, "hvx_average_pool", plan,
            {fmt::format(".zero_point = {}, .scales = {}", input.zero_point, site.constant(plan.scales)),
             fmt::format(".output = {}", initializer(output.output(true)))});
}

void emit_softmax(Site& site) {
  const Quantization input = site.quantization(kXScale);
  const Quantization output = site.quantization(kYScale);
  if (output.scale <= 0x1p-13F) throw Declined{"the output's scale is below 2^-13"};
  const int columns = site.shape(kX).back();
  site.use("softmax");
  site.define("hvx_softmax_layer", "layer",
              {fmt::format(".planes = {}", site.constant(exponential_planes(input.scale))),
               fmt::format(".inverse_scale = {}, .columns = {}, .flip = {}",
                           c::float_literal(1 / output.scale), columns, input.flip),
               fmt::format(".output = {}", initializer(output.output(true)))});
  const std::string scratch = site.scratch(int64_t{4} * round_up(columns, kVectorBytes));
  site.write("hvx_softmax(&layer, {}, {}, {}, {});", site.input(kX), site.output(),
             product(site.shape(kX)) / columns, scratch);
}

}  // namespace rewrite::hvx

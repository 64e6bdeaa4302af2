// Hooks for convolutions and dense layers of 16-bit activations.
#include "kernels/hvx/hooks/emitters.hpp"
#include "kernels/hvx/hooks/filters.hpp"
#include "kernels/hvx/sixteen_bit.hpp"

namespace rewrite::hvx {
namespace {

template <typename Plan>
Plan required(std::optional<Plan> plan) {
  if (!plan) throw Declined{"a weight scale, a bias or a sum is out of range"};
  return std::move(*plan);
}

std::vector<std::string> fields_of(const hvx_image16& image) {
  const auto axis = [](std::string_view name, const hvx_axis16& a) {
    return fmt::format(
        ".image.{} = {{.size = {}, .outputs = {}, .taps = {}, .stride = {}, .dilation = {}, .before = {}}}",
        name, a.size, a.outputs, a.taps, a.stride, a.dilation, a.before);
  };
  return {axis("rows", image.rows), axis("columns", image.columns),
          fmt::format(".image.channel_count = {}, .image.zero_point = {}, .image.flip = {}",
                      image.channel_count, image.zero_point, image.flip),
          fmt::format(".image.band_rows = {}, .image.band_stride = {}", image.band_rows, image.band_stride)};
}

int depth_of(const Convolution& convolution) {
  return static_cast<int>(convolution.filters.front().codes.size());
}

// `dot` leads to the fields of the hvx_matmul16_layer.
std::vector<std::string> product_fields(Site& site, const Convolution& convolution, std::string_view dot) {
  const ProductPlan16 plan = required(plan_product16(convolution));
  return {fmt::format("{}weights = {}", dot, site.constant(plan.weights)),
          fmt::format("{}blocks = {}", dot, site.constant(plan.blocks)),
          fmt::format("{0}depth = {1}, {0}columns = {2}, {0}y_stride = {3}, {0}y_flip = {4}", dot,
                      depth_of(convolution), convolution.outputs() / convolution.groups,
                      convolution.outputs(), convolution.output.flip)};
}

std::string tile_scratch(Site& site, const Convolution& convolution) {
  return site.scratch(int64_t{4} * kVectorBytes * divide_up(depth_of(convolution), kLanes16));
}

Convolution with_numbers(Site& site, Convolution convolution) {
  convolution.filters = read_filters(site);
  convolution.input = site.quantization(kXScale, 16);
  convolution.output = site.quantization(kYScale, 16);
  site.use16("products16");
  site.use_header("tile", false);
  return convolution;
}

// Each pixel is a row of the product.
void emit_matmul(Site& site, const Convolution& convolution) {
  std::vector<std::string> fields = product_fields(site, convolution, ".");
  fields.push_back(fmt::format(".x_flip = {}", convolution.input.flip));
  site.define("hvx_matmul16_layer", "layer", fields);
  const std::string scratch = tile_scratch(site, convolution);
  site.write("hvx_matmul16(&layer, {}, {}, {}, {});", site.input(kX), site.output(),
             product(site.shape(kX)) / convolution.channels, scratch);
}

}  // namespace

void emit_conv2d16(Site& site) {
  const std::vector<int> weights = site.shape(kWeights);
  const Convolution convolution = with_numbers(site, {.rows = site.window_axis(0, weights[1]),
                                                      .columns = site.window_axis(1, weights[2]),
                                                      .filter_width = weights[2],
                                                      .channels = site.shape(kX).back(),
                                                      .groups = site.integer("groups")});
  if (convolution.is_pointwise()) return emit_matmul(site, convolution);
  check_geometry(convolution);

  const int images = site.shape(kX).front();
  const std::string x = item(site.input(kX), images, 2 * product(site.shape(kX)) / images);
  const std::string y = item(site.output(), images, 2 * product(site.result_shape()) / images);
  const hvx_image16 image = plan_image16(convolution);
  const int64_t band_elements = int64_t{image.band_rows} * image.band_stride;
  if (band_elements > 1 << 28) throw Declined{"the padded image is too large"};
  std::vector<std::string> fields = fields_of(image);
  if (convolution.is_depthwise()) {
    const DepthwisePlan16 plan = required(plan_depthwise16(convolution));
    fields.push_back(fmt::format(".weights = {}", site.constant(plan.weights)));
    fields.push_back(fmt::format(".scales = {}", site.constant(plan.scales)));
    fields.push_back(fmt::format(".pixels = {}, .y_flip = {}", plan.pixels, convolution.output.flip));
    site.define("hvx_depthwise16_layer", "layer", fields);
    // The last run may be read in full, though the row ends inside it.
    const std::string band = site.scratch(2 * (band_elements + int64_t{plan.pixels} * convolution.channels));
    return site.repeat(images, {fmt::format("hvx_depthwise16(&layer, {}, {}, {});", x, y, band)});
  }
  std::ranges::move(product_fields(site, convolution, ".product."), std::back_inserter(fields));
  fields.push_back(fmt::format(".groups = {}", convolution.groups));
  site.define("hvx_conv16_layer", "layer", fields);
  const std::string band = site.scratch(2 * band_elements);
  const std::string strip = site.scratch(int64_t{2} * HVX_STRIP16 * (depth_of(convolution) + kLanes16));
  const std::string scratch = tile_scratch(site, convolution);
  site.repeat(images, {fmt::format("hvx_conv16(&layer, {}, {}, {}, {}, {});", x, y, band, strip, scratch)});
}

void emit_dense16(Site& site) {
  emit_matmul(site, with_numbers(site, {.channels = site.shape(kX).back()}));
}

}  // namespace rewrite::hvx

// Hooks for convolutions and dense layers.
#include "kernels/hvx/hooks/emitters.hpp"
#include "kernels/hvx/hooks/filters.hpp"
#include "kernels/hvx/table.hpp"

namespace rewrite::hvx {
namespace {

constexpr int kTable = 9;  // The operand after those of ProductOperand and the result's zero point.

std::string initializer(const hvx_band& band) {
  return fmt::format(
      "{{.height = {}, .x_stride = {}, .bytes = {}, .top = {}, .left = {}, .row_bytes = {},\n"
      "             .stride = {}, .reach = {}, .zero_point = {}, .flip = {}}}",
      band.height, band.x_stride, band.bytes, band.top, band.left, band.row_bytes, band.stride, band.reach,
      band.zero_point, band.flip);
}

// The initializer of the layer's hvx_activation, which starts from unsigned codes.
std::string activation(Site& site, int flip) {
  std::array<uint8_t, 256> table{};
  const auto entry = [&](int code) {
    return site.has_operand(kTable) ? static_cast<int>(site.literal(kTable).integer(code ^ flip))
                                    : code - flip;
  };
  int steepest = 1;
  for (int code = 0; code < 256; ++code) {
    table[code] = static_cast<uint8_t>(entry(code));
    if (code > 0) steepest = std::max(steepest, std::abs(entry(code) - entry(code - 1)));
  }
  site.tolerate(steepest);
  TablePlan plan = plan_table(table);
  if (plan.flip != 0) plan = {.entries = table};
  const std::string clamp = fmt::format(".low = {}, .high = {}, .offset = {}", plan.first, plan.last,
                                        plan.offset.value_or(-plan.first));
  if (plan.offset) return fmt::format("{{{}}}", clamp);
  return fmt::format("{{{}, .segments = {}, .entries = {}}}", clamp, plan.segments(),
                     site.constant(std::vector(plan.entries.begin(), plan.entries.end())));
}

std::string scratch_or_null(Site& site, int bytes) {
  return bytes == 0 ? "NULL" : site.scratch(bytes);
}

std::string initializer(Site& site, const ProductPlan& plan) {
  const std::string weights = site.constant(plan.weights);
  const std::string channels = site.constant(plan.channels);
  const std::string octets = site.constant(plan.octets);
  const std::string pieces = site.constant(plan.pieces);
  return fmt::format(
      "{{.weights = {},\n     .channels = {},\n     .first_column = {}, .columns = {},\n"
      "     .octets = {}, .octet_count = {},\n     .pieces = {},\n     .masks = {}, .piece_count = {}}}",
      weights, channels, plan.first_column, plan.columns, octets, plan.octets.size(), pieces,
      site.constant(plan.masks), plan.pieces.size());
}

// These two define the layer, and give the statement that runs it on one image.
std::string call_products(Site& site, const Convolution& convolution, const std::string& x,
                          const std::string& y, int pitch) {
  const ConvolutionPlan plan = plan_convolution(convolution, pitch);
  const hvx_conv_layer& layer = plan.layer;
  std::vector<std::string> products;
  for (const ProductPlan& product : plan.products) products.push_back(initializer(site, product));
  site.use("product");
  site.define("hvx_product", "products[]", products);
  site.define("hvx_conv_layer", "layer",
              {fmt::format(".products = products, .product_count = {}, .has_one_zero_point = {}",
                           products.size(), layer.has_one_zero_point),
               fmt::format(".band = {}", initializer(layer.band)),
               fmt::format(".height = {}, .width = {}, .strip_height = {}, .direct_height = {}", layer.height,
                           layer.width, layer.strip_height, layer.direct_height),
               fmt::format(".copies = {}, .copy_bytes = {}", layer.copies, layer.copy_bytes),
               fmt::format(".starts = {}", site.constant(plan.starts)),
               fmt::format(".last_starts = {}", site.constant(plan.last_starts)),
               fmt::format(".y_stride = {}, .loose_rows = {}, .zero_point = {}, .precise = {}",
                           layer.y_stride, layer.loose_rows, layer.zero_point, layer.precise),
               fmt::format(".activation = {}", activation(site, convolution.output.flip))});
  const std::string sums = site.scratch(plan.sum_bytes);
  return fmt::format("hvx_conv(&layer, {}, {}, {}, {});", x, y, sums, scratch_or_null(site, plan.band_bytes));
}

std::string call_depthwise(Site& site, Convolution convolution, const std::string& x, const std::string& y) {
  const int flip = convolution.output.flip;
  const DepthwisePlan plan = plan_depthwise(std::move(convolution));
  const hvx_depthwise_layer& layer = plan.layer;
  std::vector<std::string> fields{
      fmt::format(".layer.weights = {}", site.constant(plan.weights)),
      fmt::format(".layer.channels = {}", site.constant(plan.channels)),
      fmt::format(".layer.band = {}", initializer(layer.band)),
      fmt::format(".layer.height = {}, .layer.row_bytes = {}", layer.height, layer.row_bytes),
      fmt::format(".layer.run_bytes = {}, .layer.run_step = {}", layer.run_bytes, layer.run_step),
      fmt::format(".layer.zero_point = {}, .layer.precise = {}", layer.zero_point, layer.precise),
      fmt::format(".layer.activation = {}", activation(site, flip))};
  site.use("depthwise");
  const auto* small = std::get_if<hvx_depthwise_3x3_layer>(&plan.kernel);
  if (small != nullptr) {
    fields.push_back(fmt::format(".tap_step = {}, .margin = {}, .end_rows = {}", small->tap_step,
                                 small->margin, small->end_rows));
  } else {
    const auto& any = std::get<hvx_depthwise_taps>(plan.kernel);
    fields.push_back(fmt::format(".taps = {}", site.constant(plan.taps)));
    fields.push_back(fmt::format(".quads = {}, .strip_height = {}, .surplus = {}, .channel_count = {}",
                                 any.quads, any.strip_height, any.surplus, any.channel_count));
  }
  site.define(small != nullptr ? "hvx_depthwise_3x3_layer" : "hvx_depthwise_taps", "layer", fields);
  const std::string first = site.scratch(plan.scratch_bytes[0]);
  return fmt::format("{}(&layer, {}, {}, {}, {});", small != nullptr ? "hvx_depthwise_3x3" : "hvx_depthwise",
                     x, y, first, scratch_or_null(site, plan.scratch_bytes[1]));
}

// `convolution` has its geometry, and gets its numbers here.
void emit_convolution(Site& site, Convolution convolution, int images) {
  check_geometry(convolution);
  convolution.filters = read_filters(site);
  convolution.input = site.quantization(kXScale);
  convolution.output = site.quantization(kYScale);
  if (!fits_kernels(convolution)) throw Declined{"a weight scale, a bias or a sum is out of range"};
  site.use_header("convolution");
  site.use_header("activation", false);
  site.use("band");
  site.use("copy");
  const int outputs = convolution.outputs();
  const int pitch = !convolution.is_depthwise() && gains_by_pitch(convolution) ? site.pitch() : outputs;
  const std::string x = item(site.input(kX), images, product(site.shape(kX)) / images);
  const std::string y = item(site.output(), images, product(site.result_shape()) / images / outputs * pitch);
  site.repeat(images, {convolution.is_depthwise() ? call_depthwise(site, std::move(convolution), x, y)
                                                  : call_products(site, convolution, x, y, pitch)});
}

}  // namespace

void emit_conv2d(Site& site) {
  const std::vector<int> weights = site.shape(kWeights);
  Convolution convolution{.rows = site.window_axis(0, weights[1]).trimmed(),
                          .columns = site.window_axis(1, weights[2]).trimmed(),
                          .filter_width = weights[2],
                          .channels = site.shape(kX).back(),
                          .groups = site.integer("groups")};
  int images = site.shape(kX).front();
  if (convolution.is_pointwise()) {  // A batch is then one tall image.
    convolution.rows.size = convolution.rows.outputs = images * convolution.rows.size;
    images = 1;
  }
  emit_convolution(site, std::move(convolution), images);
}

void emit_dense(Site& site) {
  const int depth = site.shape(kX).back();
  const int rows = product(site.shape(kX)) / depth;
  emit_convolution(site, {.columns = {.size = rows, .outputs = rows}, .channels = depth}, 1);
}

}  // namespace rewrite::hvx

// Hooks for convolutions and dense layers. The C pads one image into scratch memory, unless the kernel can
// read it where it lies, and then makes one call for each run of groups.
#include "kernels/hvx/convolution.hpp"
#include "kernels/hvx/hooks/site.hpp"

namespace rewrite::hvx {
namespace {

enum Operand : uint8_t { kX, kXScale, kWeights = 3, kWeightScale, kWeightZero, kBias, kYScale };

std::vector<Filter> read_filters(const Site& site) {
  const int outputs = site.shape(kWeights).front();
  const int size = product(site.shape(kWeights)) / outputs;
  const int flip = site.flip(kWeights);
  const uint8_t* bytes = site.literal(kWeights).data<uint8_t>();
  std::vector<Filter> filters(outputs);
  for (int i = 0; i < outputs; ++i) {
    const auto parameter = [&](int operand) {
      const Tensor& tensor = site.literal(operand);
      if (tensor.count() != 1 && tensor.count() != outputs) {
        throw Declined{"a parameter does not fit the weights"};
      }
      return tensor.real(tensor.count() == 1 ? 0 : i);
    };
    filters[i] = {.codes = std::vector<uint8_t>(size),
                  .zero_point = static_cast<int>(parameter(kWeightZero)) + flip,
                  .scale = static_cast<float>(parameter(kWeightScale)),
                  .bias = static_cast<float>(parameter(kBias))};
    for (uint8_t& code : filters[i].codes) code = *bytes++ ^ flip;
  }
  return filters;
}

// Adds the statements that make unsigned codes of `x` and surround them with its zero point.
std::string pad(Site& site, const Convolution& convolution, const std::string& x,
                std::vector<std::string>& statements) {
  const Axis& rows = convolution.rows;
  const Axis& columns = convolution.columns;
  const int row_bytes = convolution.padded_row_bytes();
  std::string padded = site.scratch(rows.reach() * row_bytes + 2 * kVectorBytes);
  site.use("copy");
  if (rows.used() < rows.reach() || columns.used() < columns.reach()) {
    statements.push_back(
        fmt::format("hvx_fill({}, {}, {});", convolution.input.zero_point, padded, rows.reach() * row_bytes));
  }
  const int joined = columns.used() == columns.size && columns.size == columns.reach() ? rows.used() : 1;
  statements.push_back(fmt::format(
      "hvx_copy_rows({}, {}, {}, {}, {}, {}, {});", x, columns.size * convolution.channels,
      offset(padded, rows.before * row_bytes + columns.before * convolution.channels), row_bytes,
      rows.used() / joined, joined * columns.used() * convolution.channels, convolution.input.flip));
  return padded;
}

void define(Site& site, const DepthwisePlan& plan) {
  const hvx_depthwise_layer& layer = plan.layer;
  site.define("hvx_depthwise_layer", "layer",
              {fmt::format(".weights = {}", site.constant(plan.weights)),
               fmt::format(".channels = {}", site.constant(plan.channels)),
               fmt::format(".taps = {}", site.constant(plan.taps)),
               fmt::format(".quads = {}, .channel_count = {}, .pixels = {}", layer.quads, layer.channel_count,
                           layer.pixels),
               fmt::format(".windows = {}", initializer(layer.windows)),
               fmt::format(".output = {}", initializer(layer.output))});
}

void define(Site& site, std::string_view name, const ProductPlan& plan) {
  const hvx_matmul_layer& layer = plan.layer.product;
  const std::string_view dot = plan.pieces.empty() ? "." : ".product.";
  std::vector<std::string> fields{
      fmt::format("{}weights = {}", dot, site.constant(plan.weights)),
      fmt::format("{}channels = {}", dot, site.constant(plan.channels)),
      fmt::format("{0}depth = {1}, {0}columns = {2}", dot, layer.depth, layer.columns),
      fmt::format("{0}x_stride = {1}, {0}y_stride = {2}", dot, layer.x_stride, layer.y_stride),
      fmt::format("{}output = {}", dot, initializer(layer.output))};
  if (plan.pieces.empty()) return site.define("hvx_matmul_layer", name, fields);
  fields.push_back(fmt::format(".windows = {}", initializer(plan.layer.windows)));
  fields.push_back(fmt::format(".pieces = {}", site.constant(plan.pieces)));
  fields.push_back(
      fmt::format(".piece_count = {}, .strip_height = {}", plan.layer.piece_count, plan.layer.strip_height));
  site.define("hvx_conv_layer", name, fields);
}

void add_products(Site& site, const Convolution& convolution, const std::string& x, const std::string& y,
                  std::vector<std::string>& statements) {
  const std::vector<ProductPlan> plans = plan_products(convolution);
  site.use("matmul");
  if (plans.front().pieces.empty()) {
    define(site, "layer", plans.front());
    const std::string codes = convolution.input.flip == 0 ? x : pad(site, convolution, x, statements);
    statements.push_back(fmt::format("hvx_matmul(&layer, {}, {}, {});", codes, y, plans.front().rows()));
    return;
  }
  const std::string padded = pad(site, convolution, x, statements);
  int64_t strip_bytes = 0;
  for (const ProductPlan& plan : plans) {
    const hvx_conv_layer& layer = plan.layer;
    strip_bytes =
        std::max(strip_bytes, int64_t{layer.strip_height} * layer.windows.width * layer.product.x_stride);
  }
  const std::string strip = site.scratch(strip_bytes);
  for (const ProductPlan& plan : plans) {
    const std::string name = plans.size() == 1 ? "layer" : fmt::format("from_channel_{}", plan.first_output);
    define(site, name, plan);
    statements.push_back(
        fmt::format("hvx_conv(&{}, {}, {}, {});", name, padded, offset(y, plan.first_output), strip));
  }
}

// Only at stride 1 does a vector hold several pixels. With few channels it is quicker to compute every column
// that way, and then keep the wanted ones.
void add_depthwise(Site& site, Convolution convolution, const std::string& x, const std::string& y,
                   std::vector<std::string>& statements) {
  const int channels = convolution.channels;
  const int pixels = convolution.rows.outputs * convolution.columns.outputs;
  const int surplus = kVectorBytes / channels > convolution.columns.stride ? convolution.columns.stride : 1;
  convolution.columns.outputs *= surplus;
  convolution.columns.stride /= surplus;
  site.use("depthwise");
  define(site, plan_depthwise(convolution));
  const std::string padded = pad(site, convolution, x, statements);
  const std::string all = surplus == 1 ? y : site.scratch(int64_t{surplus} * pixels * channels);
  statements.push_back(fmt::format("hvx_depthwise(&layer, {}, {});", padded, all));
  if (surplus == 1) return;
  statements.push_back(fmt::format("hvx_copy_rows({0}, {1}, {2}, {3}, {4}, {3}, 0);", all, surplus * channels,
                                   y, channels, pixels));
}

// Every count of bytes in the plans rests on this, so it comes before them.
void check_geometry(const Convolution& convolution) {
  const Axis& rows = convolution.rows;
  const Axis& columns = convolution.columns;
  if (static_cast<double>(rows.reach()) * columns.reach() * convolution.channels > 0x1p28) {
    throw Declined{"the padded image is too large"};
  }
  if (rows.used() == 0 || columns.used() == 0) throw Declined{"every window lies wholly in the padding"};
}

// `convolution` has its geometry, and gets its numbers here.
void emit_convolution(Site& site, Convolution convolution, int images) {
  check_geometry(convolution);
  convolution.filters = read_filters(site);
  convolution.input = site.quantization(kXScale);
  convolution.output = site.quantization(kYScale);
  if (!fits_kernels(convolution)) throw Declined{"a weight scale, a bias or a sum is out of range"};
  const std::string x = item(site.input(kX), images, product(site.shape(kX)) / images);
  const std::string y = item(site.output(), images, product(site.result_shape()) / images);
  std::vector<std::string> statements;
  if (convolution.is_depthwise()) {
    add_depthwise(site, std::move(convolution), x, y, statements);
  } else {
    add_products(site, convolution, x, y, statements);
  }
  site.repeat(images, statements);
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

// Hooks for the ops that give each column of a row its own gain and bias: norms, and arithmetic with
// constants.
#include <cmath>
#include <utility>

#include "kernels/hvx/hooks/operators.hpp"

namespace rewrite::hvx {
namespace {

enum Operand : uint8_t { kX, kXScale };

std::vector<double> reals(const Site& site, int operand) {
  const Tensor& tensor = site.literal(operand);
  std::vector<double> values(tensor.count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = tensor.real(static_cast<int64_t>(i));
  return values;
}

// The constants of hvx_affine and hvx_norm. Both lists repeat up to `columns`.
std::vector<int32_t> column_constants(const std::vector<double>& gains, const std::vector<double>& biases,
                                      double output_scale, int columns) {
  constexpr size_t kWords = kVectorBytes / 4;
  std::vector<int32_t> constants(size_t{3} * round_up(columns, kVectorBytes));
  for (size_t column = 0; std::cmp_less(column, columns); ++column) {
    const double gain = gains[column % gains.size()] / output_scale;
    const double bias = biases[column % biases.size()] / output_scale;
    // A product that saturates is 8,192 steps or more, and the bias must not bring that back into range.
    if (!(std::abs(bias) <= 4096)) throw Declined{"a bias is over 4,096 steps"};
    if (!(std::abs(gain) < 0x1p60)) throw Declined{"a gain is over 2^60 steps"};
    int exponent = 0;
    const double significand = std::frexp(gain, &exponent);
    const size_t at = (column / kVectorBytes * 4 + column % 4) * 3 * kWords + column % kVectorBytes / 4;
    constants[at] = static_cast<int32_t>(std::ldexp(significand, 31));
    constants[at + kWords] = std::max(exponent + 16, -31);
    constants[at + 2 * kWords] = static_cast<int32_t>(std::lround(std::ldexp(bias, 16)));
  }
  return constants;
}

hvx_rows rows_of(const Site& site) {
  const std::vector<int> shape = site.shape(kX);
  const int columns = product(std::span(shape).subspan(site.integer("axis")));
  if (columns > 1 << 16) throw Declined{"a sum could overflow"};
  const Quantization input = site.quantization(kXScale);
  if (input.scale < 0x1p-40F || input.scale > 0x1p40F)
    throw Declined{"a square could leave the range of f32"};
  return {product(shape) / columns, columns,   site.integer("centered") != 0, input.scale,
          input.zero_point,         input.flip};
}

std::string fields_of(const hvx_rows& rows) {
  return fmt::format(".rows = {}, .columns = {}, .centered = {}, .scale = {}, .zero_point = {}, .flip = {}",
                     rows.rows, rows.columns, rows.centered, c::float_literal(rows.scale), rows.zero_point,
                     rows.flip);
}

}  // namespace

void emit_affine(Site& site) {
  enum : uint8_t { kBelow = 3, kAbove, kDivisor, kBias, kYScale };
  const Quantization input = site.quantization(kXScale);
  const Quantization output = site.quantization(kYScale);
  const std::vector<double> divisors = reals(site, kDivisor);
  const int period = static_cast<int>(divisors.size());
  const int columns = period * std::max(kVectorBytes / period, 1);
  const auto constants = [&](int operand) {
    std::vector<double> gains = reals(site, operand);
    for (int i = 0; i < period; ++i) gains.at(i) *= input.scale / divisors[i];
    return site.constant(column_constants(gains, reals(site, kBias), output.scale, columns));
  };
  site.use("affine");
  site.define(
      "hvx_affine_layer", "layer",
      {fmt::format(".below = {}", constants(kBelow)), fmt::format(".above = {}", constants(kAbove)),
       fmt::format(".columns = {}, .zero_point = {}, .flip = {}", columns, input.zero_point, input.flip),
       fmt::format(".output = {}", initializer(output.output(true)))});
  const std::string x = site.input(kX);
  site.write("hvx_affine(&layer, {}, {}, {});", x, site.output(), product(site.shape(kX)));
}

void emit_variance(Site& site) {
  site.use("norm");
  site.define("hvx_rows", "rows", {fields_of(rows_of(site))});
  const std::string x = site.input(kX);
  site.write("hvx_variance(&rows, {}, {});", x, site.output());
}

void emit_norm(Site& site) {
  enum : uint8_t { kDivisor = 3, kGain, kBias, kYScale };
  const hvx_rows rows = rows_of(site);
  const Quantization output = site.quantization(kYScale);
  const std::string constants =
      site.constant(column_constants(reals(site, kGain), reals(site, kBias), output.scale, rows.columns));
  const auto epsilon = static_cast<float>(site.call().attribute("epsilon").real());
  site.use("norm");
  site.define("hvx_norm_layer", "layer",
              {fmt::format(".rows = {{{}}}", fields_of(rows)),
               fmt::format(".constants = {}, .epsilon = {}", constants, c::float_literal(epsilon)),
               fmt::format(".output = {}", initializer(output.output(true)))});
  const std::string x = site.input(kX);
  const std::string divisors = site.input(kDivisor);
  site.write("hvx_norm(&layer, {}, {}, {});", x, divisors, site.output());
}

}  // namespace rewrite::hvx

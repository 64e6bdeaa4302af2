// Hooks for the ops that give each column or channel its own gain and bias: norms, and arithmetic
// with constants.
#include <cmath>
#include <utility>

#include "kernels/hvx/c/hvx_operators.h"
#include "kernels/hvx/hooks/emitters.hpp"

namespace rewrite::hvx {
namespace {

enum Operand : uint8_t { kX, kXScale };

std::vector<double> reals(const Site& site, int operand) {
  const Tensor& tensor = site.literal(operand);
  std::vector<double> values(tensor.count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = tensor.real(static_cast<int64_t>(i));
  return values;
}

// Both are in output steps.
hvx_gain encode_gain(double gain, double bias) {
  // A product that saturates is 8,192 steps or more, and the bias must not bring that back into range.
  if (!(std::abs(bias) <= 4096)) throw Declined{"a bias is over 4,096 steps"};
  if (!(std::abs(gain) < 0x1p60)) throw Declined{"a gain is over 2^60 steps"};
  int exponent = 0;
  const double significand = std::frexp(gain, &exponent);
  return {.multiplier = static_cast<int32_t>(std::ldexp(significand, 31)),
          .shift = std::max(exponent + 16, -31),
          .fraction = static_cast<int32_t>(std::lround(std::ldexp(bias, 16)))};
}

// The constants of hvx_affine and hvx_norm. Both lists repeat up to `columns`.
std::vector<int32_t> column_constants(const std::vector<double>& gains, const std::vector<double>& biases,
                                      double output_scale, int columns) {
  constexpr size_t kWords = kVectorBytes / 4;
  std::vector<int32_t> constants(size_t{3} * round_up(columns, kVectorBytes));
  for (size_t column = 0; std::cmp_less(column, columns); ++column) {
    const hvx_gain gain = encode_gain(gains[column % gains.size()] / output_scale,
                                      biases[column % biases.size()] / output_scale);
    const size_t at = (column / kVectorBytes * 4 + column % 4) * 3 * kWords + column % kVectorBytes / 4;
    constants[at] = gain.multiplier;
    constants[at + kWords] = gain.shift;
    constants[at + 2 * kWords] = gain.fraction;
  }
  return constants;
}

hvx_rows rows_of(const Site& site, int axis, bool centered) {
  const std::vector<int> shape = site.shape(kX);
  const int columns = product(std::span(shape).subspan(axis));
  if (columns > 1 << 21) throw Declined{"a sum could overflow"};
  const Quantization input = site.quantization(kXScale);
  if (input.scale < 0x1p-40F || input.scale > 0x1p40F) {
    throw Declined{"a square could leave the range of f32"};
  }
  return {product(shape) / columns, columns, centered, input.scale, input.zero_point, input.flip};
}

hvx_rows rows_of(const Site& site) {
  return rows_of(site, site.integer("axis"), site.integer("centered") != 0);
}

std::string epsilon_of(const Site& site) {
  return c::float_literal(static_cast<float>(site.call().attribute("epsilon").real()));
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
  site.use("norm");
  site.define("hvx_norm_layer", "layer",
              {fmt::format(".rows = {{{}}}", fields_of(rows)),
               fmt::format(".constants = {}, .epsilon = {}", constants, epsilon_of(site)),
               fmt::format(".output = {}", initializer(output.output(true)))});
  const std::string x = site.input(kX);
  const std::string divisors = site.input(kDivisor);
  site.write("hvx_norm(&layer, {}, {}, {});", x, divisors, site.output());
}

void emit_group_norm(Site& site) {
  enum : uint8_t { kGain = 3, kBias, kYScale };
  const hvx_rows rows = rows_of(site, 2, true);
  const Quantization output = site.quantization(kYScale);
  const std::vector<double> biases = reals(site, kBias);
  std::vector<hvx_gain> gains;
  gains.reserve(biases.size());
  for (const double gain : reals(site, kGain)) {
    gains.push_back(encode_gain(gain / output.scale, biases.at(gains.size()) / output.scale));
  }
  site.use("norm");
  site.define("hvx_group_norm_layer", "layer",
              {fmt::format(".rows = {{{}}}", fields_of(rows)),
               fmt::format(".gains = {}, .channel_count = {}, .pixels = {}, .epsilon = {}",
                           site.constant(gains), gains.size(), site.shape(kX).back(), epsilon_of(site)),
               fmt::format(".output = {}", initializer(output.output(true)))});
  const std::string x = site.input(kX);
  site.write("hvx_group_norm(&layer, {}, {});", x, site.output());
}

}  // namespace rewrite::hvx

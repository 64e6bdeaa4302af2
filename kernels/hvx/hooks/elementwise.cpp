// Hooks for tables, quantization, and sums, products, quotients and choices of quantized tensors.
#include <cmath>
#include <numeric>

#include "kernels/hvx/binary.hpp"
#include "kernels/hvx/c/hvx_operators.h"
#include "kernels/hvx/hooks/emitters.hpp"
#include "kernels/hvx/table.hpp"

namespace rewrite::hvx {
namespace {

// The operands of qnn.add and its kin.
enum Operand : uint8_t { kA, kAScale, kB = 3, kBScale, kYScale = 6 };

// Whether the operand only repeats along the result's leading axes, as a bias does.
bool is_periodic(const Site& site, int operand) {
  std::vector<int> shape = site.shape(operand);
  shape.erase(shape.begin(), std::ranges::find_if(shape, [](int extent) { return extent > 1; }));
  return std::equal(shape.rbegin(), shape.rend(), site.result_shape().rbegin());
}

// Such an operand is repeated only over a piece of the result, which keeps the arena small. Returns false if
// the operand is not periodic, or if the result has too few pieces.
bool call_in_pieces(Site& site, std::string_view kernel, int periodic) {
  constexpr int64_t kLeastPiece = 8192;  // Bytes, beside which the cost of a call is small.
  const int whole = periodic == kA ? kB : kA;
  const int count = product(site.result_shape());
  const int period = product(site.shape(periodic));
  const int64_t unit = std::lcm(int64_t{period}, int64_t{kVectorBytes});
  const int64_t piece = (kLeastPiece + unit - 1) / unit * unit;
  if (count < 2 * piece || product(site.shape(whole)) != count || !is_periodic(site, periodic)) return false;
  const std::string repeated = site.scratch(piece);
  site.use("copy");
  site.write("hvx_repeat({}, {}, 1, {}, {});", site.input(periodic), repeated, piece / period, period);
  const std::string moving = site.input(whole) + " + at";
  site.write(
      "for (int at = 0; at < {0}; at += {1}) {{\n"
      "  {2}(&layer, {3}, {4}, {5} + at, {0} - at < {1} ? {0} - at : {1});\n"
      "}}",
      count, piece, kernel, whole == kA ? moving : repeated, whole == kA ? repeated : moving, site.output());
  return true;
}

void call_binary(Site& site, std::string_view file, std::string_view kernel) {
  site.use(file);
  if (call_in_pieces(site, kernel, kA) || call_in_pieces(site, kernel, kB)) return;
  const std::string a = broadcast(site, kA);
  const std::string b = broadcast(site, kB);
  site.write("{}(&layer, {}, {}, {}, {});", kernel, a, b, site.output(), product(site.result_shape()));
}

void define(Site& site, const hvx_binary_layer& layer) {
  const auto operand = [](char name, const hvx_operand& value) {
    return fmt::format(".{} = {{.zero_point = {}, .flip = {}, .weight = {}}}", name, value.zero_point,
                       value.flip, value.weight);
  };
  site.define(
      "hvx_binary_layer", "layer",
      {operand('a', layer.a), operand('b', layer.b),
       fmt::format(".scale = {{.multiplier = {}, .shift = {}}}", layer.scale.multiplier, layer.scale.shift),
       fmt::format(".output = {}", initializer(layer.output))});
}

void define(Site& site, const hvx_add_layer& layer) {
  site.define("hvx_add_layer", "layer",
              {fmt::format(".a_digits = {{{:d}}}, .b_digits = {{{:d}}}", fmt::join(layer.a_digits, ", "),
                           fmt::join(layer.b_digits, ", ")),
               fmt::format(".low_bias = {}, .high_bias = {}, .shift = {}, .flip = {}", layer.low_bias,
                           layer.high_bias, layer.shift, layer.flip)});
}

template <typename Layer>
void emit_checked(Site& site, const Checked<Layer>& plan, std::string_view kernel) {
  site.write("/* Off by one for {} of the 65,536 pairs of codes. */", plan.misses);
  define(site, plan.layer);
  call_binary(site, "binary", kernel);
}

void emit_sum(Site& site, int b_sign) {
  const Sum sum{site.relative_quantization(kAScale), site.relative_quantization(kBScale),
                site.relative_quantization(kYScale), b_sign};
  if (const auto plan = plan_add(sum)) return emit_checked(site, *plan, "hvx_add");
  if (const auto plan = plan_wide_add(sum)) return emit_checked(site, *plan, "hvx_add_wide");
  throw Declined{"at these scales integers would too often round otherwise than f32"};
}

// The table of hvx_divide. A divisor of zero gets a scale at which every other dividend saturates.
std::array<uint32_t, 256> quotient_scales(double ratio, int zero_point) {
  std::array<uint32_t, 256> entries{};
  for (int code = 0; code < 256; ++code) {
    const int divisor = code - zero_point;
    const hvx_scale scale = encode_scale(divisor == 0 ? HUGE_VAL : ratio / std::abs(divisor), true);
    const int32_t magnitude = scale.multiplier & ~HVX_DIVIDE_SHIFT_BITS;
    entries[code] = (divisor < 0 ? -magnitude : magnitude) | scale.shift;
  }
  return entries;
}

void call_quantize(Site& site, std::string_view kernel, int bits) {
  const hvx_quantize_layer layer = plan_quantize(site.quantization(1, bits));
  site.use("quantize");
  site.define("hvx_quantize_layer", "layer",
              {fmt::format(".multiplier = {}, .exponent = {}", layer.multiplier, layer.exponent),
               fmt::format(".output = {}", initializer(layer.output))});
  site.write("{}(&layer, {}, {}, {});", kernel, site.input(0), site.output(), product(site.shape(0)));
}

void emit_extreme(Site& site, int flip) {
  const std::string a = broadcast(site, 0);
  const std::string b = broadcast(site, 1);
  site.use("choose");
  site.write("hvx_maximum({}, {}, {}, {}, {});", a, b, site.output(), product(site.result_shape()), flip);
}

}  // namespace

void emit_lut(Site& site) {
  const Tensor& table = site.literal(1);
  if (table.count() != 256) throw Declined{"the table does not have 256 entries"};
  const int count = product(site.shape(0));
  site.use("lut");
  if (bits_of(table.element()) == 32) {
    const std::span<const uint32_t, 256> words(table.data<uint32_t>(), 256);
    const std::string planes = site.constant(byte_planes(words));
    return site.write("hvx_lut_words({}, {}, {}, {});", planes, site.input(0), site.output(), count);
  }
  if (bits_of(table.element()) != 8) throw Declined{"the entries have neither 8 nor 32 bits"};
  const TablePlan plan = plan_table(std::span<const uint8_t, 256>(table.data<uint8_t>(), 256));
  if (plan.offset) {
    return site.write("hvx_clamp({}, {}, {}, {}, {}, {}, {});", plan.flip, plan.first, plan.last,
                      *plan.offset, site.input(0), site.output(), count);
  }
  const std::string entries = site.constant(std::vector(plan.entries.begin(), plan.entries.end()));
  site.define("hvx_table", "table",
              {fmt::format(".entries = {}, .first = {}, .last = {}, .flip = {}", entries, plan.first,
                           plan.last, plan.flip)});
  site.write("hvx_lut(&table, {}, {}, {});", site.input(0), site.output(), count);
}

void emit_quantize(Site& site) {
  call_quantize(site, "hvx_quantize", 8);
}

void emit_quantize16(Site& site) {
  call_quantize(site, "hvx_quantize16", 16);
}

void emit_add(Site& site) {
  emit_sum(site, 1);
}

void emit_subtract(Site& site) {
  emit_sum(site, -1);
}

void emit_multiply(Site& site) {
  const hvx_binary_layer layer =
      plan_multiply(site.quantization(kAScale), site.quantization(kBScale), site.quantization(kYScale));
  define(site, layer);
  call_binary(site, "binary", "hvx_multiply");
}

void emit_divide(Site& site) {
  const Quantization a = site.quantization(kAScale);
  const Quantization b = site.quantization(kBScale);
  const Quantization output = site.quantization(kYScale);
  const double ratio = static_cast<double>(a.scale) / b.scale / output.scale;
  site.define("hvx_divide_layer", "layer",
              {fmt::format(".planes = {}", site.constant(byte_planes(quotient_scales(ratio, b.zero_point)))),
               fmt::format(".a_zero_point = {}, .a_flip = {}, .b_zero_point = {}, .b_flip = {}", a.zero_point,
                           a.flip, b.zero_point, b.flip),
               fmt::format(".output = {}", initializer(output.output(true)))});
  call_binary(site, "divide", "hvx_divide");
}

void emit_maximum(Site& site) {
  emit_extreme(site, site.flip(0));
}

void emit_minimum(Site& site) {
  emit_extreme(site, site.flip(0) ^ 0xFF);
}

void emit_where(Site& site) {
  const std::string condition = broadcast(site, 0);
  const std::string a = broadcast(site, 1);
  const std::string b = broadcast(site, 2);
  site.use("choose");
  site.write("hvx_where({}, {}, {}, {}, {});", condition, a, b, site.output(), product(site.result_shape()));
}

}  // namespace rewrite::hvx

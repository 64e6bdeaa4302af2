// The search for the constants of a quantized sum, with models of the two kernels in c/hvx_binary.c.
#include "kernels/hvx/binary.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <vector>

namespace rewrite::hvx {
namespace {

constexpr int kPairs = 256 * 256;
constexpr int kAllowedMisses = kPairs / 1000;

// ONNX's result for the codes a and b, at index 256 * a + b.
std::vector<uint8_t> expected_codes(const Sum& sum) {
  std::vector<uint8_t> codes(kPairs);
  for (int i = 0; i < kPairs; ++i) {
    const int a_code = i / 256;
    const int b_code = i % 256;
    const float a = static_cast<float>(a_code - sum.a.zero_point) * sum.a.scale;
    const float b = static_cast<float>(sum.b_sign * (b_code - sum.b.zero_point)) * sum.b.scale;
    const float code = std::nearbyint((a + b) / sum.output.scale) + static_cast<float>(sum.output.zero_point);
    codes[i] = static_cast<uint8_t>(std::clamp(code, 0.0F, 255.0F));
  }
  return codes;
}

template <typename Layer, typename Model>
std::optional<Checked<Layer>> check(const Layer& layer, const std::vector<uint8_t>& expected, Model model) {
  int misses = 0;
  for (int i = 0; i < kPairs; ++i) {
    const int error = std::abs(std::clamp(model(i / 256, i % 256), 0, 255) - expected[i]);
    misses += error;
    if (error > 1 || misses > kAllowedMisses) return std::nullopt;
  }
  return Checked<Layer>{layer, misses};
}

// code = (a * a_weight + b * b_weight + bias) >> bits
struct Line {
  int a_weight;
  int b_weight;
  int bias;
  int bits;
};

// The line with these weights that gives every expected code, if there is one.
std::optional<Line> with_exact_bias(Line line, const std::vector<uint8_t>& expected) {
  int least = std::numeric_limits<int>::min();
  int most = std::numeric_limits<int>::max();
  for (int i = 0; i < kPairs && least <= most; ++i) {
    const int threshold = (expected[i] << line.bits) - i / 256 * line.a_weight - i % 256 * line.b_weight;
    if (expected[i] > 0) least = std::max(least, threshold);
    if (expected[i] < 255) most = std::min(most, threshold + (1 << line.bits) - 1);
  }
  if (least > most) return std::nullopt;
  line.bias = std::clamp(line.bias, least, most);
  return line;
}

// Tries weights near the rounded ones for an exact line, and else keeps the rounded ones.
Line fit_line(const Sum& sum, double a_ratio, double b_ratio, int bits,
              const std::vector<uint8_t>& expected) {
  const auto line_at = [&](int a_nudge, int b_nudge) {
    const int a = static_cast<int>(std::lround(std::ldexp(a_ratio, bits))) + a_nudge;
    const int b = static_cast<int>(std::lround(std::ldexp(b_ratio, bits))) + b_nudge;
    const int rounding = (2 * sum.output.zero_point + 1) << (bits - 1);
    return Line{a, b, rounding - a * sum.a.zero_point - b * sum.b.zero_point, bits};
  };
  constexpr std::array kNudges{0, -1, 1, -2, 2, -3, 3};
  for (const int a_nudge : kNudges) {
    for (const int b_nudge : kNudges) {
      if (const auto exact = with_exact_bias(line_at(a_nudge, b_nudge), expected)) return *exact;
    }
  }
  return line_at(0, 0);
}

// Base 128, with the two lower digits from -64 to 63 so that their products fit 16 bits.
void split_digits(int weight, int8_t* digits) {
  for (int i = 0; i < 2; ++i) {
    digits[i] = static_cast<int8_t>(((weight + 64) & 127) - 64);
    weight = (weight - digits[i]) / 128;
  }
  digits[2] = static_cast<int8_t>(weight);
}

hvx_add_layer to_layer(const Line& line, int flip) {
  hvx_add_layer layer{.shift = line.bits - 14, .flip = flip};
  split_digits(line.a_weight, layer.a_digits);
  split_digits(line.b_weight, layer.b_digits);
  // The low bias takes the sign that leaves the lowest digit's sum room in 16 bits.
  const bool downward = layer.a_digits[0] + layer.b_digits[0] > 0;
  layer.low_bias = static_cast<int16_t>((line.bias & 0x3FFF) - (downward ? 0x4000 : 0));
  layer.high_bias = static_cast<int16_t>((line.bias - layer.low_bias) >> 14);
  return layer;
}

int run_add(const hvx_add_layer& layer, int a, int b) {
  const auto digit = [&](int i, int carry) {
    return static_cast<int16_t>(a * layer.a_digits[i] + b * layer.b_digits[i] + carry);
  };
  return digit(2, layer.high_bias + (digit(1, digit(0, layer.low_bias) >> 7) >> 7)) >> layer.shift;
}

}  // namespace

std::optional<Checked<hvx_add_layer>> plan_add(const Sum& sum) {
  if (sum.a.flip != sum.output.flip || sum.b.flip != sum.output.flip) return std::nullopt;
  const double a_ratio = static_cast<double>(sum.a.scale) / sum.output.scale;
  const double b_ratio = static_cast<double>(sum.b.scale) / sum.output.scale;
  const std::vector<uint8_t> expected = expected_codes(sum);
  for (int shift = 7; shift >= 0; --shift) {
    if (std::ldexp(std::max(a_ratio, b_ratio), shift) > 127) continue;  // The top digit is a signed byte.
    const Line line = fit_line(sum, a_ratio, sum.b_sign * b_ratio, 14 + shift, expected);
    const hvx_add_layer layer = to_layer(line, sum.output.flip);
    const auto checked = check(layer, expected, [&](int a, int b) { return run_add(layer, a, b); });
    if (checked) return checked;
  }
  return std::nullopt;
}

std::optional<Checked<hvx_binary_layer>> plan_wide_add(const Sum& sum) {
  const double a_ratio = static_cast<double>(sum.a.scale) / sum.output.scale;
  const double b_ratio = static_cast<double>(sum.b.scale) / sum.output.scale;
  int exponent = 0;
  std::frexp(std::max(a_ratio, b_ratio), &exponent);
  const double unit = std::ldexp(1.0, exponent - 22);
  const hvx_binary_layer layer{
      .a = {sum.a.zero_point, sum.a.flip, static_cast<int32_t>(std::round(a_ratio / unit))},
      .b = {sum.b.zero_point, sum.b.flip, static_cast<int32_t>(std::round(sum.b_sign * b_ratio / unit))},
      .scale = encode_scale(unit, true),
      .output = sum.output.output(true)};
  return check(layer, expected_codes(sum), [&](int a, int b) {
    const int total = (a - layer.a.zero_point) * layer.a.weight + (b - layer.b.zero_point) * layer.b.weight;
    return static_cast<int>(std::nearbyint(std::clamp(total * unit, -256.0, 256.0))) +
           layer.output.zero_point;
  });
}

hvx_binary_layer plan_multiply(const Quantization& a, const Quantization& b, const Quantization& output) {
  const double scale = static_cast<double>(a.scale) * b.scale / output.scale;
  const bool precise = needs_precise_rounding(scale);
  return {.a = {a.zero_point, a.flip, 0},
          .b = {b.zero_point, b.flip, 0},
          .scale = encode_scale(scale, precise),
          .output = output.output(precise)};
}

}  // namespace rewrite::hvx

#include "engine/ir/element.hpp"

#include <Eigen/Core>
#include <array>
#include <cmath>

namespace rewrite {
namespace {

enum class Family : uint8_t { kOther, kFloat, kSigned, kUnsigned, kBool };
using enum Family;

struct Row {
  std::string_view name;
  int bits;
  Family family = kOther;
};

constexpr std::array<Row, kElementCount> kRows = {{
    {"_", 0},
    {"f32", 32, kFloat},
    {"u8", 8, kUnsigned},
    {"i8", 8, kSigned},
    {"u16", 16, kUnsigned},
    {"i16", 16, kSigned},
    {"i32", 32, kSigned},
    {"i64", 64, kSigned},
    {"string", 0},
    {"bool", 8, kBool},
    {"f16", 16, kFloat},
    {"f64", 64, kFloat},
    {"u32", 32, kUnsigned},
    {"u64", 64, kUnsigned},
    {"c64", 64},
    {"c128", 128},
    {"bf16", 16, kFloat},
    {"f8e4m3fn", 8},
    {"f8e4m3fnuz", 8},
    {"f8e5m2", 8},
    {"f8e5m2fnuz", 8},
    {"u4", 4},
    {"i4", 4},
    {"f4e2m1", 4},
    {"f8e8m0", 8},
    {"u2", 2},
    {"i2", 2},
}};

const Row& row(Element element) {
  return kRows[static_cast<size_t>(element)];
}

}  // namespace

std::string_view name_of(Element element) {
  return row(element).name;
}

std::optional<Element> element_named(std::string_view name) {
  for (int code = 1; code < kElementCount; ++code) {
    if (kRows[code].name == name) return static_cast<Element>(code);
  }
  return std::nullopt;
}

int bits_of(Element element) {
  return row(element).bits;
}
int64_t byte_count(Element element, int64_t count) {
  return (count * bits_of(element) + 7) / 8;
}
bool is_float(Element element) {
  return row(element).family == kFloat;
}
bool is_half(Element element) {
  return is_float(element) && bits_of(element) == 16;
}
bool is_integer(Element element) {
  return row(element).family == kSigned || row(element).family == kUnsigned;
}
bool is_signed(Element element) {
  return row(element).family == kSigned || is_float(element);
}
bool is_computable(Element element) {
  return row(element).family != kOther;
}

int64_t wrap(int64_t value, Element element) {
  if (element == Element::kBool) return value != 0;
  const int spare = 64 - bits_of(element);
  const uint64_t high = static_cast<uint64_t>(value) << spare;
  return is_signed(element) ? static_cast<int64_t>(high) >> spare : static_cast<int64_t>(high >> spare);
}

double round_to(double value, Element element) {
  if (element == Element::kF64) return value;
  if (element == Element::kF32) return static_cast<float>(value);
  return half_value(half_bits(value, element), element);
}

int64_t saturate(double value, Element element) {
  if (element == Element::kBool) return value != 0;
  if (std::isnan(value)) return 0;
  const int magnitude = bits_of(element) - (is_signed(element) ? 1 : 0);
  const auto highest = static_cast<int64_t>(UINT64_MAX >> (64 - magnitude));
  const double limit = std::ldexp(1.0, magnitude);
  if (value >= limit) return highest;
  if (is_signed(element)) return value <= -limit ? ~highest : static_cast<int64_t>(value);
  return value <= 0 ? 0 : static_cast<int64_t>(static_cast<uint64_t>(value));
}

uint16_t half_bits(double value, Element element) {
  const auto single = static_cast<float>(value);
  return element == Element::kF16 ? Eigen::numext::bit_cast<uint16_t>(Eigen::half(single))
                                  : Eigen::numext::bit_cast<uint16_t>(Eigen::bfloat16(single));
}

float half_value(uint16_t bits, Element element) {
  return element == Element::kF16 ? static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(bits))
                                  : static_cast<float>(Eigen::numext::bit_cast<Eigen::bfloat16>(bits));
}

}  // namespace rewrite

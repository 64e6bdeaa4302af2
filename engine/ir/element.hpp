// The types of tensor elements.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace rewrite {

// Numbered as in ONNX's TensorProto.DataType.
enum class Element : uint8_t {
  kUnknown,
  kF32,
  kU8,
  kI8,
  kU16,
  kI16,
  kI32,
  kI64,
  kString,
  kBool,
  kF16,
  kF64,
  kU32,
  kU64,
  kC64,
  kC128,
  kBF16,
  kF8E4M3FN,
  kF8E4M3FNUZ,
  kF8E5M2,
  kF8E5M2FNUZ,
  kU4,
  kI4,
  kF4E2M1,
  kF8E8M0,
  kU2,
  kI2,
};

inline constexpr int kElementCount = static_cast<int>(Element::kI2) + 1;

std::string_view name_of(Element element);
std::optional<Element> element_named(std::string_view name);
int bits_of(Element element);  // 0 for strings.
int64_t byte_count(Element element, int64_t count);

// These hold only of types that we compute with. The others pass through.
bool is_float(Element element);
bool is_half(Element element);     // f16 or bf16.
bool is_integer(Element element);  // Not of bool.
bool is_signed(Element element);
bool is_computable(Element element);

// An integer as the type would store it. A u64 is carried in the same 64 bits.
int64_t wrap(int64_t value, Element element);
// The nearest value of a float type.
double round_to(double value, Element element);
// Truncates and saturates to an integer type. NaN gives 0.
int64_t saturate(double value, Element element);

uint16_t half_bits(double value, Element element);  // For f16 and bf16.
float half_value(uint16_t bits, Element element);

}  // namespace rewrite

#include "kernels/reference/lanes.hpp"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <stdexcept>
#include <utility>

namespace rewrite::reference {
namespace {

using enum ScalarOp;

template <typename Lane>
struct Lanes {
  template <typename Result = Lane, typename Function>
  void map(const Function& function) const {
    auto* const results = static_cast<Result*>(out);
    for (size_t lane = 0; lane < count; ++lane) {
      results[lane] = static_cast<Result>(function(left[lane], right[lane]));
    }
  }

  const Lane* left;
  const Lane* right;
  void* out;
  size_t count;
};

// The quotient towards zero, and what is left. The one quotient that overflows wraps.
template <std::integral Lane>
std::pair<Lane, Lane> divide(Lane a, Lane b) {
  if (b == 0) return {0, 0};
  if (std::is_signed_v<Lane> && b == static_cast<Lane>(-1)) return {0 - static_cast<uint64_t>(a), 0};
  return {a / b, a % b};
}

// Whether a quotient that left this remainder was rounded up.
template <typename Lane>
bool rounded_up(Lane remainder, Lane divisor) {
  return remainder != 0 && (remainder > 0) != (divisor > 0);
}

template <std::integral Lane>
uint64_t power(Lane base, Lane exponent) {
  if (std::cmp_less(exponent, 0) && base != 1 && base != static_cast<Lane>(-1)) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, square *= square) {
    if ((bits & 1) != 0) result *= square;
  }
  return result;
}

template <std::integral Lane>
void compute(ScalarOp op, const Lanes<Lane>& lanes) {
  switch (op) {
    case kAdd:
      return lanes.map([](uint64_t a, uint64_t b) { return a + b; });
    case kSubtract:
      return lanes.map([](uint64_t a, uint64_t b) { return a - b; });
    case kMultiply:
      return lanes.map([](uint64_t a, uint64_t b) { return a * b; });
    case kNegate:
      return lanes.map([](uint64_t a, uint64_t) { return 0 - a; });
    case kDivide:
      return lanes.map([](Lane a, Lane b) { return divide(a, b).first; });
    case kFmod:
      return lanes.map([](Lane a, Lane b) { return divide(a, b).second; });
    case kFloorDivide:
      return lanes.map([](Lane a, Lane b) {
        const auto [quotient, remainder] = divide(a, b);
        return rounded_up(remainder, b) ? quotient - 1 : quotient;
      });
    case kModulo:
      return lanes.map([](Lane a, Lane b) {
        const Lane remainder = divide(a, b).second;
        return rounded_up(remainder, b) ? remainder + b : remainder;
      });
    case kMin:
      return lanes.map([](Lane a, Lane b) { return std::min(a, b); });
    case kMax:
      return lanes.map([](Lane a, Lane b) { return std::max(a, b); });
    case kAbs:
      return lanes.map([](Lane a, uint64_t bits) { return a > 0 ? bits : 0 - bits; });
    case kPow:
      return lanes.map([](Lane a, Lane b) { return power(a, b); });
    case kBitAnd:
      return lanes.map([](Lane a, Lane b) { return a & b; });
    case kBitOr:
      return lanes.map([](Lane a, Lane b) { return a | b; });
    case kBitXor:
      return lanes.map([](Lane a, Lane b) { return a ^ b; });
    case kShiftLeft:
      return lanes.map([](uint64_t a, uint64_t b) { return b < 64 ? a << b : 0; });
    case kShiftRight:
      return lanes.map([](Lane a, uint64_t b) { return b < 64 ? a >> b : a >> 63 >> 1; });
    default:
      throw std::logic_error("this scalar op does not take integers");
  }
}

template <std::floating_point Lane>
void compute(ScalarOp op, const Lanes<Lane>& lanes) {
  switch (op) {
    case kAdd:
      return lanes.map([](Lane a, Lane b) { return a + b; });
    case kSubtract:
      return lanes.map([](Lane a, Lane b) { return a - b; });
    case kMultiply:
      return lanes.map([](Lane a, Lane b) { return a * b; });
    case kNegate:
      return lanes.map([](Lane a, Lane) { return -a; });
    case kDivide:
      return lanes.map([](Lane a, Lane b) { return a / b; });
    case kFmod:
      return lanes.map([](Lane a, Lane b) { return std::fmod(a, b); });
    case kFloorDivide:
      return lanes.map([](Lane a, Lane b) { return std::floor(a / b); });
    case kModulo:
      return lanes.map([](Lane a, Lane b) {
        const Lane remainder = std::fmod(a, b);
        return rounded_up(remainder, b) ? remainder + b : remainder;
      });
    case kMin:
      return lanes.map([](Lane a, Lane b) { return std::isnan(b) ? b : std::min(a, b); });
    case kMax:
      return lanes.map([](Lane a, Lane b) { return std::isnan(b) ? b : std::max(a, b); });
    case kPow:
      return lanes.map([](Lane a, Lane b) { return std::pow(a, b); });
#define REWRITE_UNARY(enumerator, function) \
  case enumerator:                          \
    return lanes.map([](Lane a, Lane) { return std::function(a); })
      REWRITE_UNARY(kAbs, abs);
      REWRITE_UNARY(kFloor, floor);
      REWRITE_UNARY(kCeil, ceil);
      REWRITE_UNARY(kRound, rint);
      REWRITE_UNARY(kTrunc, trunc);
      REWRITE_UNARY(kSqrt, sqrt);
      REWRITE_UNARY(kExp, exp);
      REWRITE_UNARY(kExpm1, expm1);
      REWRITE_UNARY(kLog, log);
      REWRITE_UNARY(kLog1p, log1p);
      REWRITE_UNARY(kSin, sin);
      REWRITE_UNARY(kCos, cos);
      REWRITE_UNARY(kTan, tan);
      REWRITE_UNARY(kAsin, asin);
      REWRITE_UNARY(kAcos, acos);
      REWRITE_UNARY(kAtan, atan);
      REWRITE_UNARY(kSinh, sinh);
      REWRITE_UNARY(kCosh, cosh);
      REWRITE_UNARY(kTanh, tanh);
      REWRITE_UNARY(kAsinh, asinh);
      REWRITE_UNARY(kAcosh, acosh);
      REWRITE_UNARY(kAtanh, atanh);
      REWRITE_UNARY(kErf, erf);
#undef REWRITE_UNARY
    default:
      throw std::logic_error("this scalar op does not take floats");
  }
}

// Calls `visit` with values of the types that an element is stored in and computed in. Not for half floats.
template <typename Visitor>
void with_stored_type(Element element, const Visitor& visit) {
  switch (element) {
    case Element::kF32:
      return visit(float{}, float{});
    case Element::kF64:
      return visit(double{}, double{});
    case Element::kBool:
    case Element::kU8:
      return visit(uint8_t{}, int64_t{});
    case Element::kI8:
      return visit(int8_t{}, int64_t{});
    case Element::kU16:
      return visit(uint16_t{}, int64_t{});
    case Element::kI16:
      return visit(int16_t{}, int64_t{});
    case Element::kU32:
      return visit(uint32_t{}, int64_t{});
    case Element::kI32:
      return visit(int32_t{}, int64_t{});
    case Element::kU64:
      return visit(uint64_t{}, uint64_t{});
    default:
      return visit(int64_t{}, int64_t{});
  }
}

template <typename Stored, typename Lane>
Stored narrowed(Lane value) {
  if constexpr (std::floating_point<Lane> && std::integral<Stored>) {
    using Limits = std::numeric_limits<Stored>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<Lane>(Limits::min())) return Limits::min();
    if (value >= static_cast<Lane>(Limits::max())) return Limits::max();
  }
  return static_cast<Stored>(value);
}

}  // namespace

void apply(ScalarOp op, Element type, const void* left, const void* right, void* out, size_t count) {
  with_lane_type(type, [&]<typename Lane>(Lane) {
    const Lanes<Lane> lanes{static_cast<const Lane*>(left), static_cast<const Lane*>(right), out, count};
    switch (op) {
      case kEqual:
        return lanes.template map<int64_t>([](Lane a, Lane b) { return a == b; });
      case kLess:
        return lanes.template map<int64_t>([](Lane a, Lane b) { return a < b; });
      case kLessEqual:
        return lanes.template map<int64_t>([](Lane a, Lane b) { return a <= b; });
      case kNot:
        return lanes.template map<int64_t>([](Lane a, Lane) { return a == 0; });
      default:
        return compute(op, lanes);
    }
  });
}

void convert(Element from, Element element, const void* in, void* out, size_t count) {
  with_lane_type(from, [&]<typename Lane>(Lane) {
    const Lanes<Lane> lanes{static_cast<const Lane*>(in), static_cast<const Lane*>(in), out, count};
    if (element == Element::kBool) return lanes.template map<int64_t>([](Lane a, Lane) { return a != 0; });
    if (is_half(element)) {
      return lanes.template map<float>(
          [&](Lane a, Lane) { return round_to(static_cast<float>(a), element); });
    }
    with_stored_type(element, [&]<typename Stored, typename Working>(Stored, Working) {
      lanes.template map<Working>([](Lane a, Lane) { return narrowed<Stored>(a); });
    });
  });
}

void gather(const Tensor& tensor, const int64_t* offsets, void* out, size_t count) {
  const Lanes<int64_t> lanes{offsets, offsets, out, count};
  const Element element = tensor.element();
  const auto read = [&]<typename Working>(const auto* data, Working, const auto& widen) {
    const auto size = static_cast<uint64_t>(tensor.count());
    lanes.map<Working>([=](uint64_t offset, uint64_t) { return widen(data[offset < size ? offset : 0]); });
  };
  if (element == Element::kBool) {
    return read(tensor.data<uint8_t>(), int64_t{}, [](uint8_t byte) { return byte != 0; });
  }
  if (is_half(element)) {
    return read(tensor.data<uint16_t>(), float{}, [=](uint16_t bits) { return half_value(bits, element); });
  }
  with_stored_type(element, [&]<typename Stored>(Stored, auto working) {
    read(tensor.data<Stored>(), working, [](Stored value) { return value; });
  });
}

void store(const void* in, Tensor& tensor, int64_t first, size_t count) {
  if (is_half(tensor.element())) {
    for (size_t lane = 0; lane < count; ++lane) {
      tensor.writable<uint16_t>()[first + lane] =
          half_bits(static_cast<const float*>(in)[lane], tensor.element());
    }
    return;
  }
  with_stored_type(tensor.element(), [&]<typename Stored, typename Working>(Stored, Working) {
    std::copy_n(static_cast<const Working*>(in), count, tensor.writable<Stored>() + first);
  });
}

}  // namespace rewrite::reference

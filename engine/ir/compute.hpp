// An index expression with static extents: the formula for one element of a result.
#pragma once

#include "engine/ir/value.hpp"

namespace rewrite {

// The functions of `math.*`, with their arity.
// clang-format off
#define REWRITE_MATH_FUNCTIONS(X) \
  X(kAbs, abs, 1) X(kFloor, floor, 1) X(kCeil, ceil, 1) X(kRound, round, 1) \
  X(kTrunc, trunc, 1) X(kSqrt, sqrt, 1) X(kExp, exp, 1) X(kExpm1, expm1, 1) \
  X(kLog, log, 1) X(kLog1p, log1p, 1) X(kSin, sin, 1) X(kCos, cos, 1) \
  X(kTan, tan, 1) X(kAsin, asin, 1) X(kAcos, acos, 1) X(kAtan, atan, 1) \
  X(kSinh, sinh, 1) X(kCosh, cosh, 1) X(kTanh, tanh, 1) X(kAsinh, asinh, 1) \
  X(kAcosh, acosh, 1) X(kAtanh, atanh, 1) X(kErf, erf, 1) X(kPow, pow, 2) \
  X(kFmod, fmod, 2) X(kBitAnd, bit_and, 2) X(kBitOr, bit_or, 2) X(kBitXor, bit_xor, 2) \
  X(kShiftLeft, shift_left, 2) X(kShiftRight, shift_right, 2)
// clang-format on

enum class ScalarOp : uint8_t {
  kConstant,  // `real` if the type is a float, else `integer`.
  kVariable,  // The index variable `integer`.
  kLoad,      // From the operand `integer`, with one i64 argument for each axis.
  kCast,      // To the Element `integer`, as the language's `cast`, and from there to the node's type.
  kSelect,    // Condition, then, else. The branch that is not taken cannot fail.
  // These four fold their argument over the variables [integer, integer + count), in row-major order.
  kReduceSum,
  kReduceProduct,
  kReduceMax,
  kReduceMin,
  // From here on, the arguments are of one type. It is the node's too, but for comparisons. Integers wrap.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,  // Integers truncate. For these three, an integer divisor of 0 fails the evaluation.
  kFloorDivide,
  kModulo,  // With the sign of the divisor.
  kMin,
  kMax,  // NaN if either is.
  kNegate,
  kEqual,
  kLess,
  kLessEqual,
  kNot,
// abs, pow and fmod take integers too, and the bit functions only those. The others take floats. round is
// half to even. An integer's negative power truncates. A shift by 64 or more, or below 0, shifts all out.
#define REWRITE_ENUMERATOR(enumerator, name, arity) enumerator,
  REWRITE_MATH_FUNCTIONS(REWRITE_ENUMERATOR)
#undef REWRITE_ENUMERATOR
};

struct ScalarNode {
  size_t hash() const;
  bool operator==(const ScalarNode& other) const;  // With the same bits in `real`.

  ScalarOp op = ScalarOp::kConstant;
  Element type = Element::kI64;     // One of bool, i64, u64, f32 and f64. A load widens to it.
  std::vector<uint32_t> arguments;  // Earlier nodes.
  int64_t integer = 0;
  double real = 0;
  uint32_t count = 0;
};

// Narrow integers are computed as i64, and half floats as f32.
Element working_type(Element element);

struct Compute : Payload {
  Element element = Element::kUnknown;
  Shape shape;
  // The extent of each index variable: first the result's axes, then those of the reductions.
  std::vector<int64_t> ranges;
  // Each is needed by the last, which is the element, already cast to `element`. Equal ones are shared.
  std::vector<ScalarNode> nodes;
};

}  // namespace rewrite

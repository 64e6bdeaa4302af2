#include "kernels/loops/spread.hpp"

#include <bit>

namespace rewrite::loops {
namespace {

using enum ScalarOp;

// Whether this compares the variable with a number at which one vector ends and the next starts.
bool changes_between_vectors(const Program& program, const Expression& test, Id variable) {
  if (test.op != kLess && test.op != kLessEqual) return false;
  const bool is_on_left = program[test.arguments[1]].is_constant();
  const Expression& limit = program[test.arguments[is_on_left ? 1 : 0]];
  const Id moving = test.arguments[is_on_left ? 0 : 1];
  const Expression& index = program[moving];
  const bool is_shifted = index.is_sum() && index.arguments == Ids{variable} && index.coefficients[0] == 1;
  if (!limit.is_constant() || !(moving == variable || is_shifted) || !fits_lane(limit) || !fits_lane(index)) {
    return false;
  }
  const int64_t boundary = limit.integer - index.integer + ((test.op == kLess) == is_on_left ? 0 : 1);
  return boundary % kMostLanes == 0;
}

bool has_vector_cast(const Expression& source, const Expression& cast) {
  const auto element = static_cast<Element>(cast.integer);
  if (cast.type == Element::kI64 && source.type == Element::kI64) return true;
  return fits_lane(source) && fits_lane(element);
}

bool has_vector_form(const Program& program, const Expression& expression, bool is_exact) {
  const Expression& first = program[expression.arguments.front()];
  const bool arguments_fit =
      std::ranges::all_of(expression.arguments, [&](Id id) { return fits_lane(program[id]); });
  const bool is_real = first.type == Element::kF32;
  const bool is_whole = first.type == Element::kI64;
  switch (expression.op) {
    case kCast:
      return has_vector_cast(first, expression);
    case kSelect:
      return expression.type == Element::kI64 || fits_lane(expression);
    case kNot:
      return first.type == Element::kBool;
    case kAdd:
    case kSubtract:
    case kMultiply:
    case kNegate:
      return is_real || is_whole;
    case kBitAnd:
    case kBitOr:
    case kBitXor:
      return is_whole;
    case kMin:
    case kMax:
    case kEqual:
    case kLess:
    case kLessEqual:
      return (is_real || is_whole) && arguments_fit;
    case kFloorDivide:
    case kModulo: {
      // These are a shift and a mask.
      const Expression& divisor = program[expression.arguments[1]];
      return is_whole && arguments_fit && divisor.is_constant() && divisor.integer > 0 &&
             std::has_single_bit(static_cast<uint64_t>(divisor.integer));
    }
    case kDivide:
    case kAbs:
    case kFloor:
    case kCeil:
    case kRound:
    case kTrunc:
    case kSqrt:
      return is_real;
    case kExp:
    case kErf:
    case kTanh:
      return is_real && !is_exact;
    default:
      return false;
  }
}

}  // namespace

bool fits_lane(const Expression& expression) {
  return expression.type == Element::kF32 || expression.type == Element::kBool ||
         (expression.type == Element::kI64 && expression.bounds.within(limits_of(Element::kI32)));
}

bool fits_lane(Element element) {
  using enum Element;
  return std::ranges::count(std::array{kBool, kU8, kI8, kU16, kI16, kI32, kF16, kBF16, kF32}, element) > 0;
}

std::vector<Spread> spreads_along(const Program& program, const Setting& setting, Id variable,
                                  const Ids& given) {
  std::vector<Spread> spreads;
  const auto is_uniform = [&](Id id) { return spreads[id] == Spread::kUniform; };
  const auto spread_of = [&](Id id) {
    const Expression& expression = program[id];
    const Ids& arguments = expression.arguments;
    if (!expression.depends_on(variable)) return Spread::kUniform;
    if (std::ranges::count(given, id) > 0) return Spread::kVector;
    if (expression.is_reduction()) return Spread::kLanewise;
    if (stride_of(program, id, variable)) return Spread::kRamp;
    if (std::ranges::all_of(arguments, is_uniform) ||
        changes_between_vectors(program, expression, variable)) {
      return Spread::kUniform;
    }
    bool is_vector = has_vector_form(program, expression, setting.is_exact);
    if (expression.op == kLoad) {
      is_vector = stride_of(program, arguments[0], variable) == 1 &&
                  fits_lane(setting.operands[expression.integer].element);
    } else if (expression.op == kSelect && !is_uniform(arguments[0])) {
      // Both branches are computed, so neither may stray.
      is_vector &= !program[arguments[1]].guarded && !program[arguments[2]].guarded;
    }
    return is_vector ? Spread::kVector : Spread::kLanewise;
  };
  for (Id id = 0; id < program.expressions.size(); ++id) spreads.push_back(spread_of(id));
  return spreads;
}

}  // namespace rewrite::loops

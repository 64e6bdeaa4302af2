#include "kernels/c/expression.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "kernels/c/text.hpp"

namespace rewrite::c {
namespace {

using loops::Expression;
using loops::Program;
using enum ScalarOp;
using enum Binding;

// The type that C holds the value in.
Element held_as(const Expression& expression) {
  const bool is_narrow =
      expression.type == Element::kI64 && expression.bounds.within(loops::limits_of(Element::kI32));
  return is_narrow ? Element::kI32 : expression.type;
}

Phrase cast(Element element, const Phrase& value) {
  return {fmt::format("({}){}", stored_type(element), value.within(kPrefix))};
}

Phrase converted(const Phrase& value, Element from, Element to) {
  return from == to ? value : cast(to, value);
}

Phrase infix(const Phrase& left, std::string_view symbol, const Phrase& right, Binding binding) {
  const Binding tighter =
      binding == kCondition ? kPrefix : static_cast<Binding>(static_cast<int>(binding) + 1);
  return {fmt::format("{} {} {}", left.within(binding >= kSum ? binding : tighter), symbol,
                      right.within(tighter)),
          binding};
}

Phrase call(std::string_view function, std::span<const Phrase> arguments) {
  if (arguments.size() == 1) return {fmt::format("{}({})", function, arguments[0].text)};
  return {fmt::format("{}({}, {})", function, arguments[0].text, arguments[1].text)};
}

Phrase helper(ScalarOp op, Element type, std::span<const Phrase> arguments) {
  return call(fmt::format("scalar_{}_{}", function_name(op), name_of(type)), arguments);
}

std::optional<Phrase> arithmetic(ScalarOp op, std::span<const Phrase> arguments) {
  const Phrase& left = arguments.front();
  const Phrase& right = arguments.back();
  switch (op) {
    case kAdd:
      return infix(left, "+", right, kSum);
    case kSubtract:
      return infix(left, "-", right, kSum);
    case kMultiply:
      return infix(left, "*", right, kProduct);
    case kNegate:
      return Phrase{left.text.starts_with('-') ? "-(" + left.text + ")" : "-" + left.within(kPrefix)};
    case kBitAnd:
      return infix(left, "&", right, kCondition);
    case kBitOr:
      return infix(left, "|", right, kCondition);
    case kBitXor:
      return infix(left, "^", right, kCondition);
    default:
      return std::nullopt;
  }
}

Phrase float_phrase(const Expression& expression, std::span<const Phrase> arguments) {
  const ScalarOp op = expression.op;
  if (const std::optional<Phrase> phrase = arithmetic(op, arguments)) return *phrase;
  if (op == kDivide) return infix(arguments[0], "/", arguments[1], kProduct);
  if (op < kAbs || op == kRound) return helper(op, expression.type, arguments);
  return call(fmt::format("{}{}", op == kAbs ? "fabs" : function_name(op),
                          expression.type == Element::kF32 ? "f" : ""),
              arguments);
}

Phrase integer_phrase(const Program& program, const Expression& expression,
                      std::span<const Phrase> arguments) {
  const ScalarOp op = expression.op;
  const Expression& left = program[expression.arguments.front()];
  const Expression& right = program[expression.arguments.back()];
  const Element result = held_as(expression);
  const bool is_narrow = result == Element::kI32 && held_as(left) == result && held_as(right) == result;
  const bool may_wrap = op == kMultiply && expression.bounds.high == INT64_MAX;
  const Element wide = may_wrap || expression.type != Element::kI64 ? Element::kU64 : Element::kI64;
  const Element type = is_narrow ? Element::kI32 : wide;

  std::vector<Phrase> widened(arguments.begin(), arguments.end());
  widened[0] = converted(widened[0], held_as(left), type);
  if (may_wrap) widened[1] = converted(widened[1], held_as(right), type);
  std::optional<Phrase> phrase = arithmetic(op, widened);
  const bool is_plain_division =
      expression.type == Element::kI64 && right.bounds.low > 0 &&
      (op == kDivide || op == kFmod || ((op == kFloorDivide || op == kModulo) && left.bounds.low >= 0));
  if (is_plain_division) {
    phrase = infix(widened[0], op == kDivide || op == kFloorDivide ? "/" : "%", widened[1], kProduct);
  }
  return converted(phrase ? *phrase : helper(op, type, arguments), type, result);
}

Phrase sum_phrase(const Program& program, const Expression& sum, std::span<const Phrase> arguments) {
  const auto magnitude = [](int64_t number) { return std::abs(static_cast<double>(number)); };
  double reach = magnitude(sum.integer);
  for (size_t term = 0; term < arguments.size(); ++term) {
    const loops::Interval bounds = program[sum.arguments[term]].bounds;
    reach +=
        magnitude(sum.coefficients[term]) * std::max({1.0, magnitude(bounds.low), magnitude(bounds.high)});
  }
  const Element type = reach < 0x1p31 ? Element::kI32 : reach < 0x1p62 ? Element::kI64 : Element::kU64;

  Phrase total{.binding = kSum};
  const auto add = [&](const std::string& factor, int64_t coefficient) {
    const auto bits = static_cast<uint64_t>(coefficient);
    const std::string size =
        fmt::format("{}{}", coefficient < 0 ? 0 - bits : bits, type == Element::kU64 ? "u" : "");
    total.text += coefficient < 0 ? (total.text.empty() ? "0 - " : " - ") : total.text.empty() ? "" : " + ";
    total.text += factor.empty() ? size : magnitude(coefficient) == 1 ? factor : factor + " * " + size;
  };
  std::vector<size_t> order(arguments.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t term) { return sum.coefficients[term]; });
  for (const size_t term : order) {
    add(converted(arguments[term], held_as(program[sum.arguments[term]]), type).within(kPrefix),
        sum.coefficients[term]);
  }
  if (sum.integer != 0) add("", sum.integer);
  return converted(total, type, held_as(sum));
}

// A program that can fail computes its value even where it does.
Phrase checked_offset(const Program& program, const Expression& load, const Phrase& offset,
                      const Array& array) {
  if (!load.strays || !program.can_fail()) return offset;
  return {fmt::format("scalar_inside({}, {})", offset.text, array.count)};
}

Phrase cast_phrase(const Expression& source, const Expression& result, const Phrase& value) {
  const auto element = static_cast<Element>(result.integer);
  if (element == Element::kBool) return infix(value, "!=", {"0"}, kComparison);
  if (is_half(element)) {
    return {fmt::format("scalar_from_{0}(scalar_to_{0}({1}))", name_of(element),
                        converted(value, source.type, Element::kF32).text)};
  }
  if (is_float(source.type) && !is_float(element)) {
    const bool is_unsigned = element == Element::kU64;
    const loops::Interval limits = loops::limits_of(element);
    return {fmt::format("scalar_{}_to_{}({}, {}, {})", name_of(source.type), name_of(held_as(result)),
                        value.text, is_unsigned ? "0" : integer_literal(limits.low),
                        is_unsigned ? "UINT64_MAX" : integer_literal(limits.high))};
  }
  const Phrase narrowed = cast(element, value);
  return bits_of(element) < 32 ? narrowed : converted(narrowed, element, held_as(result));
}

Phrase select_phrase(const Program& program, const Expression& select, std::span<const Phrase> arguments) {
  const auto is_truth = [&](size_t branch, int64_t truth) {
    const Expression& value = program[select.arguments[branch]];
    return select.type == Element::kBool && value.is_constant() && value.integer == truth;
  };
  if (is_truth(2, 0)) {
    return {fmt::format("{} && {}", arguments[0].within(kAnd), arguments[1].within(kAnd)), kAnd};
  }
  if (is_truth(1, 1)) {
    return {fmt::format("{} || {}", arguments[0].within(kComparison), arguments[2].within(kComparison)), kOr};
  }
  return {fmt::format("{} ? {} : {}", arguments[0].within(kOr), arguments[1].within(kOr),
                      arguments[2].within(kOr)),
          kCondition};
}

}  // namespace

std::string_view function_name(ScalarOp op) {
  switch (op) {
    case kDivide:
      return "divide";
    case kFloorDivide:
      return "floor_divide";
    case kModulo:
      return "modulo";
    case kMin:
      return "min";
    case kMax:
      return "max";
    case kEqual:
      return "equal";
    case kLess:
      return "less";
    case kLessEqual:
      return "less_equal";
    case kSelect:
      return "select";
#define REWRITE_NAME(enumerator, name, arity) \
  case enumerator:                            \
    return #name;
      REWRITE_MATH_FUNCTIONS(REWRITE_NAME)
#undef REWRITE_NAME
    default:
      throw std::logic_error("this scalar op is an operator in C");
  }
}

std::string_view type_of(const Expression& expression) {
  return expression.type == Element::kBool ? "bool" : stored_type(held_as(expression));
}

Phrase constant_phrase(const Expression& constant) {
  if (is_float(constant.type)) return {float_literal(constant.real, constant.type)};
  if (constant.type == Element::kBool) return {constant.integer != 0 ? "true" : "false"};
  if (constant.type == Element::kU64) {
    return {fmt::format("UINT64_C({})", static_cast<uint64_t>(constant.integer))};
  }
  return {integer_literal(constant.integer)};
}

Phrase load_phrase(const Array& array, const Phrase& offset) {
  const Phrase stored{fmt::format("{}[{}]", array.name, offset.text)};
  if (is_half(array.element)) return {fmt::format("scalar_from_{}({})", name_of(array.element), stored.text)};
  if (array.element == Element::kBool) return infix(stored, "!=", {"0"}, kComparison);
  return array.element == Element::kU32 ? cast(Element::kI64, stored) : stored;
}

Phrase phrase_of(const Program& program, loops::Id id, std::span<const Phrase> arguments,
                 std::span<const Array> operands) {
  const Expression& expression = program[id];
  if (expression.is_sum()) return sum_phrase(program, expression, arguments);
  switch (expression.op) {
    case kConstant:
      return constant_phrase(expression);
    case kLoad: {
      const Array& array = operands[expression.integer];
      return load_phrase(array, checked_offset(program, expression, arguments[0], array));
    }
    case kCast:
      return cast_phrase(program[expression.arguments[0]], expression, arguments[0]);
    case kSelect:
      return select_phrase(program, expression, arguments);
    case kEqual:
      return infix(arguments[0], "==", arguments[1], kComparison);
    case kLess:
      return infix(arguments[0], "<", arguments[1], kComparison);
    case kLessEqual:
      return infix(arguments[0], "<=", arguments[1], kComparison);
    // It has the binding of `&&` so that a comparison puts it in parentheses, which compilers ask for.
    case kNot:
      return {"!" + arguments[0].within(kPrefix), kAnd};
    default:
      return is_float(expression.type) ? float_phrase(expression, arguments)
                                       : integer_phrase(program, expression, arguments);
  }
}

std::string accumulation(const Expression& reduction, const std::string& total, const Phrase& value) {
  const ScalarOp step = step_of(reduction);
  const Element type = held_as(reduction);
  if (type == Element::kBool) return fmt::format("{} {}= {};", total, step == kMax ? '|' : '&', value.text);
  if (step == kMin || step == kMax) {
    return fmt::format("{} = {};", total, helper(step, type, std::array{Phrase{total}, value}).text);
  }
  const char symbol = step == kAdd ? '+' : '*';
  if (type != Element::kI64) return fmt::format("{} {}= {};", total, symbol, value.text);
  return fmt::format("{0} = (int64_t)((uint64_t){0} {1} {2});", total, symbol,
                     cast(Element::kU64, value).text);
}

std::string assignment(const Array& array, std::string_view offset, const Phrase& value) {
  if (is_half(array.element)) {
    return fmt::format("{}[{}] = scalar_to_{}({});", array.name, offset, name_of(array.element), value.text);
  }
  return fmt::format("{}[{}] = {};", array.name, offset, value.text);
}

}  // namespace rewrite::c

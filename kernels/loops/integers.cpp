// The Builder's algebra of i64 expressions: weighted sums, division by constants, and bounds.
#include <algorithm>

#include "kernels/loops/builder.hpp"

namespace rewrite::loops {
namespace {

using enum ScalarOp;

// A few values of this size can be added without overflow.
constexpr Interval kModest = {-(int64_t{1} << 60), int64_t{1} << 60};

int64_t multiply_add(int64_t base, int64_t term, int64_t factor) {
  return static_cast<int64_t>(static_cast<uint64_t>(base) +
                              static_cast<uint64_t>(term) * static_cast<uint64_t>(factor));
}

int64_t floor_quotient(int64_t dividend, int64_t positive) {
  return dividend / positive - (dividend % positive < 0 ? 1 : 0);
}

// Nothing unless the operands and the result are modest.
std::optional<Interval> multiply_add(Interval base, Interval term, int64_t factor) {
  Interval product;
  if (__builtin_mul_overflow(term.low, factor, &product.low) ||
      __builtin_mul_overflow(term.high, factor, &product.high)) {
    return std::nullopt;
  }
  if (factor < 0) std::swap(product.low, product.high);
  if (!base.within(kModest) || !product.within(kModest)) return std::nullopt;
  const Interval total = {base.low + product.low, base.high + product.high};
  return total.within(kModest) ? std::optional(total) : std::nullopt;
}

}  // namespace

void Builder::Linear::add(const Linear& other, int64_t factor) {
  constant = multiply_add(constant, other.constant, factor);
  for (const auto& [id, coefficient] : other.terms) {
    auto* place = std::ranges::lower_bound(terms, id, {}, &std::pair<Id, int64_t>::first);
    if (place == terms.end() || place->first != id) place = terms.insert(place, {id, 0});
    place->second = multiply_add(place->second, coefficient, factor);
    if (place->second == 0) terms.erase(place);
  }
}

Id Builder::narrow(Id id, Interval bounds) {
  Interval& known = expressions_[id].bounds;
  known = {std::max(known.low, bounds.low), std::min(known.high, bounds.high)};
  return id;
}

Builder::Linear Builder::linear(Id id) const {
  const Expression& expression = (*this)[id];
  if (!expression.is_constant() && !expression.is_sum()) return {.terms = {{id, 1}}};
  Linear form{.constant = expression.integer};
  for (size_t term = 0; term < expression.arguments.size(); ++term) {
    form.terms.emplace_back(expression.arguments[term], expression.coefficients[term]);
  }
  return form;
}

std::optional<Interval> Builder::exact_bounds(const Linear& form) const {
  std::optional<Interval> total = multiply_add({form.constant, form.constant}, {0, 0}, 0);
  for (const auto& [id, coefficient] : form.terms) {
    if (total) total = multiply_add(*total, (*this)[id].bounds, coefficient);
  }
  return total;
}

Id Builder::sum(const Linear& form) {
  if (form.terms.empty()) return integer(form.constant);
  if (form.terms.size() == 1 && form.terms[0].second == 1 && form.constant == 0) return form.terms[0].first;
  Expression result{.op = kAdd, .integer = form.constant, .bounds = exact_bounds(form).value_or(Interval{})};
  for (const auto& [id, coefficient] : form.terms) {
    result.arguments.push_back(id);
    result.coefficients.push_back(coefficient);
  }
  return intern(std::move(result));
}

Id Builder::add_scaled(Id base, Id term, int64_t factor) {
  Linear form = linear(base);
  form.add(linear(term), factor);
  // The parts may have tighter bounds than their terms do.
  const Interval bounds =
      multiply_add((*this)[base].bounds, (*this)[term].bounds, factor).value_or(Interval{});
  return narrow(sum(form), bounds);
}

// (d * whole + rest) // d = whole + rest // d, and the last is often a constant.
std::optional<Id> Builder::divide(ScalarOp op, Id dividend, int64_t divisor) {
  if (divisor == 1) return op == kModulo ? integer(0) : dividend;
  const Linear form = linear(dividend);
  Linear whole;
  Linear rest{.constant = form.constant};
  for (const auto& [id, coefficient] : form.terms) {
    if (coefficient % divisor == 0) {
      whole.terms.emplace_back(id, coefficient / divisor);
    } else {
      rest.terms.emplace_back(id, coefficient);
    }
  }
  const std::optional<Interval> bounds = exact_bounds(rest);
  if (!bounds || !exact_bounds(form)) return std::nullopt;

  const Interval known = (*this)[dividend].bounds;
  const Interval quotients = {floor_quotient(bounds->low, divisor), floor_quotient(bounds->high, divisor)};
  const Id remainder = sum(rest);
  const Ids arguments = {remainder, integer(divisor)};
  const bool is_fixed = quotients.low == quotients.high;
  if (op == kModulo) {
    return is_fixed ? add_scaled(remainder, integer(quotients.low), -divisor)
                    : intern({.op = kModulo, .arguments = arguments, .bounds = {0, divisor - 1}});
  }
  const Id part = is_fixed ? integer(quotients.low)
                           : intern({.op = kFloorDivide, .arguments = arguments, .bounds = quotients});
  return narrow(add_scaled(sum(whole), part, 1),
                {floor_quotient(known.low, divisor), floor_quotient(known.high, divisor)});
}

std::optional<Id> Builder::simplify_integers(ScalarOp op, const Ids& arguments) {
  const Id left = arguments.front();
  const Id right = arguments.back();
  const Interval a = (*this)[left].bounds;
  const Interval b = (*this)[right].bounds;
  switch (op) {
    case kAdd:
      return add_scaled(left, right, 1);
    case kSubtract:
      return add_scaled(left, right, -1);
    case kNegate:
      return add_scaled(integer(0), left, -1);
    case kMultiply:
      if (a.low == a.high) return add_scaled(integer(0), right, a.low);
      if (b.low == b.high) return add_scaled(integer(0), left, b.low);
      break;
    case kDivide:
      if (a.low >= 0 && b.low > 0) return apply(kFloorDivide, arguments);
      break;
    case kFloorDivide:
    case kModulo:
      if (b.low == b.high && b.low > 0) return divide(op, left, b.low);
      break;
    case kMin:
    case kMax:
      if (a.high <= b.low) return op == kMin ? left : right;
      if (b.high <= a.low) return op == kMin ? right : left;
      break;
    case kEqual:
      if (left == right || a.high < b.low || b.high < a.low) return truth(left == right);
      break;
    case kLess:
      if (a.high < b.low || a.low >= b.high) return truth(a.high < b.low);
      break;
    case kLessEqual:
      if (a.high <= b.low || a.low > b.high) return truth(a.high <= b.low);
      break;
    default:
      break;
  }
  return std::nullopt;
}

Interval Builder::bounds_of(ScalarOp op, const Ids& arguments) const {
  const Interval a = (*this)[arguments.front()].bounds;
  const Interval b = (*this)[arguments.back()].bounds;
  if (op == kMin) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (op == kMax) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  if (op == kModulo && b.low > 0) return {0, b.high - 1};
  if (op == kBitAnd && b.low >= 0) return {0, b.high};
  if (!a.within(kModest)) return {};
  const int64_t magnitude = std::max(-a.low, a.high);
  if (op == kAbs) return {0, magnitude};
  if (op == kDivide || op == kFloorDivide) return {a.low >= 0 && b.low >= 0 ? 0 : -magnitude, magnitude};
  if (op == kMultiply) {
    const std::optional<Interval> first = multiply_add({0, 0}, a, b.low);
    const std::optional<Interval> last = multiply_add({0, 0}, a, b.high);
    if (first && last) return {std::min(first->low, last->low), std::max(first->high, last->high)};
  }
  return {};
}

std::optional<Builder::Linear> Builder::slack(Id comparison, bool outcome) const {
  const Expression& test = (*this)[comparison];
  if ((test.op != kLess && test.op != kLessEqual) || (*this)[test.arguments[0]].type != Element::kI64) {
    return std::nullopt;
  }
  const Linear lesser = linear(test.arguments[outcome ? 0 : 1]);
  Linear form = linear(test.arguments[outcome ? 1 : 0]);
  if (!exact_bounds(lesser) || !exact_bounds(form)) return std::nullopt;
  form.add(lesser, -1);
  if ((test.op == kLess) == outcome) --form.constant;
  return form;
}

}  // namespace rewrite::loops

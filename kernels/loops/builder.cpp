#include "kernels/loops/builder.hpp"

#include <algorithm>

#include "engine/support/hash.hpp"

namespace rewrite::loops {
namespace {

using enum ScalarOp;

size_t hash_of(const Expression& expression) {
  size_t hash = mix(static_cast<size_t>(expression.op), static_cast<size_t>(expression.type));
  hash = mix(mix(hash, expression.integer), std::bit_cast<size_t>(expression.real));
  for (const Id argument : expression.arguments) hash = mix(hash, argument);
  for (const int64_t coefficient : expression.coefficients) hash = mix(hash, coefficient);
  return hash;
}

bool same(const Expression& a, const Expression& b) {
  return a.op == b.op && a.type == b.type && a.integer == b.integer &&
         std::bit_cast<int64_t>(a.real) == std::bit_cast<int64_t>(b.real) && a.arguments == b.arguments &&
         a.coefficients == b.coefficients && a.variables == b.variables;
}

bool is_truth(const Expression& expression, bool truth) {
  return expression.is_constant() && expression.type == Element::kBool && (expression.integer != 0) == truth;
}

}  // namespace

Id Builder::intern(Expression expression) {
  const auto id = static_cast<Id>(expressions_.size());
  const auto [entry, is_new] = by_hash_.try_emplace(hash_of(expression), id);
  if (!is_new && same(expressions_[entry->second], expression)) return entry->second;

  Ids& free = expression.free;
  expression.guarded = expression.strays;
  for (const Id argument : expression.arguments) {
    expression.guarded |= expressions_[argument].guarded;
    for (const Id variable : expressions_[argument].free) {
      auto* const place = std::ranges::lower_bound(free, variable);
      if ((place == free.end() || *place != variable) &&
          std::ranges::count(expression.variables, variable) == 0) {
        free.insert(place, variable);
      }
    }
  }
  if (expression.type == Element::kBool && !expression.is_constant()) expression.bounds = {0, 1};
  expressions_.push_back(std::move(expression));
  return id;
}

Id Builder::integer(int64_t value, Element type) {
  return intern({.type = type, .integer = value, .bounds = {value, value}});
}

Id Builder::real(double value, Element type) {
  return intern({.type = type, .real = value});
}

Id Builder::constant(Element type, int64_t if_integer, double if_float) {
  return is_float(type) ? real(round_to(if_float, type), type) : integer(if_integer, type);
}

Id Builder::variable(int64_t extent) {
  if (extent <= 1) return integer(0);
  const auto id = static_cast<Id>(expressions_.size());
  expressions_.push_back({.op = kVariable, .bounds = {0, extent - 1}, .free = {id}});
  return id;
}

Ids Builder::variables(std::span<const int64_t> extents) {
  Ids result;
  for (const int64_t extent : extents) result.push_back(variable(extent));
  return result;
}

Id Builder::load(size_t operand, Element element, int64_t count, Id offset) {
  const Element type = working_type(element);
  if (count == 0) return zero(type);
  return intern({.op = kLoad,
                 .type = type,
                 .arguments = {offset},
                 .integer = static_cast<int64_t>(operand),
                 .bounds = limits_of(element),
                 .strays = !(*this)[offset].bounds.within({0, count - 1})});
}

Id Builder::cast(Id value, Element element, Element type) {
  if (type != working_type(element)) return cast(cast(value, element, working_type(element)), type, type);
  const Expression& source = (*this)[value];
  const bool fits = !is_float(source.type) && type == Element::kI64 && source.type != Element::kU64 &&
                    source.bounds.within(limits_of(element));
  if (source.type == type && (element == type || fits)) return value;
  if (source.is_constant() && !is_float(type)) {
    return integer(is_float(source.type) ? saturate(source.real, element) : wrap(source.integer, element),
                   type);
  }
  // An integer this small reaches the float type with one rounding.
  if (source.is_constant() && (is_float(source.type) || source.bounds.within({0, INT32_MAX}))) {
    return real(round_to(is_float(source.type) ? source.real : static_cast<double>(source.integer), element),
                type);
  }
  return intern({.op = kCast,
                 .type = type,
                 .arguments = {value},
                 .integer = static_cast<int64_t>(element),
                 .bounds = fits ? source.bounds : limits_of(element)});
}

Id Builder::select(Id condition, Id then, Id otherwise) {
  if ((*this)[condition].is_constant()) return (*this)[condition].integer != 0 ? then : otherwise;
  if (then == otherwise) return then;
  const Expression& a = (*this)[then];
  const Expression& b = (*this)[otherwise];
  if (is_truth(a, true) && is_truth(b, false)) return condition;
  // A cast to an integer gives 0 for NaN by itself.
  const Expression& test = (*this)[condition];
  if (a.op == kCast && is_integer(static_cast<Element>(a.integer)) && b.is_constant() && b.integer == 0 &&
      a.type == Element::kI64 && test.op == kEqual && test.arguments == Ids{a.arguments[0], a.arguments[0]}) {
    return then;
  }
  return intern({.op = kSelect,
                 .type = a.type,
                 .arguments = {condition, then, otherwise},
                 .bounds = {std::min(a.bounds.low, b.bounds.low), std::max(a.bounds.high, b.bounds.high)}});
}

Id Builder::reduce(ScalarOp op, const Ids& variables, Id body) {
  Expression reduction{.op = op, .type = (*this)[body].type, .arguments = {body}};
  Interval bounds = (*this)[body].bounds;
  for (const Id variable : variables) {
    if ((*this)[variable].is_constant()) continue;
    reduction.variables.push_back(variable);
    const int64_t times = op == kReduceSum ? (*this)[variable].extent() : 1;
    if (op == kReduceProduct || __builtin_mul_overflow(bounds.low, times, &bounds.low) ||
        __builtin_mul_overflow(bounds.high, times, &bounds.high)) {
      bounds = {};
    }
  }
  if (reduction.variables.empty()) return body;
  if (reduction.type == Element::kI64) reduction.bounds = bounds;
  return intern(std::move(reduction));
}

Id Builder::apply(ScalarOp op, const Ids& arguments) {
  const Id first = arguments.front();
  const Element type = (*this)[first].type;
  if (type == Element::kI64) {
    if (const std::optional<Id> simpler = simplify_integers(op, arguments)) return *simpler;
  } else if (type == Element::kBool) {
    if (op == kNot && (*this)[first].is_constant()) return truth((*this)[first].integer == 0);
    if (op == kNot && (*this)[first].op == kNot) return (*this)[first].arguments[0];
    if (op == kMin || op == kMultiply || op == kBitAnd) return select(first, arguments[1], truth(false));
    if (op == kMax || op == kAdd || op == kBitOr) return select(first, truth(true), arguments[1]);
  }
  const bool compares = op >= kEqual && op <= kNot;
  return intern({.op = op,
                 .type = compares ? Element::kBool : type,
                 .arguments = arguments,
                 .bounds = type == Element::kI64 ? bounds_of(op, arguments) : Interval{}});
}

Id Builder::copy(const Expression& original, std::span<const Id> renamed) {
  if (original.op == kVariable) return variable(original.extent());
  Expression same = original;
  same.free.clear();
  for (Id& argument : same.arguments) argument = renamed[argument];
  for (Id& variable : same.variables) variable = renamed[variable];

  Id id = 0;
  if (same.is_sum()) {
    Linear form{.constant = same.integer};
    for (size_t term = 0; term < same.arguments.size(); ++term) {
      form.add(linear(same.arguments[term]), same.coefficients[term]);
    }
    id = sum(form);
  } else if (same.op == kSelect) {
    id = select(same.arguments[0], same.arguments[1], same.arguments[2]);
  } else {
    id = same.op >= kAdd ? apply(same.op, same.arguments) : intern(std::move(same));
  }
  if (!original.guarded) vouch_for(id);
  return original.type == Element::kI64 && (*this)[id].op != kVariable ? narrow(id, original.bounds) : id;
}

Id Builder::ravel(const Ids& index, std::span<const int64_t> shape) {
  Id offset = integer(0);
  for (size_t axis = 0; axis < shape.size(); ++axis) offset = add_scaled(index[axis], offset, shape[axis]);
  return offset;
}

// A remainder is written as a difference of quotients, which cancel when the index is raveled again.
Ids Builder::unravel(Id offset, std::span<const int64_t> shape) {
  Ids index(shape.size());
  Id quotient = offset;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 1;) {
    stride *= shape[axis];
    const Id next = apply(kFloorDivide, {offset, integer(stride)});
    index[axis] = narrow(add_scaled(quotient, next, -shape[axis]), {0, shape[axis] - 1});
    quotient = next;
  }
  if (!shape.empty()) index[0] = quotient;
  return index;
}

bool Builder::implies(Id condition, bool outcome, Id claim) const {
  const bool is_denial = (*this)[claim].op == kNot;
  const Id subject = is_denial ? (*this)[claim].arguments[0] : claim;
  const std::optional<Linear> wanted = slack(subject, !is_denial);

  constexpr size_t kMostFacts = 256;
  absl::InlinedVector<std::pair<Id, bool>, 8> facts = {{condition, outcome}};
  for (size_t next = 0; next < std::min(facts.size(), kMostFacts); ++next) {
    const auto [id, holds] = facts[next];
    const Expression& fact = (*this)[id];
    if (id == subject && holds != is_denial) return true;
    if (fact.op == kNot) facts.emplace_back(fact.arguments[0], !holds);
    // If one branch is the opposite truth, then the other was taken.
    for (size_t taken = 1; fact.op == kSelect && taken <= 2; ++taken) {
      if (!is_truth((*this)[fact.arguments[3 - taken]], !holds)) continue;
      facts.emplace_back(fact.arguments[0], taken == 1);
      facts.emplace_back(fact.arguments[taken], holds);
    }
    if (const std::optional<Linear> given = wanted ? slack(id, holds) : std::nullopt) {
      Linear margin = *wanted;
      margin.add(*given, -1);
      const std::optional<Interval> bounds = exact_bounds(margin);
      if (bounds && bounds->low >= 0) return true;
    }
  }
  return false;
}

Program Builder::finish(const Ids& axes, Id value, Id valid) && {
  Program program{.expressions = std::move(expressions_), .value = value, .valid = valid};
  for (const Id axis : axes) {
    if (!program[axis].is_constant()) program.axes.push_back(axis);
  }
  merge_loops(program);
  return program;
}

}  // namespace rewrite::loops

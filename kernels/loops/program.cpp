#include "kernels/loops/program.hpp"

#include <algorithm>
#include <cmath>

namespace rewrite::loops {
namespace {

bool holds(const Ids& ids, Id id) {
  return std::ranges::find(ids, id) != ids.end();
}

// Whether the two variables appear only as `outer * extent(inner) + inner`.
bool count_together(const Program& program, const std::vector<int>& uses, Id outer, Id inner) {
  if (program.value == outer || program.value == inner) return false;
  int64_t joint_extent = 0;
  if (__builtin_mul_overflow(program[outer].extent(), program[inner].extent(), &joint_extent)) return false;
  for (Id id = 0; id < uses.size(); ++id) {
    const Expression& user = program[id];
    if (uses[id] == 0 || (!holds(user.arguments, outer) && !holds(user.arguments, inner))) continue;
    int64_t stride = 0;
    if (!user.is_sum() ||
        __builtin_mul_overflow(user.coefficient_of(inner), program[inner].extent(), &stride) ||
        stride != user.coefficient_of(outer)) {
      return false;
    }
  }
  return true;
}

void erase(Ids& ids, Id id) {
  ids.erase(std::remove(ids.begin(), ids.end(), id), ids.end());
}

void absorb(Program& program, Id outer, Id inner) {
  program.expressions[inner].bounds.high = program[outer].extent() * program[inner].extent() - 1;
  erase(program.axes, outer);
  for (Expression& user : program.expressions) {
    erase(user.variables, outer);
    erase(user.free, outer);
    if (!user.is_sum() || !holds(user.arguments, outer)) continue;
    user.coefficients.erase(user.coefficients.begin() +
                            (std::ranges::find(user.arguments, outer) - user.arguments.begin()));
    erase(user.arguments, outer);
  }
}

}  // namespace

Interval limits_of(Element element) {
  if (element == Element::kBool) return {0, 1};
  if (!is_integer(element) || bits_of(element) == 64) return {};
  const int64_t values = int64_t{1} << bits_of(element);
  return is_signed(element) ? Interval{-values / 2, values / 2 - 1} : Interval{0, values - 1};
}

int64_t Expression::coefficient_of(Id argument) const {
  const auto* const found = std::ranges::find(arguments, argument);
  return found == arguments.end() ? 0 : coefficients[found - arguments.begin()];
}

std::vector<int> count_uses(const Program& program) {
  std::vector<int> uses(program.expressions.size());
  ++uses[program.value];
  ++uses[program.valid];
  for (size_t id = uses.size(); id-- > 0;) {
    if (uses[id] == 0) continue;
    for (const Id argument : program[id].arguments) ++uses[argument];
  }
  return uses;
}

std::optional<int64_t> stride_of(const Program& program, Id id, Id variable) {
  const Expression& expression = program[id];
  if (id == variable || !expression.depends_on(variable)) return id == variable ? 1 : 0;
  const auto hides_variable = [&](Id term) { return term != variable && program[term].depends_on(variable); };
  if (!expression.is_sum() || std::ranges::any_of(expression.arguments, hides_variable)) return std::nullopt;
  return expression.coefficient_of(variable);
}

int64_t trip_count(const Program& program, std::span<const Id> variables) {
  int64_t count = 1;
  for (const Id variable : variables) {
    if (__builtin_mul_overflow(count, program[variable].extent(), &count)) return INT64_MAX;
  }
  return count;
}

void merge_loops(Program& program) {
  const std::vector<int> uses = count_uses(program);
  // The nest is copied, because merging shortens the original.
  const auto merge = [&](Ids nest) {
    for (size_t depth = 1; depth < nest.size(); ++depth) {
      if (count_together(program, uses, nest[depth - 1], nest[depth])) {
        absorb(program, nest[depth - 1], nest[depth]);
      }
    }
  };
  merge(program.axes);
  for (Id id = 0; id < uses.size(); ++id) {
    if (uses[id] > 0) merge(program[id].variables);
  }
}

bool divides_integers(const ScalarNode& node) {
  using enum ScalarOp;
  return ((node.op >= kDivide && node.op <= kModulo) || node.op == kFmod) && !is_float(node.type);
}

Expression identity_of(const Expression& reduction) {
  Expression identity{.type = reduction.type};
  const bool is_unsigned = reduction.type == Element::kU64;
  const Interval limits = reduction.type == Element::kBool ? Interval{0, 1} : reduction.bounds;
  if (reduction.op == ScalarOp::kReduceProduct) {
    identity.integer = 1;
    identity.real = 1;
  } else if (reduction.op == ScalarOp::kReduceMax) {
    identity.integer = is_unsigned ? 0 : limits.low;
    identity.real = -INFINITY;
  } else if (reduction.op == ScalarOp::kReduceMin) {
    identity.integer = is_unsigned ? -1 : limits.high;
    identity.real = INFINITY;
  }
  return identity;
}

bool is_identity(const Expression& reduction, const Expression& term) {
  const Expression identity = identity_of(reduction);
  return term.is_constant() &&
         (is_float(term.type) ? term.real == identity.real : term.integer == identity.integer);
}

ScalarOp step_of(const Expression& reduction) {
  using enum ScalarOp;
  const bool is_truth = reduction.type == Element::kBool;
  if (reduction.op == kReduceSum) return is_truth ? kMax : kAdd;
  if (reduction.op == kReduceProduct) return is_truth ? kMin : kMultiply;
  return reduction.op == kReduceMax ? kMax : kMin;
}

}  // namespace rewrite::loops

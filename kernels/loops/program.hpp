// A `compute` made ready to run: the form that both the interpreter and the C writer work from.
//
// Integer arithmetic is gathered into weighted sums with known bounds, and a load has one flat offset. No
// expression fails: whether the original would have is a second expression, which is nearly always `true`.
#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "engine/ir/compute.hpp"

namespace rewrite::loops {

using Id = uint32_t;
using Ids = absl::InlinedVector<Id, 4>;

// A longer sum of f32 is taken in f64. In f32 its error would grow with its length, until it stopped rising.
inline constexpr int64_t kLongestNarrowSum = 32768;

// Both ends are included.
struct Interval {
  bool within(Interval other) const { return low >= other.low && high <= other.high; }

  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
};

// The values of bool or an integer type, as an i64 holds them.
Interval limits_of(Element element);

// The fields are as in ScalarNode, but for these: an i64 kAdd is `integer` plus each argument times its
// coefficient; a kVariable runs from 0 to `bounds.high`; a kLoad's one argument is its offset.
struct Expression {
  bool is_sum() const { return op == ScalarOp::kAdd && type == Element::kI64; }
  bool is_reduction() const { return op >= ScalarOp::kReduceSum && op <= ScalarOp::kReduceMin; }
  bool is_constant() const { return op == ScalarOp::kConstant; }
  bool depends_on(Id variable) const { return std::ranges::binary_search(free, variable); }
  bool depends_on_any(std::span<const Id> others) const {
    return std::ranges::any_of(others, [&](Id variable) { return depends_on(variable); });
  }
  int64_t extent() const { return bounds.high + 1; }  // Of a variable.
  int64_t coefficient_of(Id argument) const;          // In a sum.

  ScalarOp op = ScalarOp::kConstant;
  Element type = Element::kI64;
  Ids arguments;
  int64_t integer = 0;
  double real = 0;
  absl::InlinedVector<int64_t, 4> coefficients;
  Ids variables;  // Those that a reduction runs over, outermost first.

  Interval bounds;       // Of an i64 or a bool. They hold whichever branches are taken.
  Ids free;              // The variables it depends on, ascending.
  bool strays = false;   // A load whose offset may lie outside its operand, were it run unconditionally.
  bool guarded = false;  // It reads a load that strays, and does not itself keep it in bounds.
};

struct Program {
  const Expression& operator[](Id id) const { return expressions[id]; }
  bool can_fail() const { return !(*this)[valid].is_constant() || (*this)[valid].integer == 0; }

  std::vector<Expression> expressions;  // Each reads only earlier ones. Some may be unused.
  Ids axes;                             // Variables that run over the result in row-major order.
  Id value = 0;
  Id valid = 0;  // If it cannot fail, then no load strays in the branches that are taken.
};

// How often the value and its validity read each expression.
std::vector<int> count_uses(const Program& program);

// How much an i64 grows when the variable does by 1. Nothing unless that is a constant.
std::optional<int64_t> stride_of(const Program& program, Id id, Id variable);

// How many values the variables have together, or INT64_MAX if that is less.
int64_t trip_count(const Program& program, std::span<const Id> variables);

// Joins neighbouring loops that only ever count together, so that an elementwise op of any rank is one loop.
void merge_loops(Program& program);

// Whether a second argument of 0 fails the evaluation.
bool divides_integers(const ScalarNode& node);

// What a reduction starts from.
Expression identity_of(const Expression& reduction);
bool is_identity(const Expression& reduction, const Expression& term);
// The binary op that it folds with.
ScalarOp step_of(const Expression& reduction);

}  // namespace rewrite::loops

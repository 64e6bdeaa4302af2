// Makes the expressions of a Program, sharing equal ones and simplifying integer arithmetic as it goes.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "kernels/loops/program.hpp"

namespace rewrite::loops {

class Builder {
 public:
  const Expression& operator[](Id id) const { return expressions_[id]; }

  Id integer(int64_t value, Element type = Element::kI64);
  Id real(double value, Element type);
  Id constant(Element type, int64_t if_integer, double if_float);
  Id zero(Element type) { return constant(type, 0, 0); }
  Id truth(bool value) { return integer(value ? 1 : 0, Element::kBool); }
  Id variable(int64_t extent);  // A new one, or 0 if it has at most one value.
  Ids variables(std::span<const int64_t> extents);

  Id load(size_t operand, Element element, int64_t count, Id offset);
  Id cast(Id value, Element element, Element type);
  Id select(Id condition, Id then, Id otherwise);
  Id reduce(ScalarOp op, const Ids& variables, Id body);
  Id apply(ScalarOp op, const Ids& arguments);  // kAdd, or a later op.

  // Another program's expression. `renamed` gives what stands for each earlier one, with the same values.
  Id copy(const Expression& original, std::span<const Id> renamed);

  // The row-major offset of an index, and back.
  Id ravel(const Ids& index, std::span<const int64_t> shape);
  Ids unravel(Id offset, std::span<const int64_t> shape);

  // Whether `claim` is provably true wherever `condition` has the value `outcome`.
  bool implies(Id condition, bool outcome, Id claim) const;

  // States that no load strays if this is computed, whatever the conditions round it.
  void vouch_for(Id id) { expressions_[id].guarded = false; }

  Program finish(const Ids& axes, Id value, Id valid) &&;

 private:
  // A constant plus weighted expressions, none of which is a sum. Its arithmetic wraps.
  struct Linear {
    void add(const Linear& other, int64_t factor);

    absl::InlinedVector<std::pair<Id, int64_t>, 6> terms;  // Ascending.
    int64_t constant = 0;
  };

  Id intern(Expression expression);
  Id narrow(Id id, Interval bounds);
  Linear linear(Id id) const;
  std::optional<Interval> exact_bounds(const Linear& form) const;  // Nothing if it might wrap.
  Id sum(const Linear& form);
  Id add_scaled(Id base, Id term, int64_t factor);
  std::optional<Id> divide(ScalarOp op, Id dividend, int64_t divisor);
  std::optional<Id> simplify_integers(ScalarOp op, const Ids& arguments);
  Interval bounds_of(ScalarOp op, const Ids& arguments) const;
  // A form that is at least 0 just where the comparison has this outcome.
  std::optional<Linear> slack(Id comparison, bool outcome) const;

  std::vector<Expression> expressions_;
  absl::flat_hash_map<size_t, Id> by_hash_;  // A collision only costs some sharing.
};

}  // namespace rewrite::loops

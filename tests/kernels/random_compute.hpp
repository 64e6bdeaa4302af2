// Seeded random computes with operands: every scalar op and element type, extreme values, and the shifted,
// divided and guarded indices that the simplifier reasons about.
#pragma once

#include <cmath>
#include <random>

#include "engine/ir/compute.hpp"

namespace rewrite::testing {

class RandomCompute {
 public:
  explicit RandomCompute(uint64_t seed) : random_(seed) {
    compute.element = element();
    compute.shape = shape();
    for (const int64_t extent : compute.shape) scope_.push_back(variable(extent));
    cast(chance(3) ? reduction(working(), 3) : value(working(), 4), compute.element);
  }

  Compute compute;
  std::vector<Tensor> operands;

 protected:
  using Id = uint32_t;
  using enum ScalarOp;
  using enum Element;

  // For a subclass that makes its own compute, mostly of types that fit a vector's lanes.
  explicit RandomCompute(const std::mt19937_64& random) : random_(random), is_narrow_(true) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  bool chance(int one_in) { return between(1, one_in) == 1; }
  template <typename Item>
  Item pick(std::initializer_list<Item> items) {
    return items.begin()[between(0, std::ssize(items) - 1)];
  }

  Element element() {
    if (is_narrow_ && !chance(8)) return pick({kBool, kU8, kI8, kU16, kI16, kI32, kF16, kBF16, kF32, kF32});
    return pick({kBool, kU8, kI8, kU16, kI16, kU32, kI32, kU64, kI64, kF16, kBF16, kF32, kF32, kF64});
  }
  Element working() {
    return is_narrow_ && !chance(8) ? pick({kI64, kF32}) : pick({kI64, kI64, kU64, kF32, kF32, kF64});
  }
  Shape shape() {
    Shape extents(between(0, 3));
    for (int64_t& extent : extents) extent = chance(60) ? 0 : pick({1, 2, 3, 4, 6, 11});
    return extents;
  }
  int64_t any_integer() {
    return chance(6)
               ? pick<int64_t>({INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX, 1LL << 32, 255, 63, 64, -129})
               : between(-4, 9);
  }
  double any_real() {
    return chance(12) ? pick<double>({NAN, INFINITY, -INFINITY, 3e9, -1e19, 1e-6, 65520, 8388609})
                      : static_cast<double>(between(-40, 40)) / 4;
  }

  Id add(ScalarNode node) {
    compute.nodes.push_back(std::move(node));
    return static_cast<Id>(compute.nodes.size() - 1);
  }
  Id apply(ScalarOp op, std::vector<Id> arguments) {
    const Element type = op >= kEqual && op <= kNot ? kBool : compute.nodes[arguments.back()].type;
    return add({.op = op, .type = type, .arguments = std::move(arguments)});
  }
  Id number(int64_t integer, Element type = kI64) {
    return add({.type = type, .integer = integer, .real = static_cast<double>(integer)});
  }
  Id cast(Id id, Element to) {
    return add(
        {.op = kCast, .type = working_type(to), .arguments = {id}, .integer = static_cast<int64_t>(to)});
  }
  Id variable(int64_t extent) {
    compute.ranges.push_back(extent);
    return add({.op = kVariable, .integer = std::ssize(compute.ranges) - 1});
  }

  Id index(int depth) {
    if (scope_.empty()) return number(between(0, 2));
    if (depth == 0 || chance(3)) return scope_[between(0, std::ssize(scope_) - 1)];
    if (chance(12)) return apply(kNegate, {index(depth - 1)});
    if (chance(2)) {
      return apply(pick({kAdd, kAdd, kSubtract, kMultiply, kMin, kMax}),
                   {index(depth - 1), index(depth - 1)});
    }
    return apply(pick({kAdd, kSubtract, kMultiply, kFloorDivide, kDivide, kModulo}),
                 {index(depth - 1), number(between(1, 4))});
  }

  Id load_at(const Shape& extents, const std::vector<Id>& at, Element type) {
    Tensor& tensor = operands.emplace_back(chance(2) ? type : element(), extents);
    for (int64_t offset = 0; offset < tensor.count(); ++offset) {
      is_float(tensor.element()) ? tensor.set(offset, any_real()) : tensor.set(offset, any_integer());
    }
    return cast(add({.op = kLoad,
                     .type = working_type(tensor.element()),
                     .arguments = at,
                     .integer = std::ssize(operands) - 1}),
                type);
  }

  Id load(Element type) {
    if (chance(2) || (is_narrow_ && !chance(8))) {
      Shape extents;
      std::vector<Id> at;
      for (const Id id : scope_) {
        if (chance(4) || at.size() == 3) continue;
        at.push_back(id);
        extents.push_back(compute.ranges[compute.nodes[id].integer]);
      }
      return load_at(extents, at, type);
    }
    // A few guards are one too wide, so that some programs fail at their very edge.
    const Shape extents = shape();
    std::vector<Id> at;
    Id inside = number(1, kBool);
    for (const int64_t extent : extents) {
      at.push_back(chance(10) ? load(kI64) : index(2));
      const Id below = apply(kLess, {at.back(), number(chance(20) ? -1 : 0)});
      const Id within = apply(chance(20) ? kLessEqual : kLess, {at.back(), number(extent)});
      for (const Id test : {apply(kNot, {below}), within}) {
        inside = apply(kSelect, {inside, test, number(0, kBool)});
      }
    }
    const Id loaded = load_at(extents, at, type);
    return chance(2) ? apply(kSelect, {inside, loaded, number(0, type)})
                     : apply(kSelect, {apply(kNot, {inside}), number(1, type), loaded});
  }

  Id reduction(Element type, int depth) {
    const int64_t first = std::ssize(compute.ranges);
    const auto count = static_cast<uint32_t>(between(1, 2));
    for (uint32_t made = 0; made < count; ++made) {
      scope_.push_back(variable(chance(30) ? 0 : pick({1, 3, 4, 9})));
    }
    const size_t outside = values_.size();
    const Id body = value(type, depth - 1);
    values_.resize(outside);
    scope_.resize(scope_.size() - count);
    const ScalarOp op = pick({kReduceSum, kReduceSum, kReduceProduct, kReduceMax, kReduceMin});
    return add({.op = op, .type = type, .arguments = {body}, .integer = first, .count = count});
  }

  Id truth(int depth) {
    if (depth > 0 && chance(4)) {
      return apply(kSelect,
                   {truth(depth - 1), chance(2) ? number(1, kBool) : truth(depth - 1), truth(depth - 1)});
    }
    if (chance(2)) return apply(pick({kEqual, kLess, kLessEqual}), {index(2), index(1)});
    const Element type = working();
    return apply(pick({kEqual, kLess, kLessEqual}), {value(type, depth), value(type, 0)});
  }

  // Values are shared between branches and loops, as a compute's equal nodes are.
  Id value(Element type, int depth) {
    for (const Id id : values_) {
      if (compute.nodes[id].type == type && chance(8)) return id;
    }
    const Id id = new_value(type, depth);
    return values_.emplace_back(id);
  }

  Id new_value(Element type, int depth) {
    if (depth <= 0 || chance(6)) {
      if (chance(4)) return add({.type = type, .integer = any_integer(), .real = round_to(any_real(), kF32)});
      return chance(4) ? cast(index(3), type) : load(type);
    }
    if (chance(8) && scope_.size() < 5) return reduction(type, depth);
    if (chance(8)) return cast(cast(value(working(), depth - 1), element()), type);
    if (chance(6)) return apply(kSelect, {truth(depth - 1), value(type, depth - 1), value(type, depth - 1)});
    const Id left = value(type, depth - 1);
    if (chance(8)) return apply(pick({kNegate, kAbs}), {left});
    if (is_float(type) && chance(4)) {
      return apply(static_cast<ScalarOp>(between(static_cast<int>(kFloor), static_cast<int>(kErf))), {left});
    }
    const Id right = chance(8) ? left : value(type, depth - 1);
    if (chance(5)) return apply(pick({kDivide, kFloorDivide, kModulo, kFmod, kPow}), {left, right});
    if (!is_float(type) && chance(4)) {
      return apply(pick({kBitAnd, kBitOr, kBitXor, kShiftLeft, kShiftRight}), {left, right});
    }
    return apply(pick({kAdd, kSubtract, kMultiply, kMultiply, kMin, kMax}), {left, right});
  }

  std::mt19937_64 random_;
  bool is_narrow_ = false;
  std::vector<Id> values_;  // Those that may be read again.
  std::vector<Id> scope_;   // The variables that may be read.
};

// The first offset at which two tensors of one type differ, NaN payloads and the sign of zero aside.
inline std::optional<int64_t> first_difference(const Tensor& a, const Tensor& b) {
  for (int64_t offset = 0; offset < a.count(); ++offset) {
    const bool same = is_float(a.element()) ? a.real(offset) == b.real(offset) ||
                                                  (std::isnan(a.real(offset)) && std::isnan(b.real(offset)))
                                            : a.integer(offset) == b.integer(offset);
    if (!same) return offset;
  }
  return std::nullopt;
}

}  // namespace rewrite::testing

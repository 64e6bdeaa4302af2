// Seeded random computes of the kinds that are tiled and vectorized: windows over an image in either layout,
// with padding, groups and zero points; long rows; and concatenations.
#pragma once

#include "tests/kernels/random_compute.hpp"

namespace rewrite::testing {

class RandomLayer : public RandomCompute {
 public:
  // With `is_exact` false, no float is rounded, so that neither order nor fusion can change a result.
  RandomLayer(uint64_t seed, bool is_exact) : RandomCompute(std::mt19937_64(seed)) {
    const bool channels_last = !chance(4);
    const int64_t channels = pick({3, 8, 16, 24, 33, 48, 80});
    compute.shape = {pick({1, 2, 5}), pick({1, 3, 7, 10})};
    compute.shape.insert(channels_last ? compute.shape.end() : compute.shape.begin(), channels);
    for (const int64_t extent : compute.shape) scope_.push_back(variable(extent));
    const Id channel = channels_last ? scope_.back() : scope_.front();
    const std::vector<Id> places(scope_.begin() + (channels_last ? 0 : 1),
                                 scope_.end() - (channels_last ? 1 : 0));

    const Element type = pick({kF32, kI64});
    Id result = 0;
    if (is_exact && chance(2)) {
      result = chance(4) ? joined(channel, type) : value(type, 3);
    } else {
      result = chance(5) ? row(places, type) : window(places, channel, channels_last, type);
      values_.push_back(result);
      if (is_exact && type == kI64 && !chance(3)) {
        result = apply(pick({kFloorDivide, kFloorDivide, kModulo}), {result, number(pick({8, 256}))});
      }
      if (is_exact) result = apply(pick({kAdd, kSubtract, kMin, kMax}), {result, value(type, 2)});
    }
    compute.element = is_exact ? element() : type == kF32 ? kF32 : kI32;
    cast(result, compute.element);
  }

 private:
  int64_t extent_of(Id id) const { return compute.ranges[compute.nodes[id].integer]; }

  // Floats are small quarters, but for the odd infinite one, which padding must not turn into NaN.
  Id sample(Element element, const Shape& extents, const std::vector<Id>& at) {
    Tensor& tensor = operands.emplace_back(element, extents);
    for (int64_t offset = 0; offset < tensor.count(); ++offset) {
      is_float(element) ? tensor.set(offset, static_cast<double>(between(-20, 20)) / 4)
                        : tensor.set(offset, between(0, 65535));
    }
    if (is_float(element) && chance(8)) tensor.set(0, static_cast<double>(INFINITY));
    return add(
        {.op = kLoad, .type = working_type(element), .arguments = at, .integer = std::ssize(operands) - 1});
  }

  Id reduce(ScalarOp op, int64_t first, Id body) {
    return add({.op = op,
                .type = compute.nodes[body].type,
                .arguments = {body},
                .integer = first,
                .count = static_cast<uint32_t>(std::ssize(compute.ranges) - first)});
  }

  Id joined(Id channel, Element type) {
    const int64_t boundary = std::min(extent_of(channel) - 1, pick<int64_t>({5, 16, 32}));
    const Id first = load_at({boundary}, {channel}, type);
    const Id second =
        load_at({extent_of(channel) - boundary}, {apply(kSubtract, {channel, number(boundary)})}, type);
    return apply(kSelect,
                 {apply(kLess, {channel, number(boundary)}), apply(kAdd, {first, value(type, 1)}), second});
  }

  Id row(const std::vector<Id>& places, Element type) {
    const int64_t first = std::ssize(compute.ranges);
    const Id along = variable(pick({16, 21, 64}));
    const Id element =
        sample(type == kF32 ? kF32 : kI8, {extent_of(places[1]), extent_of(along)}, {places[1], along});
    return reduce(pick({kReduceSum, kReduceMax, kReduceMin}), first,
                  chance(2) ? element : apply(kMultiply, {element, element}));
  }

  Id window(const std::vector<Id>& places, Id channel, bool channels_last, Element type) {
    const int64_t outputs = extent_of(channel);
    const int64_t groups = chance(4) ? outputs : outputs % 3 == 0 && chance(3) ? 3 : 1;
    const int64_t depth = groups == outputs ? 1 : pick({2, 3, 4, 9, 20});
    const int64_t first = std::ssize(compute.ranges);
    Id inner = channels_last ? 0 : variable(depth);
    const std::vector<Id> taps = {variable(pick({1, 2, 3})), variable(pick({1, 3}))};
    if (channels_last) inner = variable(depth);

    Shape extents;
    std::vector<Id> at;
    Id inside = number(1, kBool);
    for (size_t axis = 0; axis < places.size(); ++axis) {
      const int64_t stride = pick({1, 1, 2});
      const int64_t pad = between(0, 1);
      const Id start = apply(kSubtract, {apply(kMultiply, {places[axis], number(stride)}), number(pad)});
      at.push_back(apply(kAdd, {start, taps[axis]}));
      extents.push_back(
          std::max<int64_t>(1, (extent_of(places[axis]) - 1) * stride + extent_of(taps[axis]) - 2 * pad));
      for (const Id test :
           {apply(kLessEqual, {number(0), at.back()}), apply(kLess, {at.back(), number(extents.back())})}) {
        inside = apply(kSelect, {inside, test, number(0, kBool)});
      }
    }
    const Id group = apply(kFloorDivide, {channel, number(outputs / groups)});
    at.insert(channels_last ? at.end() : at.begin(),
              apply(kAdd, {apply(kMultiply, {group, number(depth)}), inner}));
    extents.insert(channels_last ? extents.end() : extents.begin(), groups * depth);

    Id term = sample(type == kF32 ? pick({kF32, kF32, kF16}) : pick({kU8, kI8, kU8, kI8, kU16}), extents, at);
    if (groups == outputs && chance(2)) {
      const Id lowest = add({.type = type, .integer = -128, .real = -INFINITY});
      return reduce(kReduceMax, first, apply(kSelect, {inside, term, lowest}));
    }
    if (type == kI64 && !chance(3)) {
      term = apply(kSubtract, {term, chance(4) ? sample(kU8, {}, {}) : number(between(0, 127))});
    }
    const Id weight =
        sample(type == kF32 ? pick({kF32, kF32, kBF16}) : pick({kI8, kI8, kI8, kU8, kI16}),
               {outputs, depth, extent_of(taps[0]), extent_of(taps[1])}, {channel, inner, taps[0], taps[1]});
    return reduce(kReduceSum, first,
                  apply(kSelect, {inside, apply(kMultiply, {term, weight}), number(0, type)}));
  }
};

}  // namespace rewrite::testing

// Cutting windows down to what they see of an image.
#include "kernels/hvx/window.hpp"

namespace rewrite::hvx {
namespace {

struct Spans {
  std::vector<hvx_span> spans;  // Each `scale` is an index in `divisors`.
  std::vector<int> divisors;
};

std::optional<Spans> cut_to_image(const Axis& axis, bool counts_padding) {
  if (axis.dilation != 1) return std::nullopt;
  Spans result;
  for (int i = 0; i < axis.outputs; ++i) {
    const int begin = i * axis.stride - axis.before;
    const int start = std::max(begin, 0);
    const int count = std::min(begin + axis.taps, axis.size) - start;
    if (count < 1) return std::nullopt;
    const int divisor = counts_padding ? std::min(axis.taps, axis.size + axis.after - begin) : count;
    const auto index = std::ranges::find(result.divisors, divisor) - result.divisors.begin();
    if (index == std::ssize(result.divisors)) result.divisors.push_back(divisor);
    result.spans.push_back({start, count, static_cast<int32_t>(index)});
  }
  return result;
}

}  // namespace

Axis Axis::trimmed() const {
  Axis axis = *this;
  while (axis.taps > 1 && axis.before >= std::max((outputs - 1) * stride + 1, dilation)) {
    axis.before -= dilation;
    ++axis.first_tap;
    --axis.taps;
  }
  while (axis.taps > 1 && (axis.taps - 1) * dilation - axis.before >= size) --axis.taps;
  return axis;
}

std::optional<PoolPlan> plan_pool(const Axis& rows, const Axis& columns, double scale, bool counts_padding) {
  const auto down = cut_to_image(rows, counts_padding);
  const auto across = cut_to_image(columns, counts_padding);
  if (!down || !across) return std::nullopt;
  PoolPlan plan{.rows = down->spans, .columns = across->spans};
  for (hvx_span& row : plan.rows) row.scale *= static_cast<int32_t>(across->divisors.size());
  for (const int height : down->divisors) {
    for (const int width : across->divisors) {
      plan.scales.push_back(encode_scale(scale / height / width, true));
    }
  }
  return plan;
}

}  // namespace rewrite::hvx

// Permutation of axes, in tiles that are short enough both ways to stay in the cache.
#include <algorithm>

#include "engine/support/parallel.hpp"
#include "kernels/reference/native.hpp"

namespace rewrite::reference {
namespace {

struct Axis {
  int64_t extent = 1;
  int64_t from = 0;  // Strides.
  int64_t to = 0;
};

// The result's axes, innermost first, with those joined that stay neighbours.
std::vector<Axis> moved_axes(const Shape& shape, const Shape& axes) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  std::vector<Axis> moved;
  int64_t to = 1;
  for (size_t place = axes.size(); place-- > 0;) {
    const Axis axis{shape[axes[place]], strides[axes[place]], to};
    to *= axis.extent;
    if (!moved.empty() && axis.from == moved.back().from * moved.back().extent) {
      moved.back().extent *= axis.extent;
    } else if (axis.extent > 1) {
      moved.push_back(axis);
    }
  }
  return moved;
}

template <typename Stored>
void copy_tiles(const Tensor& x, std::vector<Axis> others, Tensor& result) {
  constexpr int64_t kTile = 32;
  constexpr int64_t kTaskElements = 1 << 16;
  // Columns are adjacent in the result, and rows as near as can be in the operand.
  const Axis columns = others.front();
  others.erase(others.begin());
  const auto nearest = std::ranges::min_element(others, {}, &Axis::from);
  const Axis rows = *nearest;
  others.erase(nearest);

  const int64_t down = (rows.extent + kTile - 1) / kTile;
  const int64_t strips = result.count() / rows.extent / columns.extent * down;
  const int64_t per_task =
      std::max<int64_t>(1, kTaskElements / (std::min(kTile, rows.extent) * columns.extent));
  parallel_for((strips + per_task - 1) / per_task, [&](size_t task) {
    const int64_t first = static_cast<int64_t>(task) * per_task;
    for (int64_t strip = first; strip < std::min(strips, first + per_task); ++strip) {
      const int64_t top = strip % down * kTile;
      const int64_t height = std::min(kTile, rows.extent - top);
      const Stored* from = x.data<Stored>() + top * rows.from;
      Stored* to = result.writable<Stored>() + top * rows.to;
      int64_t rest = strip / down;
      for (const Axis& axis : others) {
        from += rest % axis.extent * axis.from;
        to += rest % axis.extent * axis.to;
        rest /= axis.extent;
      }
      for (int64_t left = 0; left < columns.extent; left += kTile) {
        const int64_t right = std::min(left + kTile, columns.extent);
        for (int64_t row = 0; row < height; ++row) {
          for (int64_t column = left; column < right; ++column) {
            to[row * rows.to + column] = from[row * rows.from + column * columns.from];
          }
        }
      }
    }
  });
}

}  // namespace

std::optional<Tensor> permute(const Tensor& x, const Shape& axes, const Shape& shape) {
  if (!is_computable(x.element())) return std::nullopt;
  const std::vector<Axis> moved = moved_axes(x.shape(), axes);
  if (moved.size() <= 1) return x.reshaped(shape);
  Tensor result(x.element(), shape);
  const int bits = bits_of(x.element());
  if (bits == 8) copy_tiles<uint8_t>(x, moved, result);
  if (bits == 16) copy_tiles<uint16_t>(x, moved, result);
  if (bits == 32) copy_tiles<uint32_t>(x, moved, result);
  if (bits == 64) copy_tiles<uint64_t>(x, moved, result);
  return result;
}

}  // namespace rewrite::reference

// Any permutation is at most three steps: a transposition that makes some axis the last, a copy that orders
// the others around its runs, and a transposition that takes it to its place. Estimated packets choose the
// axis.
#include "kernels/hvx/hooks/rearrange.hpp"

#include <numeric>
#include <utility>

namespace rewrite::hvx {
namespace {

// From [batch, rows, columns] to [batch, columns, rows].
struct Transposition {
  int batch = 1;
  int rows = 1;
  int columns = 1;

  bool is_needed() const { return rows > 1 && columns > 1; }
  int64_t packets() const {
    if (!is_needed()) return 0;
    const int long_tiles = hvx_has_long_tiles(rows, columns) ? columns / HVX_LONG_TILE : 0;
    const int64_t tiles = divide_up(std::max(rows, columns) - long_tiles * HVX_LONG_TILE, kVectorBytes);
    return batch *
           (100 + int64_t{long_tiles} * (50 + 100 * rows) + tiles * (100 + 8 * std::min(rows, columns)));
  }
};

void transpose(Site& site, const std::string& from, const std::string& to, const Transposition& sizes) {
  site.use("copy");
  site.use("transpose");
  const std::string scratch = site.workspace(hvx_transpose_scratch_bytes(sizes.rows, sizes.columns));
  site.write("hvx_transpose({}, {}, {}, {}, {}, {});", from, to, sizes.batch, sizes.rows, sizes.columns,
             scratch);
}

// Joins the neighbours that are neighbours in both tensors. Of the outer stretches, the longest comes last.
std::vector<Stretch> simplified(const std::vector<Stretch>& block) {
  std::vector<Stretch> joined{Stretch{}};
  for (auto outer = block.rbegin(); outer != block.rend(); ++outer) {
    Stretch& inner = joined.back();
    if (outer->from_step == inner.count * inner.from_step && outer->to_step == inner.count * inner.to_step) {
      inner.count *= outer->count;
    } else if (outer->count > 1) {
      joined.push_back(*outer);
    }
  }
  std::ranges::reverse(joined);
  std::ranges::stable_sort(joined.begin(), joined.end() - 1, {}, &Stretch::count);
  return joined;
}

struct Route {
  Transposition first;
  std::vector<Stretch> block;  // Simplified, so one stretch alone is no change.
  Transposition last;

  bool copies() const { return block.size() > 1; }
  int64_t packets() const {
    if (!copies()) return first.packets() + last.packets();
    int64_t calls = 1;
    for (size_t i = 0; i + 2 < block.size(); ++i) calls *= block[i].count;
    const int64_t rows = block[block.size() - 2].count;
    return first.packets() + last.packets() + calls * (30 + rows * (6 + block.back().count / 32));
  }
};

// Makes `pivot` the last axis of `order` by rotating all axes but the first `fixed`.
Transposition rotate(std::vector<int>& order, const std::vector<int>& shape, int fixed, int pivot) {
  const auto middle = std::ranges::find(order, pivot) + 1;
  Transposition sizes;
  for (auto axis = order.begin(); axis != order.end(); ++axis) {
    (axis < order.begin() + fixed ? sizes.batch : axis < middle ? sizes.rows : sizes.columns) *= shape[*axis];
  }
  std::rotate(order.begin() + fixed, middle, order.end());
  return sizes;
}

// By axis, for a dense tensor whose axes lie in this order.
std::vector<int> strides_in(const std::vector<int>& order, const std::vector<int>& shape) {
  std::vector<int> strides(shape.size());
  int stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); stride *= shape[*axis++]) strides[*axis] = stride;
  return strides;
}

Route route_through(const Permutation& permutation, int fixed, int pivot) {
  std::vector<int> source(permutation.axes.size());
  std::iota(source.begin(), source.end(), 0);
  std::vector<int> target = permutation.axes;
  Route route{.first = rotate(source, permutation.shape, fixed, pivot),
              .last = rotate(target, permutation.shape, fixed, pivot)};
  std::swap(route.last.rows, route.last.columns);
  const std::vector<int> from = strides_in(source, permutation.shape);
  const std::vector<int> to = strides_in(target, permutation.shape);
  for (const int axis : target) route.block.push_back({permutation.shape[axis], from[axis], to[axis]});
  route.block = simplified(route.block);
  return route;
}

// Leading axes that keep their place can be a batch of transpositions.
Route best_route(const Permutation& permutation) {
  const int rank = static_cast<int>(permutation.axes.size());
  Route best = route_through(permutation, 0, rank - 1);
  for (int fixed = 0; fixed < rank; ++fixed) {
    for (int pivot = fixed; pivot < rank; ++pivot) {
      Route route = route_through(permutation, fixed, pivot);
      if (route.packets() < best.packets()) best = std::move(route);
    }
    if (permutation.axes[fixed] != fixed) break;
  }
  return best;
}

Permutation without_unit_axes(const Permutation& permutation) {
  Permutation wide;
  std::vector<int> numbers;
  for (const int extent : permutation.shape) {
    numbers.push_back(static_cast<int>(wide.shape.size()));
    if (extent > 1) wide.shape.push_back(extent);
  }
  for (const int axis : permutation.axes) {
    if (permutation.shape[axis] > 1) wide.axes.push_back(numbers[axis]);
  }
  return wide;
}

}  // namespace

std::vector<int> strides_of(std::span<const int> shape) {
  std::vector<int> strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), 1, std::multiplies());
  return strides;
}

void write_in_loops(Site& site, std::span<const int> counts, const std::string& statement) {
  std::string indent;
  for (size_t loop = 0; loop < counts.size(); ++loop) {
    if (counts[loop] == 1) continue;
    site.write("{0}for (int i{1} = 0; i{1} < {2}; ++i{1})", indent, loop, counts[loop]);
    indent += "  ";
  }
  site.write("{}{}", indent, statement);
}

std::string moving(std::string pointer, std::span<const int> counts, std::span<const int> steps) {
  for (size_t loop = 0; loop < counts.size(); ++loop) {
    if (counts[loop] > 1 && steps[loop] != 0) pointer += fmt::format(" + i{} * {}", loop, steps[loop]);
  }
  return pointer;
}

void copy_block(Site& site, const std::string& from, const std::string& to,
                const std::vector<Stretch>& block) {
  std::vector<Stretch> outer = simplified(block);
  if (outer.size() == 1) outer.insert(outer.begin(), Stretch{});
  const Stretch rows = outer[outer.size() - 2];
  const int bytes = outer.back().count;
  std::vector<int> counts;
  std::vector<int> from_steps;
  std::vector<int> to_steps;
  for (const Stretch& loop : std::span(outer).first(outer.size() - 2)) {
    counts.push_back(loop.count);
    from_steps.push_back(loop.from_step);
    to_steps.push_back(loop.to_step);
  }
  site.use("copy");
  write_in_loops(site, counts,
                 fmt::format("hvx_copy_rows({}, {}, {}, {}, {}, {}, 0);", moving(from, counts, from_steps),
                             rows.from_step, moving(to, counts, to_steps), rows.to_step, rows.count, bytes));
}

bool Permutation::moves_data() const {
  return !std::ranges::is_sorted(without_unit_axes(*this).axes);
}

Permutation Permutation::inverse() const {
  Permutation back{.axes = axes};
  for (size_t place = 0; place < axes.size(); ++place) {
    back.shape.push_back(shape[axes[place]]);
    back.axes[axes[place]] = static_cast<int>(place);
  }
  return back;
}

void permute(Site& site, const std::string& from, const std::string& to, const Permutation& permutation) {
  const int bytes = product(permutation.shape);
  if (!permutation.moves_data()) return copy_block(site, from, to, {{.count = bytes}});
  const Route route = best_route(without_unit_axes(permutation));
  std::string source = from;
  if (route.first.is_needed()) {
    const std::string next = route.copies() || route.last.is_needed() ? site.scratch(bytes) : to;
    transpose(site, std::exchange(source, next), next, route.first);
  }
  if (route.copies()) {
    const std::string next = route.last.is_needed() ? site.scratch(bytes) : to;
    copy_block(site, std::exchange(source, next), next, route.block);
  }
  if (route.last.is_needed()) transpose(site, source, to, route.last);
}

std::string permuted(Site& site, const std::string& from, const Permutation& permutation) {
  if (!permutation.moves_data()) return from;
  std::string to = site.scratch(product(permutation.shape));
  permute(site, from, to, permutation);
  return to;
}

void gather(Site& site, const std::string& from, const std::string& rows, const std::string& to,
            const Gather& sizes) {
  const auto [outer, size, count, bytes] = sizes;
  site.use("gather");
  // A row takes as long as a vector does, so short rows are better gathered with `outer` as a part of them.
  const Transposition before{.rows = outer, .columns = size * bytes};
  const Transposition after{.rows = count * bytes, .columns = outer};
  const int64_t long_rows = int64_t{count} * (12 + bytes * outer / 32);
  if (bytes > kVectorBytes || !after.is_needed() ||
      int64_t{outer} * (15 + 4 * count) <= before.packets() + long_rows + after.packets()) {
    return site.write("hvx_gather({}, {}, {}, {}, {}, {}, {});", from, rows, to, outer, size, count, bytes);
  }
  const std::string source = site.scratch(int64_t{outer} * size * bytes);
  const std::string gathered = site.scratch(int64_t{outer} * count * bytes);
  transpose(site, from, source, before);
  site.write("hvx_gather({}, {}, {}, 1, {}, {}, {});", source, rows, gathered, size, count, bytes * outer);
  transpose(site, gathered, to, after);
}

}  // namespace rewrite::hvx

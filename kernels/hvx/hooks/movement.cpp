// Hooks that move 8-bit elements: permutation, concatenation and slicing.
#include "kernels/hvx/hooks/site.hpp"

namespace rewrite::hvx {
namespace {

// A permutation that turns [batch, rows, columns, run] into [batch, columns, rows, run].
struct Swap {
  int batch = 1;
  int rows = 1;
  int columns = 1;
  int run = 1;
};

Swap as_swap(const std::vector<int>& shape, std::vector<int> axes) {
  std::erase_if(axes, [&](int axis) { return shape[axis] == 1; });
  std::vector<int> in_order = axes;
  std::ranges::sort(in_order);
  Swap swap;
  for (; !axes.empty() && axes.back() == in_order.back(); axes.pop_back(), in_order.pop_back()) {
    swap.run *= shape[axes.back()];
  }
  const auto first_moved = std::ranges::mismatch(axes, in_order).in2;
  const auto middle = first_moved == in_order.end()
                          ? first_moved
                          : std::ranges::find(in_order, axes[first_moved - in_order.begin()]);
  for (auto axis = in_order.begin(); axis != in_order.end(); ++axis) {
    (axis < first_moved ? swap.batch : axis < middle ? swap.rows : swap.columns) *= shape[*axis];
  }
  std::rotate(first_moved, middle, in_order.end());
  if (in_order != axes) throw Declined{"the permutation is no swap of two runs of axes"};
  return swap;
}

// The bytes from `axis` on.
int bytes_from(const std::vector<int>& shape, int axis) {
  return product(std::span(shape).subspan(axis));
}

}  // namespace

void emit_permute(Site& site) {
  const auto [batch, rows, columns, run] = as_swap(site.shape(0), site.integers("axes"));
  const std::string x = site.input(0);
  const std::string y = site.output();
  site.use("copy");
  if (run == 1) {
    site.use("transpose");
    const std::string scratch = site.scratch(int64_t{256} * (std::min(rows, columns) + 16));
    return site.write("hvx_transpose({}, {}, {}, {}, {}, {});", x, y, batch, rows, columns, scratch);
  }
  // Each call spreads one row over the result.
  const int count = batch * rows;
  const std::string to =
      count == 1 ? y : fmt::format("{0} + i / {1} * {2} + i % {1} * {3}", y, rows, rows * columns * run, run);
  site.repeat(count, {fmt::format("hvx_copy_rows({}, {}, {}, {}, {}, {}, 0);", item(x, count, columns * run),
                                  run, to, rows * run, columns, run)});
}

void emit_concat(Site& site) {
  const int axis = site.integer("axis");
  const int stride = bytes_from(site.result_shape(), axis);
  site.use("copy");
  for (int operand = 0, at = 0; operand < site.operand_count(); ++operand) {
    const int bytes = bytes_from(site.shape(operand), axis);
    site.write("hvx_copy_rows({}, {}, {}, {}, {}, {}, 0);", site.input(operand), bytes,
               offset(site.output(), at), stride, product(site.result_shape()) / stride, bytes);
    at += bytes;
  }
}

void emit_slice(Site& site) {
  const int axis = site.integer("axis");
  const int stride = bytes_from(site.shape(0), axis);
  const int bytes = bytes_from(site.result_shape(), axis);
  const int64_t first = site.literal(1).integer(0);
  if (first < 0 || first > site.shape(0).at(axis) - site.result_shape().at(axis)) {
    throw Declined{"the slice lies outside its operand"};
  }
  const int start = static_cast<int>(first) * bytes_from(site.shape(0), axis + 1);
  site.use("copy");
  site.write("hvx_copy_rows({}, {}, {}, {}, {}, {}, 0);", offset(site.input(0), start), stride, site.output(),
             bytes, product(site.shape(0)) / stride, bytes);
}

}  // namespace rewrite::hvx

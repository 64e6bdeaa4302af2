// Hooks for gathers of rows and for pads.
#include "kernels/hvx/hooks/emitters.hpp"
#include "kernels/hvx/hooks/rearrange.hpp"

namespace rewrite::hvx {
namespace {

enum Operand : uint8_t { kX, kIndices, kFill = 1 };

// A pointer to the indices as hvx_gather wants them: checked, counted from the start, and of 32 bits.
std::string checked_rows(Site& site, int size) {
  c::Call& call = site.call();
  const int count = product(site.shape(kIndices));
  if (const Tensor* indices = call.literal(call.operand(kIndices))) {
    std::vector<int32_t> rows;
    for (int i = 0; i < count; ++i) {
      const int64_t index = indices->integer(i);
      if (index < -size || index >= size) throw Declined{"an index is out of bounds"};
      rows.push_back(static_cast<int32_t>(index < 0 ? index + size : index));
    }
    return site.constant(rows);
  }
  site.write("int32_t* rows = (int32_t*){};", site.scratch(int64_t{4} * count));
  site.write(
      "for (int i = 0; i < {0}; ++i) {{\n"
      "  const int64_t index = {1}[i];\n"
      "  if (index < -{2} || index >= {2}) return 1;\n"
      "  rows[i] = (int32_t)(index < 0 ? index + {2} : index);\n"
      "}}",
      count, call.pointer(call.operand(kIndices)), size);
  call.may_fail();
  return "rows";
}

}  // namespace

void emit_take(Site& site) {
  const std::vector<int> shape = site.shape(kX);
  const int axis = site.integer("axis");
  const Gather sizes{.outer = product(std::span(shape).first(axis)),
                     .size = shape[axis],
                     .count = product(site.shape(kIndices)),
                     .bytes = strides_of(shape)[axis] * site.width(kX)};
  site.result_shape();  // It declines a result that is too large.
  const std::string rows = checked_rows(site, sizes.size);
  c::Call& call = site.call();
  const std::string x = "(const uint8_t*)" + call.pointer(call.operand(kX));
  gather(site, x, rows, "(uint8_t*)" + call.result(), sizes);
}

void emit_pad(Site& site) {
  const std::vector<int> shape = site.shape(kX);
  const std::vector<int> pads = site.integers("pads");
  const std::vector<int> from = strides_of(shape);
  const std::vector<int> to = strides_of(site.result_shape());
  std::vector<Stretch> block;
  int corner = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    block.push_back({shape[axis], from[axis], to[axis]});
    corner += pads[axis] * to[axis];
  }
  site.write("hvx_fill(*{}, {}, {});", site.input(kFill), site.output(), product(site.result_shape()));
  const std::string x = site.input(kX);
  copy_block(site, x, offset(site.output(), corner), block);
}

}  // namespace rewrite::hvx

// Hooks that move elements of 8 or 16 bits: permutation, concatenation and slicing.
#include "kernels/hvx/hooks/emitters.hpp"
#include "kernels/hvx/hooks/rearrange.hpp"

namespace rewrite::hvx {
namespace {

// The bytes from `axis` on.
int bytes_from(const Site& site, const std::vector<int>& shape, int axis) {
  return site.width(0) * product(std::span(shape).subspan(axis));
}

}  // namespace

void emit_permute(Site& site) {
  Permutation permutation{site.shape(0), site.integers("axes")};
  // The bytes of an element are one more axis, which stays last.
  permutation.axes.push_back(static_cast<int>(permutation.shape.size()));
  permutation.shape.push_back(site.width(0));
  const std::string x = site.input(0);
  permute(site, x, site.output(), permutation);
}

void emit_concat(Site& site) {
  const int axis = site.integer("axis");
  const int stride = bytes_from(site, site.result_shape(), axis);
  const int rows = bytes_from(site, site.result_shape(), 0) / stride;
  site.use("copy");
  for (int operand = 0, at = 0; operand < site.operand_count(); ++operand) {
    const int bytes = bytes_from(site, site.shape(operand), axis);
    if (site.holds(operand, {.offset = at, .rows = rows, .pitch = stride})) {
      site.write("/* Part {} was written in place. */", operand);
    } else {
      site.write("hvx_copy_rows({}, {}, {}, {}, {}, {}, 0);", site.input(operand), bytes,
                 offset(site.output(), at), stride, rows, bytes);
    }
    at += bytes;
  }
}

void emit_slice(Site& site) {
  const int axis = site.integer("axis");
  const int stride = bytes_from(site, site.shape(0), axis);
  const int bytes = bytes_from(site, site.result_shape(), axis);
  const int64_t first = site.literal(1).integer(0);
  if (first < 0 || first > site.shape(0).at(axis) - site.result_shape().at(axis)) {
    throw Declined{"the slice lies outside its operand"};
  }
  const int start = static_cast<int>(first) * bytes_from(site, site.shape(0), axis + 1);
  const int pitch = axis + 1 == std::ssize(site.shape(0)) ? site.pitch() : bytes;
  site.use("copy");
  site.write("hvx_copy_rows({}, {}, {}, {}, {}, {}, 0);", offset(site.input(0), start), stride, site.output(),
             pitch, bytes_from(site, site.shape(0), 0) / stride, bytes);
}

}  // namespace rewrite::hvx

// The hook for the product of two activations.
#include "kernels/hvx/binary.hpp"
#include "kernels/hvx/hooks/emitters.hpp"
#include "kernels/hvx/hooks/rearrange.hpp"

namespace rewrite::hvx {
namespace {

enum Operand : uint8_t { kA, kAScale, kB = 3, kBScale, kYScale = 6 };

// For each of the result's `rank` batch axes, the bytes from one of the operand's matrices to the next.
std::vector<int> batch_steps(std::vector<int> shape, size_t rank) {
  shape.insert(shape.begin(), rank + 2 - shape.size(), 1);
  std::vector<int> steps = strides_of(shape);
  for (size_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 1) steps[axis] = 0;
  }
  return steps;
}

// The left operand in unsigned codes, with rows of `stride` bytes.
std::string padded_rows(Site& site, const Quantization& a, int stride) {
  const int depth = site.shape(kA).back();
  if (a.flip == 0 && stride == depth) return site.input(kA);
  const int rows = product(site.shape(kA)) / depth;
  std::string padded = site.scratch(int64_t{rows} * stride);
  site.use("copy");
  if (stride == depth) {
    site.write("hvx_copy_rows({}, 0, {}, 0, 1, {}, {});", site.input(kA), padded, rows * depth, a.flip);
  } else {
    site.write("hvx_fill({}, {}, {});", a.zero_point, padded, rows * stride);
    site.write("hvx_copy_rows({0}, {1}, {2}, {3}, {4}, {1}, {5});", site.input(kA), depth, padded, stride,
               rows, a.flip);
  }
  return padded;
}

}  // namespace

void emit_batch_matmul(Site& site) {
  const Quantization a = site.quantization(kAScale);
  const hvx_binary_layer scales = plan_multiply(a, site.quantization(kBScale), site.quantization(kYScale));
  const std::vector<int> shape = site.result_shape();
  const std::span<const int> batch = std::span(shape).first(shape.size() - 2);
  std::vector<int> a_shape = site.shape(kA);
  const int depth = a_shape.back();
  if (depth > 1 << 15) throw Declined{"a sum could overflow"};
  a_shape.back() = round_up(depth, 8);

  site.use("batch_matmul");
  site.define(
      "hvx_batch_matmul_layer", "layer",
      {fmt::format(".rows = {}, .depth = {}, .columns = {}", shape[batch.size()], depth, shape.back()),
       fmt::format(".a = {{.zero_point = {}}}, .b = {{.zero_point = {}, .flip = {}}}", a.zero_point,
                   scales.b.zero_point, scales.b.flip),
       fmt::format(".scale = {{.multiplier = {}, .shift = {}}}", scales.scale.multiplier, scales.scale.shift),
       fmt::format(".output = {}", initializer(scales.output))});
  const std::string left =
      moving(padded_rows(site, a, a_shape.back()), batch, batch_steps(a_shape, batch.size()));
  const std::string right = moving(site.input(kB), batch, batch_steps(site.shape(kB), batch.size()));
  const std::string y = moving(site.output(), batch, strides_of(shape));
  const std::string scratch = site.scratch(int64_t{kVectorBytes} * a_shape.back());
  write_in_loops(site, batch,
                 fmt::format("hvx_batch_matmul(&layer, {}, {}, {}, {});", left, right, y, scratch));
}

}  // namespace rewrite::hvx

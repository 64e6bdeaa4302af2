// The names of the HVX hooks.
#include "kernels/hvx/hooks.hpp"

#include "kernels/hvx/hooks/emitters.hpp"

namespace rewrite::hvx {

void add_hooks(c::Hooks& hooks) {
  const auto add = [&](std::string name, void (*emit)(Site&)) {
    hooks.add(std::move(name), [emit](c::Call& call) {
      try {
        Site site(call);
        emit(site);
      } catch (const Declined& declined) {
        call.decline(declined.reason);
      }
    });
  };
  add("hvx.conv2d16", emit_conv2d16);
  add("hvx.dense16", emit_dense16);
  add("hvx.add16", emit_add16);
  add("hvx.subtract16", emit_subtract16);
  add("hvx.mul16", emit_multiply16);
  add("hvx.lut16", emit_lut16);
  add("hvx.quantize16", emit_quantize16);
  add("hvx.dynamic_quantize", emit_dynamic_quantize);
  add("hvx.greatest", emit_greatest);
  add("hvx.least", emit_least);
  add("hvx.integer_matmul", emit_integer_matmul);
  add("hvx.lut", emit_lut);
  add("hvx.quantize", emit_quantize);
  add("hvx.add", emit_add);
  add("hvx.subtract", emit_subtract);
  add("hvx.mul", emit_multiply);
  add("hvx.conv2d", emit_conv2d);
  add("hvx.dense", emit_dense);
  add("hvx.max_pool2d", emit_max_pool);
  add("hvx.avg_pool2d", emit_average_pool);
  add("hvx.softmax", emit_softmax);
  add("hvx.masked_softmax", emit_masked_softmax);
  add("hvx.mean", emit_mean);
  add("hvx.reduce_sum", emit_reduce_sum);
  add("hvx.reduce_max", emit_reduce_max);
  add("hvx.reduce_min", emit_reduce_min);
  add("hvx.argmax", emit_argmax);
  add("hvx.argmin", emit_argmin);
  add("hvx.batch_matmul", emit_batch_matmul);
  add("hvx.affine", emit_affine);
  add("hvx.variance", emit_variance);
  add("hvx.norm", emit_norm);
  add("hvx.group_norm", emit_group_norm);
  add("hvx.resize", emit_resize);
  add("hvx.divide", emit_divide);
  add("hvx.maximum", emit_maximum);
  add("hvx.minimum", emit_minimum);
  add("hvx.where", emit_where);
  add("hvx.take", emit_take);
  add("hvx.pad", emit_pad);
  add("hvx.permute_dims", emit_permute);
  add("hvx.concat", emit_concat);
  add("hvx.slice", emit_slice);
}

}  // namespace rewrite::hvx

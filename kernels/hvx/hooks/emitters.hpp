// Each of these writes the C for one node, or throws Declined. They are listed by the file that defines them.
#pragma once

#include "kernels/hvx/hooks/site.hpp"

namespace rewrite::hvx {

// batch_matmul.cpp
void emit_batch_matmul(Site& site);

// dynamic.cpp
void emit_greatest(Site& site);
void emit_least(Site& site);
void emit_dynamic_quantize(Site& site);
void emit_integer_matmul(Site& site);

// elementwise.cpp
void emit_lut(Site& site);
void emit_quantize(Site& site);
void emit_quantize16(Site& site);
void emit_add(Site& site);
void emit_subtract(Site& site);
void emit_multiply(Site& site);
void emit_divide(Site& site);
void emit_maximum(Site& site);
void emit_minimum(Site& site);
void emit_where(Site& site);

// elementwise16.cpp
void emit_add16(Site& site);
void emit_subtract16(Site& site);
void emit_multiply16(Site& site);
void emit_lut16(Site& site);

// gathers.cpp
void emit_take(Site& site);
void emit_pad(Site& site);

// movement.cpp
void emit_permute(Site& site);
void emit_concat(Site& site);
void emit_slice(Site& site);

// norms.cpp
void emit_affine(Site& site);
void emit_variance(Site& site);
void emit_norm(Site& site);
void emit_group_norm(Site& site);

// products.cpp
void emit_conv2d(Site& site);
void emit_dense(Site& site);

// products16.cpp
void emit_conv2d16(Site& site);
void emit_dense16(Site& site);

// reductions.cpp
void emit_max_pool(Site& site);
void emit_average_pool(Site& site);
void emit_mean(Site& site);
void emit_reduce_sum(Site& site);
void emit_reduce_max(Site& site);
void emit_reduce_min(Site& site);
void emit_argmax(Site& site);
void emit_argmin(Site& site);

// resize.cpp
void emit_resize(Site& site);

// softmax.cpp
void emit_softmax(Site& site);
void emit_masked_softmax(Site& site);

}  // namespace rewrite::hvx

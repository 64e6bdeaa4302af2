// The hooks for the kernels in c/hvx_operators.h, and for the ops that are put together from other kernels.
#pragma once

#include "kernels/hvx/c/hvx_operators.h"
#include "kernels/hvx/hooks/site.hpp"

namespace rewrite::hvx {

void emit_take(Site& site);
void emit_pad(Site& site);
void emit_maximum(Site& site);
void emit_minimum(Site& site);
void emit_divide(Site& site);
void emit_where(Site& site);
void emit_batch_matmul(Site& site);
void emit_affine(Site& site);
void emit_variance(Site& site);
void emit_norm(Site& site);
void emit_group_norm(Site& site);
void emit_resize(Site& site);
void emit_masked_softmax(Site& site);
void emit_mean(Site& site);
void emit_reduce_sum(Site& site);
void emit_reduce_max(Site& site);
void emit_reduce_min(Site& site);
void emit_argmax(Site& site);
void emit_argmin(Site& site);

}  // namespace rewrite::hvx

// The hooks for models that quantize at run time.
#pragma once

#include "kernels/hvx/hooks/site.hpp"

namespace rewrite::hvx {

void emit_greatest(Site& site);
void emit_least(Site& site);
void emit_dynamic_quantize(Site& site);
void emit_integer_matmul(Site& site);

}  // namespace rewrite::hvx

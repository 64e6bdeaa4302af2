// The hooks for 16-bit activations.
#pragma once

#include "kernels/hvx/hooks/site.hpp"

namespace rewrite::hvx {

// Brings c/hvx_NAME.c into the output, with the headers of the 16-bit kernels.
void use16(Site& site, std::string_view name);

void emit_conv2d16(Site& site);
void emit_dense16(Site& site);
void emit_add16(Site& site);
void emit_subtract16(Site& site);
void emit_multiply16(Site& site);
void emit_lut16(Site& site);
void emit_quantize16(Site& site);

}  // namespace rewrite::hvx

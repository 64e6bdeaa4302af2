// The codegen hooks that rules/hexagon names. Each plans a layer's constants and writes a call to a kernel in
// c/.
#pragma once

#include "kernels/c/hook.hpp"

namespace rewrite::hvx {

void add_hooks(c::Hooks& hooks);

}  // namespace rewrite::hvx

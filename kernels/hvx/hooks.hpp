// The codegen hooks that rules/hexagon names. Each plans a layer's constants and calls a kernel of c/.
#pragma once

#include "kernels/c/hook.hpp"

namespace rewrite::hvx {

void add_hooks(c::Hooks& hooks);

}  // namespace rewrite::hvx

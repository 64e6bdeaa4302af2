// Puts numbered items after those that they need, and finds cycles. A chain may be of any length.
#pragma once

#include <absl/functional/function_ref.h>

#include <vector>

namespace rewrite {

// Declares that the current item needs another. Gives false if that closes a cycle, which the caller is best
// placed to describe: it should throw.
using Need = absl::FunctionRef<bool(size_t other)>;

// The items below `count`. An order that is already valid is kept. Calls `declare_needs` once for each.
std::vector<size_t> dependency_order(size_t count,
                                     absl::FunctionRef<void(size_t item, Need need)> declare_needs);

}  // namespace rewrite

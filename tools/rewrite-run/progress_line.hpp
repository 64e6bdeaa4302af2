// One line on a terminal that says what a long run is doing, as in "[12 s] verifying: trial 2".
#pragma once

#include <functional>

namespace rewrite::cli {

// The line appears only if standard error is a terminal, and only once `work` has taken a while. It is erased
// between activities, so `work` may print then.
void with_progress_line(const std::function<void()>& work);

}  // namespace rewrite::cli

// The only door to threads.
#pragma once

#include <cstddef>
#include <functional>

namespace rewrite {

// Calls `task` with each index below `count`, in any order and perhaps at once. If tasks throw, the exception
// of the lowest index is thrown here.
void parallel_for(size_t count, const std::function<void(size_t)>& task);

// Runs `work` with `parallel_for` using up to this many threads, or one for each core if it is 0.
void with_threads(size_t threads, const std::function<void()>& work);

}  // namespace rewrite

#include "engine/support/parallel.hpp"

#include <algorithm>
#include <exception>
#include <thread>
#include <vector>

#include "engine/support/activity.hpp"

// ThreadSanitizer cannot see the locks inside TBB, so its build defines this and gets plain threads.
#ifdef REWRITE_PLAIN_THREADS
#include <atomic>
#include <utility>
#else
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#endif

namespace rewrite {
namespace {

#ifdef REWRITE_PLAIN_THREADS

thread_local size_t thread_limit = std::max(1U, std::thread::hardware_concurrency());

void spread(size_t count, const std::function<void(size_t)>& task) {
  // Relaxed, as any stronger order would hide races between tasks.
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> threads;
  while (threads.size() < std::min(count, thread_limit)) {
    threads.emplace_back([&] {
      thread_limit = 1;
      for (size_t index = 0; (index = next.fetch_add(1, std::memory_order_relaxed)) < count;) task(index);
    });
  }
}

void limit(size_t threads, const std::function<void()>& work) {
  struct Restorer {
    ~Restorer() { thread_limit = outer; }
    size_t outer;
  } const restorer{std::exchange(thread_limit, threads)};
  work();
}

void limit_process(size_t threads, const std::function<void()>& work) {
  limit(threads, work);
}

#else

void spread(size_t count, const std::function<void(size_t)>& task) {
  // Isolation keeps a waiting thread from taking up an outer task that needs a lock which it holds.
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(size_t{0}, count, task); });
}

void limit(size_t threads, const std::function<void()>& work) {
  // TBB prints a warning if it is asked for more than the process allows.
  const size_t allowed = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  tbb::task_arena(static_cast<int>(std::min(threads, allowed))).execute(work);
}

void limit_process(size_t threads, const std::function<void()>& work) {
  const tbb::global_control control(tbb::global_control::max_allowed_parallelism, threads);
  limit(threads, work);
}

#endif

// Starting and waking thousands of threads on a few cores would take longer than any run.
size_t capped(size_t threads) {
  constexpr size_t kMostPerCore = 16;
  return std::min(threads, kMostPerCore * std::max(1U, std::thread::hardware_concurrency()));
}

}  // namespace

void parallel_for(size_t count, const std::function<void(size_t)>& task) {
  const Activity* const activity = Activity::current();
  if (count <= 1) {
    if (count == 1) Activity::run_inside(activity, [&] { task(0); });
    return;
  }
  std::vector<std::exception_ptr> errors(count);
  spread(count, [&](size_t index) {
    try {
      Activity::run_inside(activity, [&] { task(index); });
    } catch (...) {
      errors[index] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void with_threads(size_t threads, const std::function<void()>& work) {
  const auto inside = [&, activity = Activity::current()] { Activity::run_inside(activity, work); };
  threads == 0 ? inside() : limit(capped(threads), inside);
}

void with_process_threads(size_t threads, const std::function<void()>& work) {
  threads == 0 ? work() : limit_process(capped(threads), work);
}

}  // namespace rewrite

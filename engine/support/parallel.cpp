#include "engine/support/parallel.hpp"

#include <algorithm>
#include <exception>
#include <optional>
#include <thread>
#include <vector>

// ThreadSanitizer cannot see the locks inside TBB, so its build defines this and gets plain threads.
#ifdef REWRITE_PLAIN_THREADS
#include <atomic>
#include <utility>
#else
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_scheduler_observer.h>

#include "engine/support/interrupts.hpp"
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
  } const restorer{std::exchange(thread_limit, threads > 0 ? threads : thread_limit)};
  work();
}

#else

void spread(size_t count, const std::function<void(size_t)>& task) {
  // Isolation keeps a waiting thread from taking up an outer task that needs a lock which it holds.
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(size_t{0}, count, task); });
}

class Workers : public tbb::task_scheduler_observer {
 public:
  explicit Workers(tbb::task_arena& arena) : task_scheduler_observer(arena) { observe(true); }
  ~Workers() override { observe(false); }

  void on_scheduler_entry(bool is_worker) override {
    if (is_worker) hold_interrupts();
  }
};

void limit(size_t threads, const std::function<void()>& work) {
  std::optional<tbb::global_control> control;
  if (threads > 0) control.emplace(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena arena(threads > 0 ? static_cast<int>(threads) : tbb::task_arena::automatic);
  const Workers workers(arena);
  arena.execute(work);
}

#endif

}  // namespace

void parallel_for(size_t count, const std::function<void(size_t)>& task) {
  if (count <= 1) {
    if (count == 1) task(0);
    return;
  }
  std::vector<std::exception_ptr> errors(count);
  spread(count, [&](size_t index) {
    try {
      task(index);
    } catch (...) {
      errors[index] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void with_threads(size_t threads, const std::function<void()>& work) {
  // Starting and waking thousands of threads on a few cores would take longer than any run.
  constexpr size_t kMostPerCore = 16;
  limit(std::min(threads, kMostPerCore * std::max(1U, std::thread::hardware_concurrency())), work);
}

}  // namespace rewrite

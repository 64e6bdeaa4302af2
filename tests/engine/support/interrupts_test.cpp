#include "engine/support/interrupts.hpp"

#include <unistd.h>

#include <atomic>
#include <thread>

#include "engine/support/parallel.hpp"
#include "tests/catch.hpp"

namespace rewrite {
namespace {

TEST_CASE("An interrupt waits while it is held, though workers are running") {
  with_threads(2, [] {
    // Neither task ends until both have begun, so one runs on a worker.
    std::atomic<int> begun = 0;
    parallel_for(2, [&](size_t) {
      for (++begun; begun < 2;) std::this_thread::yield();
    });
    const HeldInterrupts held;
    kill(getpid(), SIGHUP);
    sigset_t waiting;
    sigpending(&waiting);
    CHECK(sigismember(&waiting, SIGHUP) == 1);
    int taken = 0;
    sigwait(&waiting, &taken);
  });
}

}  // namespace
}  // namespace rewrite

// Wall time, for reports only: nothing that the engine decides depends on it.
#pragma once

#include <chrono>
#include <utility>

namespace rewrite {

class Stopwatch {
 public:
  // Seconds since the last lap.
  double lap() {
    const Clock::time_point now = Clock::now();
    return std::chrono::duration<double>(now - std::exchange(start_, now)).count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
};

}  // namespace rewrite

#include "tools/rewrite-run/progress_line.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <rewrite/rewrite.hpp>
#include <thread>
#include <utility>

#include "engine/support/printable.hpp"

namespace rewrite::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kQuietStart{500};
constexpr std::chrono::milliseconds kInterval{100};

bool can_redraw() {
  const char* const terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) && !(terminal && std::string_view(terminal) == "dumb");
}

bool is_in_background() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

size_t columns() {
  constexpr size_t kUsual = 80;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsual;
}

// It has a thread of its own, so that the clock runs on through a long step, such as a C compiler's.
class ProgressLine {
 public:
  void update(const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    activity_ = progress.activity;
    done_ = progress.done;
    total_ = progress.total;
    if (activity_.empty() && std::exchange(is_drawn_, false)) std::fputs("\x1b[K", stderr);
  }

 private:
  void keep_drawing(const std::stop_token& stop) {
    const Clock::time_point start = Clock::now();
    std::condition_variable_any sleeper;
    std::unique_lock lock(mutex_);
    for (auto pause = kQuietStart; !stop.stop_requested(); pause = kInterval) {
      sleeper.wait_for(lock, stop, pause, [] { return false; });
      if (!activity_.empty() && !is_in_background()) draw(Clock::now() - start);
    }
  }

  // A line that wrapped could not be erased. The cursor goes back, so that a child's messages overwrite it.
  void draw(Clock::duration elapsed) {
    const std::string count = total_ > 0 ? fmt::format(" {}/{}", done_, total_) : "";
    const std::string text = fmt::format("[{} s] {}{}", elapsed / std::chrono::seconds(1), activity_, count);
    std::fputs(fmt::format("\x1b[K{}\r", printable(text).substr(0, columns() - 1)).c_str(), stderr);
    is_drawn_ = true;
  }

  std::mutex mutex_;
  std::string activity_;
  size_t done_ = 0;
  size_t total_ = 0;
  bool is_drawn_ = false;
  std::jthread drawer_{[this](const std::stop_token& stop) { keep_drawing(stop); }};
};

}  // namespace

void with_progress_line(const std::function<void()>& work) {
  if (!can_redraw()) return work();
  ProgressLine line;
  watch({.progress = [&](const Progress& progress) { line.update(progress); }}, work);
}

}  // namespace rewrite::cli

// Runs a call to the library without the GIL, and yet lets Ctrl-C stop it.
//
// Python runs signal handlers only on its main thread, and only when that thread asks. So the call gets a
// thread of its own, while the caller's wakes now and then to ask, and to report progress.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <future>
#include <mutex>
#include <rewrite/rewrite.hpp>

#include "tools/python/native/data.hpp"
#include "tools/python/native/shutdown.hpp"

namespace rewrite::python {

// The library's threads write it, and Python's reads it.
class LatestProgress {
 public:
  void set(const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    state_.activity = progress.activity;
    state_.done = progress.done;
    state_.total = progress.total;
  }

  void pass_to(nb::handle callback) {
    std::unique_lock lock(mutex_);
    const State state = state_;
    lock.unlock();
    if (!state.activity.empty()) callback(to_python(state.activity), state.done, state.total);
  }

 private:
  struct State {
    std::string activity;
    size_t done = 0;
    size_t total = 0;
  };

  std::mutex mutex_;
  State state_;
};

// `on_progress` may be None. An exception from it or from a signal handler stops the work, and is passed on.
inline void run_attended(nb::handle on_progress, const std::function<void()>& work) {
  constexpr std::chrono::milliseconds kInterval{50};
  const CallUnderWay call;
  std::stop_source stop;
  LatestProgress latest;
  Watcher watcher{stop.get_token()};
  if (!on_progress.is_none()) watcher.progress = [&](const Progress& progress) { latest.set(progress); };
  std::future<void> finished = std::async(std::launch::async, [&] { watch(watcher, work); });
  const auto finishes_soon = [&] {
    const nb::gil_scoped_release released;
    return finished.wait_for(kInterval) == std::future_status::ready;
  };
  try {
    while (!finishes_soon()) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      CallUnderWay::leave_if_exiting();
      latest.pass_to(on_progress);
    }
  } catch (const nb::python_error&) {
    stop.request_stop();
    const nb::gil_scoped_release released;
    finished.wait();
    throw;
  }
  CallUnderWay::leave_if_exiting();
  finished.get();
}

// The same, for work that gives a value. It must not touch a Python object.
template <typename Work>
auto attend(nb::handle on_progress, const Work& work) {
  std::optional<std::invoke_result_t<Work>> value;
  run_attended(on_progress, [&] { value.emplace(work()); });
  return std::move(value).value();
}

}  // namespace rewrite::python

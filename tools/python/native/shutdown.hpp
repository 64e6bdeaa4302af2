// Lets Python exit while a daemon thread is inside a call.
//
// Python ends such a thread when it next asks for the GIL, which C++ frames do not survive, and the call's
// own threads would outlive the library's statics. So at exit the calls under way are stopped, and awaited.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <chrono>
#include <map>
#include <optional>
#include <thread>

namespace rewrite::python {

// Lives for as long as a call does. Each function needs the GIL, which guards the static members.
class CallUnderWay {
 public:
  CallUnderWay() {
    leave_if_exiting();
    ++counts_[getpid()];
  }
  CallUnderWay(const CallUnderWay&) = delete;
  CallUnderWay& operator=(const CallUnderWay&) = delete;
  ~CallUnderWay() { --counts_[getpid()]; }

  // SystemExit ends a thread in silence. The thread that exits is spared, as it may run further handlers.
  static void leave_if_exiting() {
    if (!exiting_ || *exiting_ == std::this_thread::get_id()) return;
    PyErr_SetNone(PyExc_SystemExit);
    throw nanobind::python_error();
  }

  // For `atexit`.
  static void end_all() {
    constexpr std::chrono::milliseconds kInterval{10};
    exiting_ = std::this_thread::get_id();
    while (counts_[getpid()] > 0) {
      const nanobind::gil_scoped_release released;
      std::this_thread::sleep_for(kInterval);
    }
  }

 private:
  // By process, as a forked child has none of its parent's calls.
  static inline std::map<pid_t, int> counts_;
  static inline std::optional<std::thread::id> exiting_;
};

}  // namespace rewrite::python

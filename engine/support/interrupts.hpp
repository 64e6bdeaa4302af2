// Makes Ctrl-C and its like wait, for the moment in which several files must change together.
#pragma once

#include <csignal>
#include <initializer_list>

namespace rewrite {

// Blocks them in this thread, and gives the mask that it had. Worker threads call this once and for all, so
// that an interrupt which the main thread holds does not end the process through one of them.
inline sigset_t hold_interrupts() {
  sigset_t interrupts;
  sigemptyset(&interrupts);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&interrupts, signal);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &interrupts, &before);
  return before;
}

class HeldInterrupts {
 public:
  HeldInterrupts() = default;
  HeldInterrupts(const HeldInterrupts&) = delete;
  HeldInterrupts& operator=(const HeldInterrupts&) = delete;
  ~HeldInterrupts() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_ = hold_interrupts();
};

}  // namespace rewrite

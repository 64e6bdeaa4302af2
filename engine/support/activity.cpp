#include "engine/support/activity.hpp"

#include <mutex>
#include <utility>

namespace rewrite {
namespace {

constinit thread_local const Activity* innermost = nullptr;

}  // namespace

struct Activity::Watch {
  void stop_if_asked() const {
    if (stop.stop_requested()) throw StopRequested();
  }

  std::stop_token stop;
  const Listener& listener;
  std::mutex mutex = {};
};

void run_watched(std::stop_token stop, const Listener& listener, const std::function<void()>& work) {
  Activity::Watch watch{std::move(stop), listener};
  const Activity root(watch);
  work();
}

Activity::Activity(Watch& watch)
    : outer_(std::exchange(innermost, this)), watch_(&watch), is_shown_(watch.listener != nullptr) {}

Activity::Activity(std::string_view name, size_t total)
    : outer_(innermost), watch_(outer_ ? outer_->watch_ : nullptr), total_(total) {
  if (!watch_) return;
  watch_->stop_if_asked();
  is_shown_ = outer_->is_shown_ && outer_->total_ == 0;
  if (is_shown_) {
    text_ = (outer_->text_.empty() ? "" : outer_->text_ + ": ") + std::string(name);
    tell(0);
  }
  innermost = this;
}

Activity::~Activity() {
  innermost = outer_;
  if (is_shown_ && outer_ && outer_->watch_ == watch_) outer_->tell(0);
}

void Activity::advance() {
  if (watch_) watch_->stop_if_asked();
  if (is_shown_) tell(1);
}

const Activity* Activity::current() {
  return innermost;
}

void Activity::run_inside(const Activity* activity, const std::function<void()>& work) {
  if (activity) activity->watch_->stop_if_asked();
  struct Restorer {
    ~Restorer() { innermost = outer; }
    const Activity* outer;
  } const restorer{std::exchange(innermost, activity)};
  work();
}

void Activity::tell(size_t steps) const {
  const std::scoped_lock lock(watch_->mutex);
  watch_->listener(text_, done_ += steps, total_);
}

}  // namespace rewrite

// What a long run is doing, for whoever watches it, and the places at which that watcher can stop it.
//
//   Activity loading("loading", nodes.size());
//   for (const Node& node : nodes) {
//     load(node);
//     loading.advance();
//   }
//
// Activities nest as scopes do, and the tasks of `parallel_for` are inside the activity that started them. So
// no function needs a parameter for the watcher. With none, an activity costs next to nothing.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

namespace rewrite {

// Unwinds a run whose watcher has asked it to stop. It is no Error, which a rule could be blamed for.
class StopRequested : public std::exception {};

// Is told the names of the activities under way, as in "verifying: trial 2", and the count of the innermost.
// The text is empty between activities. Any thread may call it, but only one at a time. It must not throw.
using Listener = std::function<void(std::string_view activities, size_t done, size_t total)>;

// Runs `work` with a watcher.
void run_watched(std::stop_token stop, const Listener& listener, const std::function<void()>& work);

class Activity {
 public:
  // `total` is the number of its steps, or 0 if that is unknown. An activity that counts its steps hides
  // those inside it. Throws StopRequested, as `advance` and `run_inside` do.
  explicit Activity(std::string_view name, size_t total = 0);
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

  void advance();  // Threads may share an activity.

  // The innermost on this thread, or null if nobody watches.
  static const Activity* current();
  // Runs `work` on this thread inside an activity, which may be null or belong to another thread.
  static void run_inside(const Activity* activity, const std::function<void()>& work);

 private:
  struct Watch;
  friend void run_watched(std::stop_token, const Listener&, const std::function<void()>&);

  explicit Activity(Watch& watch);
  void tell(size_t steps) const;

  const Activity* outer_;
  Watch* watch_;
  bool is_shown_ = false;
  std::string text_;
  size_t total_ = 0;
  mutable size_t done_ = 0;  // The watch's mutex guards it.
};

}  // namespace rewrite

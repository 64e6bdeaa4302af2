#include "engine/support/dependency_order.hpp"

#include <cstdint>
#include <numeric>
#include <utility>

namespace rewrite {

std::vector<size_t> dependency_order(size_t count,
                                     absl::FunctionRef<void(size_t item, Need need)> declare_needs) {
  enum class State : uint8_t { kNew, kWaiting, kPlaced };  // Those that wait are the path to the top.
  std::vector<State> states(count);
  std::vector<size_t> order;
  std::vector<size_t> stack(count);
  std::iota(stack.rbegin(), stack.rend(), size_t{0});
  while (!stack.empty()) {
    const size_t item = stack.back();
    if (states[item] == State::kNew) {
      states[item] = State::kWaiting;
      declare_needs(item, [&](size_t other) {
        if (states[other] == State::kNew) stack.push_back(other);
        return states[other] != State::kWaiting;
      });
    } else {
      if (std::exchange(states[item], State::kPlaced) == State::kWaiting) order.push_back(item);
      stack.pop_back();
    }
  }
  return order;
}

}  // namespace rewrite

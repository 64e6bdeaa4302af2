#include "engine/support/dependency_order.hpp"

#include <algorithm>

#include "tests/catch.hpp"

namespace rewrite {
namespace {

using Items = std::vector<size_t>;

struct Walk {
  Items order;
  std::vector<std::pair<size_t, size_t>> refused;
};

Walk walk(const std::vector<Items>& needs) {
  Walk result;
  result.order = dependency_order(needs.size(), [&](size_t item, Need need) {
    for (const size_t other : needs[item]) {
      if (!need(other)) result.refused.emplace_back(item, other);
    }
  });
  return result;
}

TEST_CASE("An order that is valid is kept") {
  CHECK(walk({{}, {}, {1, 0}, {0}}).order == Items{0, 1, 2, 3});
}

TEST_CASE("What is needed along two paths is placed once, and is no cycle") {
  const Walk diamond = walk({{3, 2, 1}, {3}, {3, 3}, {}});
  CHECK(diamond.order == Items{3, 1, 2, 0});
  CHECK(diamond.refused.empty());
}

TEST_CASE("The need that closes a cycle is refused") {
  using Refused = decltype(Walk::refused);
  CHECK(walk({{0}}).refused == Refused{{0, 0}});
  CHECK(walk({{1}, {2}, {3}, {1}}).refused == Refused{{3, 1}});
}

TEST_CASE("A chain may be longer than the call stack is deep") {
  constexpr size_t kLength = 300'000;
  std::vector<Items> needs(kLength);
  for (size_t item = 0; item + 1 < kLength; ++item) needs[item] = {item + 1};
  const Items order = walk(needs).order;
  CHECK(order.size() == kLength);
  CHECK(std::is_sorted(order.rbegin(), order.rend()));
}

}  // namespace
}  // namespace rewrite

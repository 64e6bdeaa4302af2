#include "engine/extract/greedy.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <tuple>

namespace rewrite::extract {
namespace {

// Tree costs double at each residual block. They stop here, short of infinity.
constexpr double kLargestFlow = 1e280;

// Calls `on_ready` for each candidate once all its operands are in `order`, which the callbacks extend.
// `on_stall` is called when there is nothing else to do, and returns whether to go on.
void walk_up(const Index& index, const std::vector<uint32_t>& order, auto on_ready, auto on_stall) {
  std::vector<uint32_t> waiting = index.operand_counts();
  for (uint32_t id = 0; id < index.class_count(); ++id) {
    for (uint32_t candidate : index.candidates[id]) {
      if (waiting[candidate] == 0) on_ready(candidate);
    }
  }
  size_t next = 0;
  do {
    while (next < order.size()) {
      for (uint32_t user : index.users[order[next++]]) {
        if (--waiting[user] == 0) on_ready(user);
      }
    }
  } while (on_stall());
}

}  // namespace

double Estimate::flow_of(const Index& index, uint32_t candidate) const {
  auto sum = static_cast<double>(index.cost[candidate]);
  for (uint32_t operand : index.operands[candidate]) sum += shared[operand];
  return std::min(sum, kLargestFlow);
}

// A class is settled once all its candidates are priced; conversions are not waited for. When a cycle leaves
// no such class, the cheapest one in the lowest component is settled with what it has.
Estimate estimate(const Index& index, const Components& components, std::span<const uint8_t> conversions,
                  std::span<const uint32_t> shares) {
  const uint32_t count = index.class_count();
  Estimate result{
      {std::vector(count, kNoChoice), {}}, std::vector<double>(count), std::vector<double>(count)};
  std::vector<uint32_t>& choices = result.selection.choices;
  std::vector<uint8_t> settled(count);
  std::vector<uint32_t> unpriced(count);
  for (uint32_t id = 0; id < count; ++id) {
    for (uint32_t candidate : index.candidates[id]) unpriced[id] += !conversions[candidate];
  }

  using Offer = std::tuple<uint32_t, double, uint32_t>;  // Component, flow, class.
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  std::vector<uint32_t> improved;  // Classes join `offers` only at a stall, which most never see.
  auto settle = [&](uint32_t id) {
    settled[id] = true;
    result.shared[id] = result.flow[id] / shares[id];
    result.selection.order.push_back(id);
  };
  auto on_ready = [&](uint32_t candidate) {
    const uint32_t id = index.owner[candidate];
    if (settled[id]) return;
    const double flow = result.flow_of(index, candidate);
    if (choices[id] == kNoChoice || std::tie(flow, candidate) < std::tie(result.flow[id], choices[id])) {
      choices[id] = candidate;
      result.flow[id] = flow;
      improved.push_back(id);
    }
    unpriced[id] -= !conversions[candidate];
    if (unpriced[id] == 0) settle(id);
  };
  auto on_stall = [&] {
    for (uint32_t id : improved) {
      if (!settled[id]) offers.emplace(components.of[id], result.flow[id], id);
    }
    improved.clear();
    while (!offers.empty() && settled[std::get<2>(offers.top())]) offers.pop();
    if (offers.empty()) return false;
    settle(std::get<2>(offers.top()));
    return true;
  };
  walk_up(index, result.selection.order, on_ready, on_stall);
  return result;
}

Selection complete(const Index& index, std::span<const uint32_t> preferred, const Selection& fallback) {
  std::vector<uint8_t> is_preferred(index.candidate_count());
  std::vector<uint8_t> has_preferred(index.class_count());
  for (uint32_t candidate : preferred) is_preferred[candidate] = has_preferred[index.owner[candidate]] = true;

  Selection result{std::vector(index.class_count(), kNoChoice), {}};
  auto choose = [&](uint32_t id, uint32_t candidate) {
    result.choices[id] = candidate;
    result.order.push_back(id);
  };
  auto on_ready = [&](uint32_t candidate) {
    const uint32_t id = index.owner[candidate];
    const bool wanted = has_preferred[id] ? is_preferred[candidate] : candidate == fallback.choices[id];
    if (wanted && result.choices[id] == kNoChoice) choose(id, candidate);
  };
  // The first open class in the fallback's order has all the operands of its fallback.
  auto open = fallback.order.begin();
  auto on_stall = [&] {
    open = std::find_if(open, fallback.order.end(),
                        [&](uint32_t id) { return result.choices[id] == kNoChoice; });
    if (open == fallback.order.end()) return false;
    choose(*open, fallback.choices[*open]);
    return true;
  };
  walk_up(index, result.order, on_ready, on_stall);
  return result;
}

}  // namespace rewrite::extract

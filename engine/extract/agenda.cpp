#include "engine/extract/agenda.hpp"

#include <algorithm>
#include <utility>

namespace rewrite::extract {
namespace {

constexpr size_t kMostOptions = 12;
constexpr uint32_t kSmallComponent = 8;

class Planner {
 public:
  Planner(const Index& index, const Estimate& estimate)
      : index_(index), estimate_(estimate), rank_(index.class_count()) {
    uint32_t rank = 0;
    for (uint32_t id : estimate.selection.order) rank_[id] = rank++;
    agenda_.last_visit.resize(index.class_count());
  }

  Agenda plan(const Components& whole, std::span<const uint8_t> conversions) && {
    shortlist(whole, conversions);
    const Components components = agenda_.abridged ? find_components(index_, agenda_.shortlist) : whole;
    agenda_.exhaustive = !agenda_.abridged;
    const std::vector<uint32_t>& order = estimate_.selection.order;
    const Lists members = Lists::grouped(components.sizes.size(), [&](auto add) {
      for (size_t i = order.size(); i-- > 0;) add(components.of[order[i]], order[i]);
    });
    for (uint32_t component : order_components(components, members)) visit(components, members[component]);
    return std::move(agenda_);
  }

 private:
  // Whether the candidate reads a class of its own component that the estimate settled after its owner.
  bool leads_up(const Components& components, uint32_t candidate) const {
    const uint32_t id = index_.owner[candidate];
    return std::ranges::any_of(index_.operands[candidate], [&](uint32_t operand) {
      return components.of[operand] == components.of[id] && rank_[operand] > rank_[id];
    });
  }

  // Breaks the long cycles, and leaves a crowded class its most promising candidates.
  void shortlist(const Components& components, std::span<const uint8_t> conversions) {
    std::vector<std::pair<double, uint32_t>> kept;
    for (uint32_t id = 0; id < index_.class_count(); ++id) {
      const bool large = components.sizes[components.of[id]] > kSmallComponent;
      kept.clear();
      for (uint32_t candidate : index_.candidates[id]) {
        if (!large || conversions[candidate] || !leads_up(components, candidate)) {
          kept.emplace_back(0, candidate);
        }
      }
      if (kept.size() > kMostOptions) {
        for (auto& [flow, candidate] : kept) {
          flow = candidate == estimate_.selection.choices[id] ? -1 : estimate_.flow_of(index_, candidate);
        }
        std::ranges::partial_sort(kept, kept.begin() + kMostOptions);
        kept.resize(kMostOptions);
      }
      agenda_.abridged |= kept.size() < index_.candidates[id].size();
      for (const auto& entry : kept) agenda_.shortlist.push(entry.second);
      agenda_.shortlist.end_list();
    }
  }

  // Depth first and shallow operands first, so that weights are decided right after their user and one
  // branch is finished before the next begins.
  std::vector<uint32_t> order_components(const Components& components, const Lists& members) const {
    Lists below;
    std::vector<uint32_t> height(members.size());
    std::vector<uint32_t> readers(members.size());
    for (uint32_t component = 0; component < members.size(); ++component) {
      for (uint32_t id : members[component]) {
        for (uint32_t candidate : agenda_.shortlist[id]) {
          for (uint32_t operand : index_.operands[candidate]) {
            const uint32_t other = components.of[operand];
            if (other == component) continue;
            below.push(other);
            ++readers[other];
            height[component] = std::max(height[component], height[other] + 1);
          }
        }
      }
      below.end_list();
    }

    std::vector<uint32_t> order;
    std::vector<uint32_t> stack;
    auto sort_from = [&](size_t first) {
      std::ranges::sort(std::span(stack).subspan(first), [&](uint32_t a, uint32_t b) {
        return std::pair(height[a], a) > std::pair(height[b], b);
      });
    };
    for (uint32_t component = 0; component < members.size(); ++component) {
      if (readers[component] == 0) stack.push_back(component);
    }
    sort_from(0);
    while (!stack.empty()) {
      order.push_back(stack.back());
      stack.pop_back();
      const size_t first = stack.size();
      for (uint32_t other : below[order.back()]) {
        if (--readers[other] == 0) stack.push_back(other);
      }
      if (stack.size() > first + 1) sort_from(first);
    }
    return order;
  }

  // `members` run from the highest rank down. Going down, up and down again follows every path through three
  // classes, and most through more.
  void visit(const Components& components, std::span<const uint32_t> members) {
    auto up = [&](uint32_t candidate) { return members.size() > 1 && leads_up(components, candidate); };
    auto down = [&](uint32_t candidate) { return !up(candidate); };
    auto down_inside = [&](uint32_t candidate) {
      auto inside = [&](uint32_t operand) { return components.of[operand] == components.of[members[0]]; };
      return down(candidate) && std::ranges::any_of(index_.operands[candidate], inside);
    };
    if (members.size() > 2) {
      agenda_.exhaustive = false;
      for (uint32_t id : members) add_visit(id, down_inside);
    }
    for (size_t i = members.size(); i-- > 1;) add_visit(members[i], up);
    for (uint32_t id : members) add_visit(id, down);
  }

  void add_visit(uint32_t id, auto admits) {
    const size_t before = agenda_.options.item_count();
    for (uint32_t candidate : agenda_.shortlist[id]) {
      if (admits(candidate)) agenda_.options.push(candidate);
    }
    if (agenda_.options.item_count() == before) return;
    agenda_.last_visit[id] = agenda_.options.size();
    agenda_.options.end_list();
  }

  const Index& index_;
  const Estimate& estimate_;
  std::vector<uint32_t> rank_;  // By class: its place in the estimate's order.
  Agenda agenda_;
};

}  // namespace

Agenda plan(const Index& index, const Components& components, std::span<const uint8_t> conversions,
            const Estimate& estimate) {
  return Planner(index, estimate).plan(components, conversions);
}

}  // namespace rewrite::extract

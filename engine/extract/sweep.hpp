// Dynamic programming from the roots down. A state is the set of classes that the choices so far still need,
// and of two ways to reach a state only the cheaper matters. A neural network is deep but narrow, so few
// states exist at once, and changes that pay only together are found: every result of a split, or a whole
// stage in another layout or on another device. Where the states are too many, the most promising go on.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/extract/agenda.hpp"
#include "engine/extract/greedy.hpp"
#include "engine/extract/index.hpp"

namespace rewrite::extract {

struct Swept {
  std::vector<uint32_t> candidates;  // At most one for a class. Those left out keep the estimate's choice.
  bool optimal = false;
};

Swept sweep(const Index& index, const Agenda& agenda, const Estimate& estimate);

}  // namespace rewrite::extract

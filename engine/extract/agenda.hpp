// The order in which the sweep decides classes: users before operands, with few classes pending at a time.
//
// Classes on a cycle have no such order, so they are visited more than once. With a value on the host and on
// a device, each a copy of the other, the visits are:
//
//   device: copy it from the host, or wait
//   host:   copy it from the device, or compute it
//   device: compute it
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/extract/components.hpp"
#include "engine/extract/greedy.hpp"
#include "engine/extract/index.hpp"

namespace rewrite::extract {

struct Agenda {
  // By visit: candidates of one class, never none. Their operands all have a later visit.
  Lists options;
  std::vector<uint32_t> last_visit;  // By class.
  Lists shortlist;         // By class: the few candidates worth trying, the estimate's choice among them.
  bool abridged = false;   // Whether `shortlist` leaves any out.
  bool exhaustive = true;  // Whether every acyclic solution can be reached through `options`.
};

Agenda plan(const Index& index, const Components& components, std::span<const uint8_t> conversions,
            const Estimate& estimate);

}  // namespace rewrite::extract

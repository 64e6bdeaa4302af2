// Selections built from the leaves up, in one pass.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/extract/components.hpp"
#include "engine/extract/index.hpp"

namespace rewrite::extract {

// A class's flow is the cost of its choice plus its share of each operand's flow. With one share for each
// user this is the area flow of logic synthesis, which stays bounded at any depth. With a single share it is
// the cost as a tree.
struct Estimate {
  Selection selection;         // The candidate of least flow in each class.
  std::vector<double> shared;  // By class: one share of its flow.
  std::vector<double> flow;    // By class.

  double flow_of(const Index& index, uint32_t candidate) const;
};

// `shares` says, by class, among how many users its flow is split: at least one.
Estimate estimate(const Index& index, const Components& components, std::span<const uint8_t> conversions,
                  std::span<const uint32_t> shares);

// Takes the `preferred` candidates wherever they form no cycle, and the choices of `fallback` elsewhere.
Selection complete(const Index& index, std::span<const uint32_t> preferred, const Selection& fallback);

}  // namespace rewrite::extract

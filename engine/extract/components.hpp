// The cycles of a problem: its strongly connected components, and the conversions inside them.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/extract/index.hpp"

namespace rewrite::extract {

struct Components {
  std::vector<uint32_t> of;     // By class. An operand's component never has a higher number than its user's.
  std::vector<uint32_t> sizes;  // By component.
};

// `candidates` lists, by class, those whose operands count as edges.
Components find_components(const Index& index, const Lists& candidates);

// Marks the candidates that lead to and fro between two classes, and into no other cycle: copies between
// devices, or transposes between layouts.
std::vector<uint8_t> find_conversions(const Index& index, const Components& components);

}  // namespace rewrite::extract

// Tells the dimensions that follow from the inputs' shapes from those that only the data decides.
#pragma once

#include <algorithm>

#include "engine/ir/head.hpp"

namespace rewrite {

inline bool follows_from_inputs(const Extent& extent) {
  return extent.vagueness() < Extent::fresh("any").vagueness();
}

// Whether it is a literal of dimensions, one of which the data decides.
inline bool holds_unknown_extent(const Head& head) {
  const auto is_unknown = [](const Value& item) { return !follows_from_inputs(item.extent()); };
  return head.is(Builtin::kExtents) && std::ranges::any_of(head.attributes.items()[0].items(), is_unknown);
}

}  // namespace rewrite

// Makes a graph attribute of terms, as `inline` makes terms of a graph attribute.
#pragma once

#include "engine/semantics/draft.hpp"

namespace rewrite {

struct Outlined {
  std::shared_ptr<Body> body;
  std::vector<Id> captured;  // The terms that its last inputs stand for.
};

// The graph from the `parameters` to the `results`. It holds the terms that were built since the first
// parameter, and captures the older ones that they read. There is a parameter, and all are of the draft.
Outlined outline(const Draft& draft, std::span<const Id> parameters, std::span<const Id> results);

}  // namespace rewrite

// Improves a selection by small changes, each priced exactly by counting references. It sees the sharing
// between distant parts of a wide graph, which the sweep has too few states for.
#pragma once

#include "engine/extract/index.hpp"

namespace rewrite::extract {

// The result never costs more than `start`.
Selection improve(const Index& index, const Selection& start);

}  // namespace rewrite::extract

// The last resort for a graph that a target cannot express.
#pragma once

#include "engine/extract/costs.hpp"

namespace rewrite {

// In each class that has no accepted node, equates the nodes with their legalizations. Whether that added
// anything.
bool legalize_rejected(Workspace& workspace, const Target& target, Restriction restriction);

}  // namespace rewrite

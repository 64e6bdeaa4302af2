// Tells which kernels a generated model runs, and which ops are left to portable C.
#pragma once

#include "kernels/c/estimate.hpp"

namespace rewrite::c {

// An estimate adds the share and the reason of each layer in portable C. Each line ends in a line break.
std::string summary(const Emitted& emitted, const std::optional<Estimate>& estimate = {});

}  // namespace rewrite::c

// Reading the operands that all convolutions and dense layers have, whatever the width of their activations.
#pragma once

#include "kernels/hvx/convolution.hpp"
#include "kernels/hvx/hooks/site.hpp"

namespace rewrite::hvx {

enum ProductOperand : uint8_t { kX, kXScale, kWeights = 3, kWeightScale, kWeightZero, kBias, kYScale };

std::vector<Filter> read_filters(const Site& site);

// Every count of bytes in the plans rests on this, so it comes before them.
void check_geometry(const Convolution& convolution);

}  // namespace rewrite::hvx

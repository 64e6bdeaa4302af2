// Weights in the order that c/hvx_tile.h reads.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/hvx/convolution.hpp"

namespace rewrite::hvx {

inline constexpr int kBlockColumns = 32;
// A deeper sum of products of bytes could overflow.
inline constexpr int kMostTileDepth = 1 << 15;

// Each filter is a column.
void append_tile_weights(std::span<const Filter> filters, std::vector<uint8_t>& packed);

}  // namespace rewrite::hvx

#include "kernels/hvx/tile.hpp"

namespace rewrite::hvx {

void append_tile_weights(std::span<const Filter> filters, std::vector<uint8_t>& packed) {
  const int columns = static_cast<int>(filters.size());
  const int depth = static_cast<int>(filters.front().codes.size());
  for (int first = 0; first < columns; first += 2 * kBlockColumns) {
    const int count = std::min(columns - first, 2 * kBlockColumns);
    const size_t width = round_up(count, kBlockColumns);
    const size_t start = packed.size();
    packed.resize(start + width * round_up(depth, 4));
    for (int column = 0; column < count; ++column) {
      const std::vector<uint8_t>& codes = filters[first + column].codes;
      for (int k = 0; k < depth; ++k) packed[start + (k / 4 * width + column) * 4 + k % 4] = codes[k];
    }
  }
}

}  // namespace rewrite::hvx

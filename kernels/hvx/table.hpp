// What the content of a 256-entry table allows: fewer look-ups where it is flat, and none for a clamp.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace rewrite::hvx {

struct TablePlan {
  int flip = 0;  // The code of a stored byte is `byte ^ flip`.
  int first = 0;
  int last = 255;                    // The table is flat below the code `first` and above `last`.
  std::optional<int> offset;         // Set if each entry in between is its code plus this, modulo 256.
  std::array<uint8_t, 256> entries;  // From `first` on.

  // The vlut32 instructions that a vector takes.
  int segments() const { return offset ? 0 : (last - first) / 32 + 1; }
};

// `table` is indexed by the stored byte.
TablePlan plan_table(std::span<const uint8_t, 256> table);

// A table of words as the four tables of bytes that hvx_lut_words and hvx_softmax read.
std::vector<uint8_t> byte_planes(std::span<const uint32_t, 256> table);

// The table of the softmax kernels, with this many fraction bits.
std::vector<uint8_t> exponential_planes(float input_scale, int bits);

}  // namespace rewrite::hvx

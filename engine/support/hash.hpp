// Hashing that is the same in every run.
#pragma once

#include <cstdint>

namespace rewrite {

constexpr uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

}  // namespace rewrite

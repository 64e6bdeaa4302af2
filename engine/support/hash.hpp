// Hashing that is the same in every run.
#pragma once

#include <cstdint>

namespace rewrite {

constexpr uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

// For the tables whose keys have a `hash` of their own.
struct OwnHash {
  uint64_t operator()(const auto& key) const { return key.hash(); }
};

}  // namespace rewrite

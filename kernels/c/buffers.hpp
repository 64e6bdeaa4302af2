// The memory of a generated model: the caller's tensors, the weights, and one arena for everything else.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "engine/ir/type.hpp"

namespace rewrite::c {

using BufferId = uint32_t;

struct Buffer {
  enum class Kind : uint8_t { kArena, kInput, kOutput, kWeights, kPart };

  Kind kind = Kind::kArena;
  int64_t bytes = 0;
  int64_t place = 0;   // An offset in the arena, the weights or `whole`, or the number of an input or output.
  BufferId whole = 0;  // That a part lies in. It is no part itself.
  // The steps that use it. It needs no place if there are none.
  size_t first_step = SIZE_MAX;
  size_t last_step = 0;
};

int64_t bytes_of(const Type& static_tensor);

// Places the arena's buffers so that no two overlap while both are in use, and gives its size.
int64_t plan_arena(std::span<Buffer> buffers);

// All constant data, with equal pieces stored once.
class Weights {
 public:
  int64_t add(std::span<const std::byte> piece);  // Gives its offset.
  std::string take() && { return std::move(bytes_); }

 private:
  std::string bytes_;
  absl::flat_hash_map<size_t, int64_t> by_hash_;
};

}  // namespace rewrite::c

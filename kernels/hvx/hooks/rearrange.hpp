// Writing the calls that rearrange bytes: for the ops that only move them, and for hooks whose kernel wants
// another layout. Pointers are C expressions for bytes.
#pragma once

#include "kernels/hvx/hooks/site.hpp"

namespace rewrite::hvx {

// The bytes from one index to the next, for each axis of a dense tensor.
std::vector<int> strides_of(std::span<const int> shape);

// Writes a statement in a loop for each count above 1.
void write_in_loops(Site& site, std::span<const int> counts, const std::string& statement);
// A pointer for that statement, which moves by one of `steps` in each loop.
std::string moving(std::string pointer, std::span<const int> counts, std::span<const int> steps);

// One axis of a block that is copied between two tensors.
struct Stretch {
  int count = 1;
  int from_step = 1;
  int to_step = 1;
};

// The last stretch has steps of 1.
void copy_block(Site& site, const std::string& from, const std::string& to,
                const std::vector<Stretch>& block);

struct Permutation {
  std::vector<int> shape;  // Of the source.
  std::vector<int> axes;   // Axis `a` of the result is axis `axes[a]` of the source.

  bool moves_data() const;
  Permutation inverse() const;
};

void permute(Site& site, const std::string& from, const std::string& to, const Permutation& permutation);
// The same into scratch memory, unless `from` already is the result.
std::string permuted(Site& site, const std::string& from, const Permutation& permutation);

// From [outer, size, bytes] to [outer, count, bytes].
struct Gather {
  int outer = 1;
  int size = 1;
  int count = 1;
  int bytes = 1;
};

// `rows` points to `count` indices of type int32_t.
void gather(Site& site, const std::string& from, const std::string& rows, const std::string& to,
            const Gather& sizes);

}  // namespace rewrite::hvx

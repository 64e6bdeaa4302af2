// The loops that compute a program: which axes run in which order, and which run side by side.
//
// The result is computed a tile at a time. A tile is a few rows of a few vectors, and its running totals stay
// in registers, so that each load serves a whole row or column of them. For a matrix product:
//
//   for (column = 0; column < N; column += VECTORS * LANES)              the lanes run along j
//     for (row = 0; row < M; row += ROWS) {                              the rows along i
//       for (k = 0; k < K; ++k)                                          a sweep
//         total[r][v] += a[row + r, k] * b[k, column + v * LANES ...]    for each r and v; b is packed
//       y[row + r, column + v * LANES ...] = max(total[r][v] + bias[...], 0)
//     }
//
// All of it is chosen from the offsets of the loads, by an estimate of cost.
#pragma once

#include <array>

#include "kernels/loops/spread.hpp"

namespace rewrite::loops {

// The C compiler picks one of these, so a nest has a tile for each.
struct Machine {
  int lanes;
  int registers;
};
// In the order of VECTOR_TILE: AVX-512, AVX2, NEON, SSE2, and no vectors.
inline constexpr std::array<Machine, 5> kMachines = {{{16, 32}, {8, 16}, {4, 32}, {4, 16}, {1, 18}}};

struct Tile {
  int rows = 1;
  int vectors = 1;
};

// The loops of one reduction.
struct Sweep {
  // A term of the form `(sample - zero) * weight`, where a row has one sample, and the weight is packed.
  struct Product {
    Id sample;            // A load.
    Id centered;          // The first factor. Only that of a dot product has a zero point.
    Id weight;            // A load.
    bool is_dot = false;  // Both are bytes, and each step takes four neighbours along the last variable.
  };

  Id reduction = 0;
  size_t depth = 0;  // How many of the nest's outer loops it is in.
  Ids variables;     // Outermost first.
  Id term = 0;       // It is folded in where all the guards hold.
  Ids guards;        // Each is the same in every lane.

  bool has_rows = false;     // It has a total for each row of the tile,
  bool has_columns = false;  // and a vector of them for each vector of the tile.
  // Or else the lanes may run along the last variable, and are folded together at the end.
  bool is_lengthwise = false;
  std::vector<Spread> spreads;  // If it has lanes of either kind.

  Ids packed;  // Loads of constants, which are stored in the order that the loops read them.
  std::optional<Product> product;
  // If set, the guards are tested inside this many loops. A row for which they fail reads its samples from
  // padding, which adds nothing, and so the loops further in have no branch.
  std::optional<size_t> padding_depth;
};

struct Nest {
  // One element at a time, in row-major order.
  bool is_plain() const {
    return rows.empty() && !lanes && std::ranges::none_of(sweeps, &Sweep::is_lengthwise);
  }

  // Each axis is in one of these three.
  Ids outer;
  Ids rows;  // They count together, in row-major order.
  std::optional<Id> lanes;

  std::vector<Sweep> sweeps;    // Each reads only the totals of earlier ones.
  std::vector<Spread> spreads;  // Along the lanes.
  std::array<Tile, kMachines.size()> tiles = {};
  // All the columns are computed for this many tiles' rows before the next, so that those stay in the cache.
  int64_t block = 1;
};

// Whether the reduction can be part of a tile: it is computed once for an element, and on no condition.
bool is_sweep(const Program& program, Id reduction);

Nest plan_nest(const Program& program, const Setting& setting);

// The nest with these axes in its tiles, whose size is still to choose. Nothing if a total does not fit a
// lane.
std::optional<Nest> arrange(const Program& program, const Setting& setting, const Ids& rows,
                            std::optional<Id> lanes);

// Takes back the padding where it would be wrong, as 0 times an infinite weight is not 0.
void check_padding(const Program& program, const Setting& setting, Nest& nest);

// How many of the loops, from the outermost on, must be open for the expression to have a value.
size_t depth_in(const Ids& loops, const Expression& expression);

// What `root` is computed from, and itself, in ascending order. What is inside a reduction is left out.
std::vector<Id> parts_of(const Program& program, Id root);

}  // namespace rewrite::loops

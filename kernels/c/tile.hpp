// The place in the code where one tile of a nest is computed: the loops over its rows and vectors, and the
// totals of its sweeps.
#pragma once

#include "kernels/c/vectors.hpp"
#include "kernels/loops/nest.hpp"

namespace rewrite::c {

// The code around it has defined ROWS and `row`, if the nest has rows, and VECTORS and `column`, if it has
// lanes.
class TileWriter {
 public:
  // Totals stay in registers only if every loop over them is unrolled.
  enum class Loop : uint8_t { kRolled, kUnrolled };

  TileWriter(ScalarWriter& scalars, const loops::Nest& nest);

  ScalarWriter& scalars() const { return scalars_; }
  const loops::Nest& nest() const { return nest_; }

  // These open a loop in the present scope.
  void open_rows(Loop loop);
  VectorWriter open_vectors(Loop loop, std::span<const loops::Spread> spreads);

  // "[ROWS][VECTORS]" and "[r][v]", or as much of them as the sweep has.
  std::string dimensions(const loops::Sweep& sweep) const;
  std::string subscripts(const loops::Sweep& sweep) const;
  std::string vector_dimension() const { return is_wide_ ? "[VECTORS]" : ""; }
  std::string vector_subscript() const { return is_wide_ ? "[v]" : ""; }
  bool is_wide() const { return is_wide_; }

  // Makes the sweep's result known to all that follows.
  void add_total(const loops::Sweep& sweep, const std::string& array);

 private:
  void open_loop(Loop loop, std::string_view counter, std::string_view count);

  ScalarWriter& scalars_;
  const loops::Nest& nest_;
  bool is_wide_;  // Whether a tile has more than one vector on some machine.
  std::vector<std::pair<loops::Id, std::string>> vector_totals_;
};

// Writes the loops of a sweep, and adds its total to the tile.
void write_sweep(TileWriter& tile, const loops::Sweep& sweep);

}  // namespace rewrite::c

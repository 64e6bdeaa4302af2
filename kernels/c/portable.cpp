#include "kernels/c/portable.hpp"

#include <fmt/format.h>

#include "kernels/c/tile.hpp"
#include "kernels/loops/split.hpp"

namespace rewrite::c {
namespace {

using loops::Id;
using loops::Nest;
using loops::Program;
using Scope = ScalarWriter::Scope;

void write_plain(ScalarWriter& scalars) {
  const Program& program = scalars.program();
  const std::vector<loops::Block> blocks = schedule(program);
  {
    const Scope scope(scalars);
    for (size_t depth = 0; depth < program.axes.size(); ++depth) {
      scalars.write(blocks[depth], {});
      scalars.open_loop(program.axes[depth]);
    }
    scalars.write(blocks.back(), {program.valid, program.value});
    if (program.can_fail()) {
      scalars.add("if (!{}) return 1;", scalars.value(program.valid).within(Binding::kPrefix));
    }
    scalars.store_result();
  }
  if (program.can_fail()) scalars.add("return 0;");
}

class NestWriter {
 public:
  NestWriter(ScalarWriter& scalars, const Nest& nest)
      : scalars_(scalars), program_(scalars.program()), nest_(nest), tile_(scalars, nest) {}

  void write() && {
    scalars_.require("rewrite_vector.h");
    scalars_.require("rewrite_vector_elements.h");
    if (!nest_.rows.empty()) declare("ROWS", &loops::Tile::rows);
    if (tile_.is_wide()) declare("VECTORS", &loops::Tile::vectors);
    const Scope scope(scalars_);
    for (size_t depth = 0; depth <= nest_.outer.size(); ++depth) {
      if (depth > 0) scalars_.open_loop(nest_.outer[depth - 1]);
      write_invariants(depth);
    }
    open_tiles();
    for (const loops::Sweep& sweep : nest_.sweeps) {
      if (sweep.has_rows || sweep.has_columns) write_sweep(tile_, sweep);
    }
    if (!nest_.rows.empty()) tile_.open_rows(TileWriter::Loop::kRolled);
    if (nest_.lanes) {
      tile_.open_vectors(TileWriter::Loop::kRolled, nest_.spreads).store_result();
    } else {
      scalars_.store_result();
    }
  }

 private:
  void declare(std::string_view name, int loops::Tile::*side) {
    std::vector<int> sizes;
    for (const loops::Tile& tile : nest_.tiles) sizes.push_back(tile.*side);
    scalars_.add("enum {{ {} = VECTOR_TILE({}) }};", name, fmt::join(sizes, ", "));
  }

  // The C compiler moves cheap work out of loops, but neither another loop nor a call to the math library.
  void write_invariants(size_t depth) {
    for (const loops::Sweep& sweep : nest_.sweeps) {
      if (!sweep.has_rows && !sweep.has_columns && sweep.depth == depth) write_sweep(tile_, sweep);
    }
    for (const Id id : loops::parts_of(program_, program_.value)) {
      const loops::Expression& call = program_[id];
      const bool is_in_tile =
          call.depends_on_any(nest_.rows) || (nest_.lanes && call.depends_on(*nest_.lanes));
      if (call.op >= ScalarOp::kSqrt && is_float(call.type) && !call.guarded && !is_in_tile &&
          loops::depth_in(nest_.outer, call) == depth) {
        scalars_.hoist(id);
      }
    }
  }

  // The last tile along an axis starts early, and computes some elements again.
  void open_tiles() {
    const int64_t rows = trip_count(program_, nest_.rows);
    const bool has_blocks = nest_.block > 1 && !nest_.rows.empty();
    const bool is_one_block = nest_.block * nest_.tiles.back().rows >= rows;
    if (has_blocks && !is_one_block) {
      scalars_.open(
          fmt::format("for (int32_t block = 0; block < {}; block += {} * ROWS)", rows, nest_.block));
      open_columns();
      open_rows("block", fmt::format("scalar_min_i32(block + {} * ROWS, {})", nest_.block, rows));
      return;
    }
    if (has_blocks) open_columns();
    if (!nest_.rows.empty()) open_rows("0", std::to_string(rows));
    if (!has_blocks) open_columns();
  }

  void open_rows(std::string_view begin, std::string_view end) {
    scalars_.open(fmt::format("for (int32_t top = {}; top < {}; top += ROWS)", begin, end));
    scalars_.add("const int32_t row = vector_tile_start(top, ROWS, {});", trip_count(program_, nest_.rows));
  }

  void open_columns() {
    if (!nest_.lanes) return;
    const int64_t columns = program_[*nest_.lanes].extent();
    if (!tile_.is_wide()) {
      return scalars_.open(
          fmt::format("for (int32_t column = 0; column < {}; column += VECTOR_LANES)", columns));
    }
    scalars_.open(fmt::format("for (int32_t left = 0; left < {}; left += VECTORS * VECTOR_LANES)", columns));
    scalars_.add("const int32_t column = vector_tile_start(left, VECTORS * VECTOR_LANES, vector_cover({}));",
                 columns);
  }

  ScalarWriter& scalars_;
  const Program& program_;
  const Nest& nest_;
  TileWriter tile_;
};

}  // namespace

LoopBody portable_body(Program program, const loops::Setting& setting) {
  if (!program.can_fail()) program = split_divided_axes(std::move(program));
  const Nest nest = plan_nest(program, setting);
  ScalarWriter scalars(program, setting);
  if (nest.is_plain()) {
    write_plain(scalars);
  } else {
    NestWriter(scalars, nest).write();
  }
  return std::move(scalars).finish();
}

}  // namespace rewrite::c

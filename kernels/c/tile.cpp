#include "kernels/c/tile.hpp"

#include <fmt/format.h>

namespace rewrite::c {

using loops::Id;
using loops::Sweep;

TileWriter::TileWriter(ScalarWriter& scalars, const loops::Nest& nest)
    : scalars_(scalars),
      nest_(nest),
      is_wide_(std::ranges::any_of(nest.tiles, [](loops::Tile tile) { return tile.vectors > 1; })) {}

void TileWriter::open_loop(Loop loop, std::string_view counter, std::string_view count) {
  scalars_.open(fmt::format("{0} for (int32_t {1} = 0; {1} < {2}; ++{1})",
                            loop == Loop::kUnrolled ? "VECTOR_UNROLLED" : "VECTOR_ROLLED", counter, count));
}

void TileWriter::open_rows(Loop loop) {
  const loops::Program& program = scalars_.program();
  open_loop(loop, "r", "ROWS");
  int64_t stride = trip_count(program, nest_.rows);
  for (const Id axis : nest_.rows) {
    Phrase index{"row + r", Binding::kSum};
    const auto apply = [&](char symbol, int64_t number) {
      index = {fmt::format("{} {} {}", index.within(Binding::kProduct), symbol, number), Binding::kProduct};
    };
    stride /= program[axis].extent();
    if (stride > 1) apply('/', stride);
    if (axis != nest_.rows.front()) apply('%', program[axis].extent());
    scalars_.define(axis, std::move(index));
  }
}

VectorWriter TileWriter::open_vectors(Loop loop, std::span<const loops::Spread> spreads) {
  const Id lanes = nest_.lanes.value();
  if (is_wide_) open_loop(loop, "v", "VECTORS");
  scalars_.define(lanes, is_wide_ ? Phrase{"column + v * VECTOR_LANES", Binding::kSum} : Phrase{"column"});
  VectorWriter vectors(scalars_, lanes, spreads);
  for (const auto& [reduction, total] : vector_totals_) vectors.define(reduction, total);
  return vectors;
}

std::string TileWriter::dimensions(const Sweep& sweep) const {
  return (sweep.has_rows ? "[ROWS]" : "") + (sweep.has_columns ? vector_dimension() : "");
}

std::string TileWriter::subscripts(const Sweep& sweep) const {
  return (sweep.has_rows ? "[r]" : "") + (sweep.has_columns ? vector_subscript() : "");
}

void TileWriter::add_total(const Sweep& sweep, const std::string& array) {
  if (sweep.has_columns) {
    vector_totals_.emplace_back(sweep.reduction, array + subscripts(sweep));
  } else {
    scalars_.define(sweep.reduction, {array + subscripts(sweep)});
  }
}

}  // namespace rewrite::c

// Writes the expressions of a loop program as C, for all the lanes of one vector. The operations are those of
// runtime/rewrite_vector.h. What has no form there is computed by a loop over the lanes.
#pragma once

#include <map>

#include "kernels/c/scalars.hpp"

namespace rewrite::c {

std::string_view vector_type(const loops::Expression& expression);
// "vector_NAME_f32" or "vector_NAME_int".
std::string vector_function(std::string_view name, const loops::Expression& operand);
std::string vector_load(Element element, std::string_view address, std::string_view count);
std::string vector_splat(const loops::Expression& expression, const Phrase& value);

class VectorWriter {
 public:
  // `scalars` has `variable` at the first lane.
  VectorWriter(ScalarWriter& scalars, loops::Id variable, std::span<const loops::Spread> spreads);

  // How many lanes are in use: all but in the last vector of the variable's extent.
  const std::string& count() const { return count_; }

  void define(loops::Id id, std::string vector) { names_[id] = std::move(vector); }
  // Writes the statements that it needs. What it gives needs no parentheses.
  std::string value(loops::Id id);

  void accumulate(const loops::Expression& reduction, const std::string& total, loops::Id term);
  void store_result();

 private:
  Phrase at_first_lane(loops::Id id);
  std::string operation(loops::Id id);
  std::string sum(const loops::Expression& sum);
  std::string cast(const loops::Expression& cast);
  std::string branches(const loops::Expression& select);
  std::string gathered(loops::Id id);
  void prepare_parts(loops::Id root, bool only_shared);
  void open_lanes();

  ScalarWriter& scalars_;
  const loops::Program& program_;
  loops::Id variable_;
  std::span<const loops::Spread> spreads_;
  std::string count_;
  std::map<loops::Id, std::string> names_;
};

}  // namespace rewrite::c

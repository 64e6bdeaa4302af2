// How the expressions of a program differ across a vector, whose lanes are neighbouring values of one
// variable.
//
// A lane has 32 bits. It holds an f32, a boolean as a mask, or the low bits of an i64. Those are all that a
// sum or a product needs of its arguments; any other op needs integers whose bounds are those of an i32.
#pragma once

#include "kernels/loops/program.hpp"

namespace rewrite::loops {

// No machine's vectors have more. A vector starts at a multiple of its length, which divides this.
inline constexpr int64_t kMostLanes = 16;

// A tensor that a program loads from.
struct Operand {
  Element element = Element::kUnknown;
  int64_t count = 0;
  Tensor constant = {};  // Absent unless it is known at compile time.
};

// What is known of a program apart from its expressions.
struct Setting {
  std::vector<Operand> operands;
  Element result = Element::kUnknown;
  bool is_exact = true;  // Whether floats must have the bits that the evaluator gives them.
};

enum class Spread : uint8_t {
  kUniform,   // The same in every lane.
  kRamp,      // An integer that grows by a constant from lane to lane.
  kVector,    // Computed for all lanes at once.
  kLanewise,  // Computed for one lane at a time.
};

// One for each expression. `given` are loads and reductions that something else makes vectors of.
std::vector<Spread> spreads_along(const Program& program, const Setting& setting, Id variable,
                                  const Ids& given);

// Whether a lane holds all of the value.
bool fits_lane(const Expression& expression);
// Whether vectors can be loaded from such a tensor, and stored in one.
bool fits_lane(Element element);

}  // namespace rewrite::loops

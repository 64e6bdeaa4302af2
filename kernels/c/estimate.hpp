// What each step of a generated model will cost, by its target's `accept` statements, and why any is not in a
// kernel.
#pragma once

#include "kernels/c/emit.hpp"

namespace rewrite {
struct Target;
}

namespace rewrite::c {

struct Estimate {
  // An op that runs in portable C.
  struct Layer {
    std::string op;
    Type operand;  // The one that tells its size.
    std::string reason;
    double cost = 0;
  };

  std::string unit;           // The option `c.cost_unit`.
  std::vector<double> steps;  // One for each of Emitted::steps.
  std::vector<Layer> layers;
};

// Each step counts once, even in a branch or a loop. There is no estimate for a target whose costs have no
// unit.
std::optional<Estimate> estimate(const Context& context, const Target& target, const Emitted& emitted);

}  // namespace rewrite::c

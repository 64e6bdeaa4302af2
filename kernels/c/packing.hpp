// Stores a constant in the order that a sweep reads it. The lanes are cut into panels of 16, and a panel
// holds its weights for all the steps of the sweep, one step after another:
//
//   [outer axes][panel][the sweep's variables][lane]
//
// Any machine's vector lies within one panel, so one layout serves all of them. For a dot product, a lane
// holds the four bytes of one step.
#pragma once

#include "kernels/c/scalars.hpp"
#include "kernels/loops/nest.hpp"

namespace rewrite::c {

class Panels {
 public:
  // Adds the table to `scalars`.
  Panels(ScalarWriter& scalars, const loops::Nest& nest, const loops::Sweep& sweep, loops::Id load);

  // The vector of weights at the variables' present values.
  std::string load() const;
  // For a dot product, the sum of each lane's weights.
  std::string load_sums() const;

 private:
  // How many lanes lie before the present ones, if a panel has so many steps.
  std::string offset(int64_t steps, std::vector<std::string> terms) const;
  Tensor packed(const Tensor& values) const;
  Tensor sums(const Tensor& values) const;

  ScalarWriter& scalars_;
  loops::Ids outside_;
  loops::Ids inside_;
  loops::Id lanes_;
  Element element_;
  int64_t quad_;     // Values of the last variable in one step.
  int64_t columns_;  // The extent of the lanes.
  int64_t width_;    // Of a panel.
  int64_t panels_;
  int64_t last_steps_;  // Of the last variable.
  int64_t steps_;
  std::string table_;
  std::string sums_;
};

}  // namespace rewrite::c

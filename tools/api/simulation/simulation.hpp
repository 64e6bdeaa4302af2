// Compiles a model for Hexagon, emulates it, and checks and counts each layer.
#pragma once

#include "kernels/c/estimate.hpp"
#include "tools/api/job.hpp"
#include "tools/api/simulation/comparison.hpp"

namespace rewrite {

struct Simulation {
  c::Emitted emitted;
  std::vector<StepTrace> traces;  // One for each step, as are the differences.
  std::vector<Difference> differences;
  std::optional<c::Estimate> estimate;
};

// On the inputs in the folder `data`, or on seeded ones if that is empty.
Simulation simulate(const Job& job, const std::filesystem::path& home, const Toolchain& toolchain,
                    const std::string& data, size_t seed);

}  // namespace rewrite

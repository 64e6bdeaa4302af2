#include "tools/api/simulation/simulation.hpp"

#include "engine/support/activity.hpp"
#include "engine/verify/inputs.hpp"
#include "tools/api/output.hpp"

namespace rewrite {

Simulation simulate(const Job& job, const std::filesystem::path& home, const Toolchain& toolchain,
                    const std::string& data, size_t seed) {
  if (job.target().back_end != "c") throw Error("the target '{}' emits no C to simulate", job.target().name);
  const c::Options options{.kernel_folder = home / "kernels"};
  const Graph graph = job.optimize().graph;
  c::Emitted emitted;
  job.naming_the_model([&] {
    const Activity generating("generating C");
    emitted = c::emit(job.context(), graph, standard_hooks(), options);
  });
  const std::vector<Tensor> inputs = inputs_for(job.context(), emitted.graph, data, seed);
  std::vector<StepTrace> traces = emulate(emitted, inputs, toolchain, options.kernel_folder);
  std::vector<Difference> differences = compare_layers(job.context(), emitted, inputs, traces);
  std::optional<c::Estimate> estimate = c::estimate(job.context(), job.target(), emitted);
  return {std::move(emitted), std::move(traces), std::move(differences), std::move(estimate)};
}

}  // namespace rewrite

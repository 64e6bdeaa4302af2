// `rewrite-run simulate`: compiles a model for Hexagon, emulates it, and prints a table of its layers.
#include <fmt/format.h>

#include "tools/api/simulation/simulation.hpp"
#include "tools/rewrite-run/commands.hpp"
#include "tools/rewrite-run/console.hpp"
#include "tools/rewrite-run/job_flags.hpp"

namespace rewrite::cli {
namespace {

struct Flags {
  JobFlags job;
  Toolchain toolchain;
  std::string data;
  size_t seed = 0;
};

std::string describe(const c::Step& step) {
  std::string ops = fmt::format("{}", fmt::join(step.ops, ", "));
  if (!step.hook.empty()) return ops;
  return fmt::format("{} (portable C{}{})", ops, step.declined.empty() ? "" : ": ", step.declined);
}

// Gives the number of results that are wrong.
int64_t print_table(const Simulation& simulation) {
  const auto& [emitted, traces, differences, estimate] = simulation;
  constexpr std::string_view kRow = "{:>5} {:>10} {:>10} {:>8} {:>6}  {:<22} {}\n";
  fmt::print(kRow, "step", "packets", "estimate", "inexact", "wrong", "result", "ops");
  int64_t packets = 0;
  Difference total;
  for (size_t i = 0; i < traces.size(); ++i) {
    const std::string type = traces[i].results.empty() ? "" : traces[i].results.front().type().text();
    const std::string expected = estimate ? fmt::format("{:.0f}", estimate->steps[i]) : "-";
    answer(fmt::format(kRow, i, traces[i].packets, expected, differences[i].inexact, differences[i].wrong,
                       type, describe(emitted.steps[i])));
    packets += traces[i].packets;
    total.elements += differences[i].elements;
    total.inexact += differences[i].inexact;
    total.wrong += differences[i].wrong;
  }
  fmt::print("{} emulated packets; of {} results, {} are inexact and {} wrong\n", packets, total.elements,
             total.inexact, total.wrong);
  return total.wrong;
}

int run(const Flags& flags) {
  const Job job = flags.job.load();
  return print_table(simulate(job, home_folder(), flags.toolchain, flags.data, flags.seed)) == 0 ? 0 : 1;
}

}  // namespace

void declare_simulate(Command program) {
  Command command =
      program.subcommand("simulate", "Emulate a model on Hexagon, and check and count each layer");
  const auto flags = std::make_shared<Flags>();
  flags->job.settings.target = "hexagon";
  flags->job.declare(command);
  command.option("--data", "FOLDER", flags->data, "Read input_N.pb from here");
  command.option("--seed", "N", flags->seed, "Without --data, the seed of the random inputs (default: 0)");
  command.option("--cc", "COMMAND", flags->toolchain.compiler, "The C compiler");
  command.option("--cflags", "FLAGS", flags->toolchain.flags, "Its flags");
  command.option("--emulator", "COMMAND", flags->toolchain.emulator, "What runs the program");
  command.run_on_threads([flags] { return run(*flags); });
}

}  // namespace rewrite::cli

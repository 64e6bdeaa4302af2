// `rewrite-run MODEL -o OUT`: the main job.
#include "dsl/printer.hpp"
#include "engine/onnx/model.hpp"
#include "engine/support/files.hpp"
#include "engine/support/parallel.hpp"
#include "kernels/c/emit.hpp"
#include "kernels/nnapi/plan.hpp"
#include "tools/authoring/picture.hpp"
#include "tools/rewrite-run/commands.hpp"
#include "tools/rewrite-run/host.hpp"
#include "tools/rewrite-run/summary.hpp"
#include "tools/rewrite-run/verify.hpp"

namespace rewrite::cli {
namespace {

struct Flags {
  JobFlags job;
  std::string output;
  std::string report;
  bool verify = false;
  c::Options c{.kernel_folder = home_folder() / "kernels"};
};

// Gives what the back end has to add to the summary.
std::string write_output(const Job& job, const Outcome& outcome, const Flags& flags) {
  const std::filesystem::path path = flags.output;
  if (path.extension() == ".onnx") {
    onnx_io::write(job.context(), outcome.graph, outcome.partitions, path);
  } else if (path.extension() == ".ir") {
    write_file(path, print_ir(job.context(), outcome.graph));
  } else if (path.extension() == ".dot" || path.extension() == ".svg") {
    write_picture(job.context(), outcome.graph, outcome.partitions, path);
  } else if (job.target().back_end == "c") {
    const c::Emitted emitted = c::emit(job.context(), outcome.graph, c::standard_hooks(), flags.c);
    c::write_folder(emitted, path);
    return c::summary(emitted);
  } else {
    wrong_usage(
        fmt::format("the name '{}' picks no format: end it in .onnx, .ir, .dot or .svg", flags.output));
  }
  return {};
}

void run(const Flags& flags) {
  const Job job(flags.job);
  std::string on_host;
  Outcome outcome = job.optimize([&](const Workspace& workspace, const Saturator&, const Choice& choice) {
    on_host = host_summary(workspace, job.target(), choice);
  });
  Stopwatch stopwatch;
  if (flags.verify) {
    verify(job.context(), job.graph(), outcome.graph, job.settings().fidelity.value_or(Fidelity::kRounding));
    outcome.report.stages.emplace_back("verify", stopwatch.lap());
  }
  nnapi::name_operands(outcome.graph, outcome.partitions);

  // Opened first, so that a report that cannot be written leaves the output as it was.
  std::optional<OutputFile> report;
  if (!flags.report.empty()) report.emplace(flags.report);
  const std::string notes = write_output(job, outcome, flags);
  outcome.report.stages.emplace_back("write", stopwatch.lap());
  if (report) {
    report->write(json_report(job, outcome));
    report->commit();
  }
  fmt::print(stderr, "{}{}{}{}", warnings(job, outcome), summary(job, outcome), on_host, notes);
}

}  // namespace

void declare_rewrite(Command program) {
  const auto flags = std::make_shared<Flags>();
  program.option("-o,--output", "OUT", flags->output,
                 "An .onnx, .ir, .dot or .svg file, or a folder for the targets that emit C");
  flags->job.declare(program);
  program.option("--name", "PREFIX", flags->c.name, "Of the files and symbols of C output");
  program.flag("--verify", flags->verify, "Evaluate both graphs, and write nothing if they differ");
  program.option("--report", "FILE", flags->report, "Write what happened as JSON");
  program.run([flags] {
    if (flags->job.model.empty() || flags->output.empty()) wrong_usage("usage: rewrite-run MODEL -o OUT");
    with_threads(flags->job.threads, [&] { run(*flags); });
    return 0;
  });
}

}  // namespace rewrite::cli

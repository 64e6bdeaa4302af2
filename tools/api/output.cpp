#include "tools/api/output.hpp"

#include "dsl/printer.hpp"
#include "engine/onnx/model_file.hpp"
#include "engine/support/activity.hpp"
#include "engine/support/files.hpp"
#include "kernels/c/summary.hpp"
#include "kernels/hvx/hooks.hpp"
#include "tools/api/authoring/picture.hpp"
#include "tools/api/host.hpp"
#include "tools/api/nnapi/plan.hpp"
#include "tools/api/summary.hpp"
#include "tools/api/warnings.hpp"

namespace rewrite {

c::Hooks standard_hooks() {
  c::Hooks hooks = c::portable_hooks();
  hvx::add_hooks(hooks);
  return hooks;
}

Finished finish(const Job& job) {
  std::string on_host;
  Fidelity fidelity{};
  Outcome outcome = job.optimize([&](const Workspace& workspace, const Choice& choice) {
    on_host = host_summary(workspace, job.target(), choice);
    fidelity = fidelity_for(job.target(), workspace, job.settings());
  });
  nnapi::name_operands(outcome.graph, outcome.partitions);
  std::string lead;
  for (const Message& warning : warnings_of(job, outcome)) lead += warning.formatted + '\n';
  lead += op_summary(job, outcome);
  std::string details = advice(job, outcome) + run_summary(job, outcome) + on_host;
  return {std::move(outcome), std::move(lead), std::move(details), fidelity};
}

Format format_for(const Target& target, const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".ir") return Format::kIr;
  if (extension == ".dot") return Format::kDot;
  if (extension == ".svg") return Format::kSvg;
  const bool emits_c = target.back_end == "c";
  if (emits_c != (extension == ".onnx")) return emits_c ? Format::kC : Format::kOnnx;
  if (emits_c) {
    throw Error("the target '{}' writes a folder of C, not the ONNX file '{}'", target.name, path.string());
  }
  throw Error("the name '{}' picks no format: end it in .onnx, .ir, .dot or .svg", path.string());
}

std::string output_bytes(const Job& job, const Outcome& outcome, Format format) {
  if (format == Format::kC) throw Error("C output is a folder, and has no bytes");
  if (format == Format::kOnnx && job.target().back_end == "c") {
    throw Error("the target '{}' writes a folder of C, not an ONNX model", job.target().name);
  }
  if (format == Format::kDot || format == Format::kSvg) {
    const std::string dot = draw(job.context(), outcome.graph, outcome.partitions);
    return format == Format::kSvg ? render_svg(dot) : dot;
  }
  std::string bytes;
  job.naming_the_model([&] {
    bytes = format == Format::kIr
                ? print_ir(job.context(), outcome.graph)
                : onnx_io::to_bytes(job.context(), outcome.graph, outcome.partitions, in_external_ops);
  });
  return bytes;
}

Written write_output(const Job& job, const Outcome& outcome, const BackEnd& back_end,
                     const std::filesystem::path& path) {
  const Activity writing("writing");
  const Format format = format_for(job.target(), path);
  if (format == Format::kDot || format == Format::kSvg) job.check_spares_input(path);
  job.check_spares_data(path);
  if (format == Format::kOnnx) {
    size_t size = 0;
    job.naming_the_model([&] {
      size = onnx_io::write(job.context(), outcome.graph, outcome.partitions, in_external_ops, path);
    });
    return {.size = size_summary(job, size)};
  }
  if (format != Format::kC) {
    write_file(path, output_bytes(job, outcome, format));
    return {};
  }
  const c::Options options{
      .name = back_end.name, .kernel_folder = back_end.home / "kernels", .fidelity = outcome.fidelity};
  c::Emitted emitted;
  job.naming_the_model([&] { emitted = c::emit(job.context(), outcome.graph, back_end.hooks, options); });
  for (const c::File& file : emitted.files) job.check_spares_input(path / file.name);
  c::write_folder(emitted, path);
  return {.notes = c::summary(emitted, c::estimate(job.context(), job.target(), emitted))};
}

}  // namespace rewrite

#include "tools/api/verification.hpp"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <cmath>

#include "engine/onnx/calls.hpp"
#include "engine/support/activity.hpp"
#include "engine/support/printable.hpp"
#include "engine/verify/inputs.hpp"
#include "engine/verify/verify.hpp"
#include "tools/api/authoring/process.hpp"
#include "tools/api/authoring/text.hpp"
#include "tools/api/authoring/wording.hpp"

namespace rewrite {
namespace {

constexpr size_t kMostShown = 10;
constexpr double kFloat16Tolerance = 0.02;

GivenTensor tensor_of(const InputValue& input) {
  const std::string source = fmt::format("the value for '{}'", printable_name(input.name));
  const std::optional<Element> element = element_named(input.element);
  if (!element || !is_computable(*element)) {
    throw Error("{}: '{}' is no type of numbers", source, input.element);
  }
  const std::optional<int64_t> count = element_count(input.shape);
  if (!count || byte_count(*element, *count) != std::ssize(input.bytes)) {
    throw Error("{}: {} bytes are no {}[{}]", source, input.bytes.size(), input.element,
                fmt::join(input.shape, ", "));
  }
  Tensor tensor(*element, input.shape);
  std::ranges::copy(input.bytes, tensor.writable<char>());
  return {input.name, std::move(tensor), source};
}

Standard standard_for(const Graph& graph, Fidelity fidelity, const VerifyOptions& options) {
  if (options.tolerance && !(*options.tolerance >= 0 && std::isfinite(*options.tolerance))) {
    throw Error("the tolerance must be a number of at least 0, not {}", *options.tolerance);
  }
  Standard standard{fidelity, options.tolerance};
  for (const std::filesystem::path& folder : options.data) {
    standard.data.push_back(arrange_inputs(graph, read_inputs(folder)));
  }
  for (const std::vector<InputValue>& inputs : options.inputs) {
    std::vector<GivenTensor> given;
    std::ranges::transform(inputs, std::back_inserter(given), tensor_of);
    standard.data.push_back(arrange_inputs(graph, given));
  }
  return standard;
}

// Writing is deterministic, so these are the bytes of the user's file too, and nothing replaces that one
// until they have passed. Weights stay mapped when their file is gone.
Graph read_back(const Job& job, const Outcome& outcome, Format format) {
  const auto same_context = [&](const OptionValues&) -> const Context& { return job.context(); };
  if (format == Format::kIr) {
    return read_graph({"the output.ir", output_bytes(job, outcome, format)}, job.rules().names(),
                      same_context);
  }
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "output.onnx";
  write_output(job, outcome, {}, path);
  return read_graph({path}, job.rules().names(), same_context);
}

// A name that a writer made up may be one that the input used for another value, even one that has since
// taken the name of an output.
void keep_only_names_of(const Graph& chosen, Graph& graph) {
  absl::flat_hash_set<std::string_view> names;
  for (const Node& node : chosen.nodes) names.insert(node.name);
  for (const Graph::Output& output : chosen.outputs) names.erase(chosen.nodes[output.node].name);
  for (const Graph::Output& output : chosen.outputs) names.insert(output.name);
  for (Node& node : graph.nodes) {
    if (!names.contains(node.name)) node.name.clear();
  }
}

std::string account_of(const Evidence& evidence, size_t outputs, Format format) {
  std::string text =
      fmt::format("verified {} of {} outputs and {} named values in {}{}\n", evidence.verified_outputs,
                  outputs, evidence.named_values, counted(evidence.trials.size(), "trial"),
                  evidence.is_layered ? ", layer by layer" : "");
  for (auto trial = evidence.trials.begin(); trial != evidence.trials.end(); ++trial) {
    if (!trial->empty() && std::find(evidence.trials.begin(), trial, *trial) == trial) {
      text += fmt::format("  with {}\n", *trial);
    }
  }
  if (!evidence.matched_ops.empty()) {
    text += fmt::format("  not computed, but found unchanged: {}\n",
                        printable_name(fmt::format("{}", fmt::join(evidence.matched_ops, ", "))));
  }
  if (format == Format::kC) {
    text += "  that is the graph from which the C is written; the C itself was not run\n";
  }
  return text;
}

std::string gaps_of(const Evidence& evidence) {
  std::string text;
  for (const Evidence::Gap& gap :
       std::span(evidence.gaps).first(std::min(evidence.gaps.size(), kMostShown))) {
    text += fmt::format("  cannot verify {}: {}\n", gap.subject, gap.cause);
  }
  if (evidence.gaps.size() > kMostShown) {
    text += fmt::format("  and {} more\n", evidence.gaps.size() - kMostShown);
  }
  return text;
}

}  // namespace

Verification verify_output(const Job& job, const Finished& finished, Format format, VerifyOptions options) {
  const Activity verifying("verifying");
  // Inner values have changed their types, so only the outputs can be compared.
  if (job.is_float16() && !options.tolerance) options.tolerance = kFloat16Tolerance;
  const Context& context = job.context();
  const Standard standard = standard_for(job.graph(), finished.fidelity, options);
  const Graph& chosen = finished.outcome.graph;
  Graph after = chosen;
  if (format == Format::kOnnx || format == Format::kIr) {
    after = onnx_io::with_calls_inlined(context, read_back(job, finished.outcome, format));
    keep_only_names_of(chosen, after);
  }
  Evidence evidence;
  job.naming_the_model([&] {
    evidence = verify(context, onnx_io::with_calls_inlined(context, job.graph()), after, standard);
  });

  Verification result{
      .passed = evidence.difference.empty() && (evidence.gaps.empty() || options.allow_unverified),
      .difference = evidence.difference,
      .outputs = job.graph().outputs.size(),
      .verified_outputs = evidence.verified_outputs,
      .trials = evidence.trials};
  for (const Evidence::Gap& gap : evidence.gaps) result.gaps.push_back({gap.subject, gap.cause});
  if (result.passed) {
    result.summary = account_of(evidence, result.outputs, format) + gaps_of(evidence);
  } else if (evidence.difference.empty()) {
    result.summary = fmt::format(
        "verification failed: {} of {} outputs were verified\n{}  {}--allow-unverified writes it as it is\n",
        evidence.verified_outputs, result.outputs, gaps_of(evidence),
        evidence.lacks_inputs ? "--data or --dim gives it inputs, and " : "");
  } else {
    const bool has_sizes = !evidence.trials.empty() && !evidence.trials.back().empty();
    result.summary = fmt::format(
        "verification failed: {}\n{}  the tolerance is {}\n", evidence.difference,
        has_sizes ? fmt::format("  with {}\n", evidence.trials.back()) : "",
        options.tolerance
            ? fmt::format("{}", *options.tolerance)
            : fmt::format("that of the fidelity `{}`; --tolerance sets another", name_of(finished.fidelity)));
  }
  return result;
}

}  // namespace rewrite

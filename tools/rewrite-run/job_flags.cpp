#include "tools/rewrite-run/job_flags.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "engine/support/parallel.hpp"
#include "tools/rewrite-run/commands.hpp"

namespace rewrite::cli {
namespace {

std::pair<std::string, std::string> split_assignment(const std::string& text, std::string_view form) {
  const size_t sign = text.rfind('=');
  if (sign == std::string::npos) wrong_usage(fmt::format("expected {}, not '{}'", form, text));
  return {text.substr(0, sign), text.substr(sign + 1)};
}

std::vector<std::string> split_lists(std::span<const std::string> lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    for (const absl::string_view item : absl::StrSplit(list, ',')) items.emplace_back(item);
  }
  return items;
}

}  // namespace

void JobFlags::declare_rules(Command command) {
  command.option("--target", "NAME", settings.target,
                 "onnx, onnxruntime, nnapi, htp, c, hexagon, or one of your own");
  command.option("--rules", "FILE_OR_NAME", rules, "Add a .rules file, or standard rules such as lut");
  command.option("--set", "OPTION=VALUE", sets, "Set an option that the rules declare");
}

void JobFlags::declare(Command command) {
  command.option("MODEL", "", model, "An .onnx or .ir file");
  declare_rules(command);
  command.option("--dim", "NAME=SIZE", dims, "Give a named input extent a size");
  command.option("--shape", "NAME=1,3,H,W", shapes, "Give an input a shape, of sizes and names");
  command.option("--fix", "NAME=VALUE", fixes, "Turn an input into a constant");
  command.option("--inputs", "A,B", inputs, "Cut the graph, so that it starts at these values");
  command.option("--outputs", "C,D", outputs, "Cut the graph, so that it ends at these values");
  command.option("--opset", "N", opset, "Convert the model to this ONNX opset");
  command.flag("--inline-functions", inline_functions,
               "Replace calls to the model's functions with their nodes");
  command.option("--skip", "RULE", settings.skipped, "Leave a rule out");
  command.choice("--fidelity", kFidelityNames, fidelity, "The loosest rules to use (default: the target's)");
  command.flag("--back-off", settings.back_off,
               "Rest a rule that floods the e-graph, so that others get their turn");
  command.option("--max-iterations", "N", settings.max_iterations, "Of each phase (default: 64)");
  command.option("--max-nodes", "N", settings.max_nodes, "In the e-graph (default: grows with the model)");
}

Job JobFlags::load() const {
  if (model.empty()) wrong_usage("a MODEL is needed");
  Request request{.model = {model},
                  .tailoring = {.inputs = split_lists(inputs), .outputs = split_lists(outputs)},
                  .settings = settings,
                  .opset = opset,
                  .float16 = float16};
  request.settings.skipped = split_lists(settings.skipped);
  if (inline_functions) request.sets.emplace_back("onnx.inline_functions", "true");
  Tailoring& tailoring = request.tailoring;
  for (const std::string& shape : shapes) {
    tailoring.shapes.push_back(split_assignment(shape, "--shape NAME=SHAPE"));
  }
  for (const std::string& fix : fixes) tailoring.values.push_back(split_assignment(fix, "--fix NAME=VALUE"));
  if (!fidelity.empty()) request.settings.fidelity = dsl::fidelity_named({fidelity});
  for (const std::string& set : sets) request.sets.push_back(split_assignment(set, "--set OPTION=VALUE"));
  for (const std::string& dim : dims) {
    const auto [name, size] = split_assignment(dim, "--dim NAME=SIZE");
    if (!absl::SimpleAtoi(size, &tailoring.sizes.emplace_back(name, 0).second)) {
      wrong_usage(fmt::format("'{}' is no size", size));
    }
  }
  const Stopwatch stopwatch;
  std::shared_ptr<const dsl::Rules> loaded;
  at_once([&] { loaded = load_rules(home_folder(), settings.target, rules); },
          [&] { parse_ahead(request.model); });
  return {std::move(loaded), std::move(request), stopwatch};
}

}  // namespace rewrite::cli

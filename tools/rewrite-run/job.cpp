#include "tools/rewrite-run/job.hpp"

#include <absl/strings/numbers.h>

#include "dsl/checker/scope.hpp"
#include "dsl/graph_reader.hpp"
#include "engine/onnx/model.hpp"
#include "engine/support/files.hpp"

namespace rewrite::cli {
namespace {

std::pair<std::string, std::string> split_assignment(const std::string& text, std::string_view form) {
  const size_t sign = text.rfind('=');
  if (sign == std::string::npos) wrong_usage(fmt::format("expected {}, not '{}'", form, text));
  return {text.substr(0, sign), text.substr(sign + 1)};
}

Value value_of(const std::string& text) {
  if (int64_t integer = 0; absl::SimpleAtoi(text, &integer)) return Value::integer(integer);
  if (double real = 0; absl::SimpleAtod(text, &real)) return Value::real(real);
  return dsl::built_in_value(text).value_or(Value::string(text));
}

}  // namespace

std::filesystem::path home_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

std::vector<std::string> uses_for(const std::string& target, std::vector<std::string> uses) {
  if (std::filesystem::is_directory(home_folder() / "rules" / target)) uses.insert(uses.begin(), target);
  return uses;
}

void JobFlags::declare_rules(Command command) {
  command.option("--target", "NAME", settings.target, "onnx, nnapi, c, hexagon, or one of your own");
  command.option("--rules", "FILE_OR_NAME", rules, "Add a .rules file, or standard rules such as lut");
  command.option("--set", "OPTION=VALUE", sets, "Set an option that the rules declare");
}

void JobFlags::declare(Command command) {
  command.option("MODEL", "", model, "An .onnx or .ir file");
  declare_rules(command);
  command.option("--dim", "NAME=SIZE", dims, "Give a named input extent a size");
  command.choice("--fidelity", kFidelityNames, fidelity, "The loosest rules to use (default: the target's)");
  command.option("-j,--threads", "N", threads,
                 "Threads (default: one for each core). The output is the same");
  command.option("--max-iterations", "N", settings.max_iterations, "Of each phase (default: 64)");
  command.option("--max-nodes", "N", settings.max_nodes, "In the e-graph (default: grows with the model)");
}

OptionValues options_for(const Library& library, const JobFlags& flags, const OptionValues& from_file) {
  OptionValues values = library.target(flags.settings.target).options;
  values.insert(values.end(), from_file.begin(), from_file.end());
  for (const std::string& set : flags.sets) {
    const auto [name, text] = split_assignment(set, "--set OPTION=VALUE");
    values.emplace_back(name, value_of(text));
  }
  return values;
}

Graph read_graph(const std::filesystem::path& path, const dsl::Names& names,
                 const std::function<const Context&(const OptionValues&)>& make_context) {
  if (path.extension() == ".ir") {
    const dsl::GraphFile file({path.string(), read_file(path)});
    return file.graph(names, make_context(file.options(names)));
  }
  const onnx_io::Model model(path);
  const Value opset = Value::integer(model.opset());
  const Context& context = make_context({{"onnx.opset", opset}});
  if (context.option("onnx.opset") != opset) {
    throw Error("{}: the output keeps the model's opset, which is {}, so onnx.opset cannot be set",
                path.string(), model.opset());
  }
  return model.graph(context);
}

Job::Job(const JobFlags& flags)
    : path_(flags.model),
      rules_(home_folder() / "rules", uses_for(flags.settings.target, flags.rules)),
      settings_(flags.settings) {
  if (flags.model.empty()) wrong_usage("a MODEL is needed");
  if (!flags.fidelity.empty()) settings_.fidelity = dsl::fidelity_named({flags.fidelity});
  std::vector<std::pair<std::string, int64_t>> sizes;
  for (const std::string& dim : flags.dims) {
    const auto [name, size] = split_assignment(dim, "--dim NAME=SIZE");
    if (!absl::SimpleAtoi(size, &sizes.emplace_back(name, 0).second))
      wrong_usage(fmt::format("'{}' is no size", size));
  }
  stages_.emplace_back("rules", stopwatch_.lap());

  graph_ = read_graph(flags.model, rules_.names(), [&](const OptionValues& from_file) -> const Context& {
    return context_.emplace(rules_.library(), evaluator_, options_for(rules_.library(), flags, from_file));
  });
  fix_extents(graph_, sizes);
  stages_.emplace_back("read", stopwatch_.lap());
}

Outcome Job::optimize(const Observer& observer) const {
  try {
    Outcome outcome = rewrite::optimize(*context_, graph_, settings_, observer);
    outcome.report.stages.insert(outcome.report.stages.begin(), stages_.begin(), stages_.end());
    return outcome;
  } catch (const SourceError& error) {
    throw SourceError(fmt::format("{}\n{}: note: while rewriting this model", error.what(), path_));
  } catch (const Error& error) {
    throw Error("{}: {}", path_, error.what());
  }
}

}  // namespace rewrite::cli

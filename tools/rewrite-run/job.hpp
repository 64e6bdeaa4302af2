// The flags that commands share, and what they load: rules, options and a model.
#pragma once

#include "dsl/rules.hpp"
#include "engine/pipeline.hpp"
#include "engine/support/stopwatch.hpp"
#include "kernels/reference/evaluator.hpp"
#include "tools/rewrite-run/flags.hpp"

namespace rewrite::cli {

// The folder of the binary, which has `rules` and `kernels` in it. In a build they are links to the
// checkout's.
std::filesystem::path home_folder();

// What to load for a target: these, after the standard folder of the target's name if there is one.
std::vector<std::string> uses_for(const std::string& target, std::vector<std::string> uses);

struct JobFlags {
  void declare_rules(Command command);  // --rules, --target and --set.
  void declare(Command command);        // Those, MODEL, and all that steers a run.

  std::string model;
  std::vector<std::string> rules;
  std::vector<std::string> sets;
  std::vector<std::string> dims;
  std::string fidelity;
  size_t threads = 0;
  Settings settings;
};

// The target's options, then those of `from_file`, then --set.
OptionValues options_for(const Library& library, const JobFlags& flags, const OptionValues& from_file = {});

// A `.ir` file, or else ONNX. `make_context` is given the options that the file sets, before it is converted.
Graph read_graph(const std::filesystem::path& path, const dsl::Names& names,
                 const std::function<const Context&(const OptionValues&)>& make_context);

class Job {
 public:
  explicit Job(const JobFlags& flags);

  const dsl::Rules& rules() const { return rules_; }
  const Context& context() const { return *context_; }
  const Graph& graph() const { return graph_; }
  const Settings& settings() const { return settings_; }
  const Target& target() const { return rules_.library().target(settings_.target); }

  // As `rewrite::optimize`, with errors that name the model's file.
  Outcome optimize(const Observer& observer = {}) const;

 private:
  Stopwatch stopwatch_;
  std::string path_;
  dsl::Rules rules_;
  ReferenceEvaluator evaluator_;
  std::optional<Context> context_;
  Graph graph_;
  Settings settings_;
  std::vector<std::pair<std::string, double>> stages_;
};

}  // namespace rewrite::cli

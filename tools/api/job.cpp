#include "tools/api/job.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <utility>

#include "dsl/checker/scope.hpp"
#include "dsl/graph_reader.hpp"
#include "engine/onnx/calls.hpp"
#include "engine/onnx/text_form.hpp"
#include "engine/pipeline/float16.hpp"
#include "engine/pipeline/opset.hpp"
#include "engine/support/activity.hpp"
#include "engine/support/files.hpp"
#include "kernels/c/preparation.hpp"
#include "tools/api/host.hpp"

namespace rewrite {
namespace {

Value value_of(const std::string& text) {
  if (int64_t integer = 0; absl::SimpleAtoi(text, &integer)) return Value::integer(integer);
  if (double real = 0; absl::SimpleAtod(text, &real)) return Value::real(real);
  return dsl::built_in_value(text).value_or(Value::string(text));
}

// The target's options, then those of `from_file`, then the request's.
OptionValues options_for(const Rulebook& rulebook, const Request& request, const OptionValues& from_file) {
  OptionValues values = rulebook.target(request.settings.target).options;
  values.insert(values.end(), from_file.begin(), from_file.end());
  for (const auto& [name, text] : request.sets) values.emplace_back(name, value_of(text));
  // Weights are the arguments of a call, and can change their type only where it is inlined.
  if (request.float16) values.emplace_back("onnx.inline_functions", Value::boolean(true));
  if (request.opset) values.emplace_back("onnx.opset", Value::integer(*request.opset));
  return values;
}

void check_request(const Rulebook& rulebook, const Request& request) {
  for (const std::string& name : request.settings.skipped) {
    if (std::ranges::count(rulebook.rules, name, &Rule::name) > 0) continue;
    std::vector<std::string_view> names;
    std::ranges::transform(rulebook.rules, std::back_inserter(names),
                           [](const Rule& rule) -> std::string_view { return rule.name; });
    const Diagnostic unknown = dsl::unknown_name("rule", name, {}, names).diagnostics().front();
    throw Error("{}: {}", unknown.message,
                unknown.hint.empty() ? "`rewrite-run list rules` shows them" : unknown.hint);
  }
  const Target& target = rulebook.target(request.settings.target);
  if (request.float16 && (has_device(target) || !target.back_end.empty())) {
    throw Error(
        "--float16 is for targets that write plain ONNX, which '{}' does not: convert the model first",
        target.name);
  }
}

void add_counts(const Graph& graph, absl::flat_hash_map<const Op*, size_t>& counts) {
  for (const Node& node : graph.nodes) {
    if (node.op->is_operation()) ++counts[node.op];
    for (const Value& attribute : node.attributes.items()) {
      if (const Body* body = attribute.payload<Body>()) add_counts(body->graph, counts);
    }
  }
}

// A model as its file has it.
struct Reading {
  Graph graph;
  std::shared_ptr<const Context> own = nullptr;  // That it was read in, unless its opset is the one wanted.
};

// Takes the sizes that it has given to the graph's extents out of `sizes`.
Reading read_model(ModelSource source, const dsl::Names& names,
                   const std::function<const Context&(const OptionValues&)>& make_context,
                   NamedSizes& sizes) {
  if (extension_of(source.name) == ".ir") {
    const dsl::GraphFile file(
        {source.name, source.bytes ? std::move(*source.bytes) : read_file(source.name)});
    return {file.graph(names, make_context(file.options(names)), std::exchange(sizes, {}))};
  }
  parse_ahead(source);
  const OptionValues opset = {{"onnx.opset", Value::integer(source.file->opset())}};
  const Context& context = make_context(opset);
  std::optional<Context> own = onnx_io::context_of_text(context, opset);
  if (!own) return {source.file->graph(context)};
  auto shared = std::make_shared<const Context>(std::move(*own));
  return {source.file->graph(*shared), shared};
}

// Many nodes can be converted only if their ranks are known, which in a function they are not.
Graph converted(const Context& context, Reading reading) {
  if (!reading.own) return std::move(reading.graph);
  return at_opset(context, reading.own, onnx_io::with_calls_inlined(*reading.own, reading.graph));
}

}  // namespace

std::vector<std::string> uses_for(const std::filesystem::path& home, const std::string& target,
                                  std::vector<std::string> uses) {
  const bool is_word = !target.empty() && target.find_first_of("./") == std::string::npos;
  if (is_word && std::filesystem::is_directory(home / "rules" / target)) uses.insert(uses.begin(), target);
  return uses;
}

std::shared_ptr<const dsl::Rules> load_rules(const std::filesystem::path& home, const std::string& target,
                                             std::vector<std::string> uses, std::span<const SourceFile> texts,
                                             dsl::Loading loading) {
  auto rules = std::make_shared<const dsl::Rules>(home / "rules", uses_for(home, target, std::move(uses)),
                                                  texts, loading);
  rules->rulebook().target(target);
  return rules;
}

std::string extension_of(const std::filesystem::path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

void parse_ahead(ModelSource& source) {
  if (source.file || extension_of(source.name) == ".ir") return;
  source.file = source.bytes ? onnx_io::ModelFile(std::move(*source.bytes), source.name)
                             : onnx_io::ModelFile(source.name);
}

Graph read_graph(ModelSource source, const dsl::Names& names,
                 const std::function<const Context&(const OptionValues&)>& make_context) {
  const Context* context = nullptr;
  NamedSizes sizes;
  Reading reading = read_model(
      std::move(source), names,
      [&](const OptionValues& from_file) -> const Context& { return *(context = &make_context(from_file)); },
      sizes);
  return converted(*context, std::move(reading));
}

OpCounts count_ops(const Graph& graph) {
  constexpr std::string_view kStandard = "onnx.";
  absl::flat_hash_map<const Op*, size_t> by_op;
  add_counts(graph, by_op);
  OpCounts counts;
  for (const auto& [op, count] : by_op) {
    counts[op->name.substr(op->name.starts_with(kStandard) ? kStandard.size() : 0)] += count;
  }
  return counts;
}

Job::Job(std::shared_ptr<const dsl::Rules> rules, Request request, Stopwatch stopwatch)
    : path_(request.model.name),
      is_in_memory_(request.model.bytes.has_value()),
      rules_(std::move(rules)),
      settings_(request.settings),
      is_float16_(request.float16) {
  const Activity reading_model("reading");
  check_request(rules_->rulebook(), request);
  stages_.emplace_back("rules", stopwatch.lap());
  const auto make_context = [&](const OptionValues& from_file) -> const Context& {
    return context_.emplace(rules_->rulebook(), evaluator_,
                            options_for(rules_->rulebook(), request, from_file));
  };
  parse_ahead(request.model);
  if (request.model.file) size_as_read_ = request.model.file->size();
  Reading reading =
      read_model(std::move(request.model), rules_->names(), make_context, request.tailoring.sizes);
  ops_as_read_ = count_ops(reading.graph);
  naming_the_model([&] {
    tailor(reading.own ? *reading.own : *context_, reading.graph, request.tailoring);
    graph_ = converted(*context_, std::move(reading));
  });
  stages_.emplace_back("read", stopwatch.lap());
}

Outcome Job::optimize(const Observer& observer) const {
  Outcome outcome;
  naming_the_model([&] {
    try {
      outcome = rewrite::optimize(*context_, graph_, settings_, observer);
    } catch (const SourceError&) {
      throw;
    } catch (const Error&) {
      // Many ops have a form in C only once their shapes are static, so the inputs are the first suspects.
      if (target().back_end == "c") c::check_inputs(graph_);
      throw;
    }
  });
  outcome.report.stages.insert(outcome.report.stages.begin(), stages_.begin(), stages_.end());
  if (is_float16_) {
    const Activity converting("converting to f16");
    Stopwatch stopwatch;
    naming_the_model([&] { convert_to_float16(*context_, settings_, outcome); });
    outcome.report.stages.emplace_back("float16", stopwatch.lap());
  }
  return outcome;
}

void Job::check_spares_input(const std::filesystem::path& path) const {
  if (std::error_code missing; !is_in_memory_ && std::filesystem::equivalent(path, path_, missing)) {
    throw Error("cannot write '{}': it is the input model", path.string());
  }
  check_spares_data(path);
}

void Job::check_spares_data(const std::filesystem::path& path) const {
  if (onnx_io::holds_data_of(path, graph_)) {
    throw Error("cannot write '{}': it holds the weights of {}", path.string(), path_);
  }
}

void Job::naming_the_model(const std::function<void()>& work) const {
  try {
    work();
  } catch (const SourceError& error) {
    std::vector<Diagnostic> diagnostics = error.diagnostics();
    diagnostics.back().notes.push_back({{path_}, Severity::kNote, "while rewriting this model"});
    throw SourceError(std::move(diagnostics));
  } catch (const Error& error) {
    throw Error("{}: {}", path_, error.what());
  }
}

}  // namespace rewrite

// The public interface, over the same jobs that the command line runs.
#include <rewrite/rewrite.hpp>

#include "engine/support/activity.hpp"
#include "tools/api/authoring/why.hpp"
#include "tools/api/boundary.hpp"
#include "tools/api/hook_call.hpp"
#include "tools/api/summary.hpp"
#include "tools/api/verification.hpp"
#include "tools/api/warnings.hpp"

namespace rewrite {
inline namespace v1 {

struct Model::State {
  std::unique_ptr<const Job> job;
  BackEnd back_end;
  size_t threads;
};

struct Result::State {
  std::shared_ptr<const Model::State> model;
  Finished finished;
};

struct RuleSet::State {
  Model read(ModelSource source, const Options& options) const;

  std::filesystem::path home;
  std::string target;
  std::shared_ptr<const dsl::Rules> rules;
  c::Hooks hooks;
};

RuleSet::RuleSet(const std::filesystem::path& home, const std::string& target,
                 const std::vector<std::string>& rules, const std::vector<RuleText>& texts) {
  std::vector<SourceFile> files;
  for (const RuleText& text : texts) files.push_back({text.path, text.text});
  serve(0, [&] {
    state_ = std::make_shared<State>(State{std::filesystem::absolute(home), target,
                                           load_rules(home, target, rules, files), standard_hooks()});
  });
}

void RuleSet::add_hook(const std::string& name, Hook hook) {
  auto state = std::make_shared<State>(*state_);
  state->hooks.add(name, adapt_hook(std::move(hook)));
  state_ = std::move(state);
}

Model RuleSet::State::read(ModelSource source, const Options& options) const {
  Request request{.model = std::move(source),
                  .sets = {options.set.begin(), options.set.end()},
                  .tailoring = {.sizes = {options.dim.begin(), options.dim.end()},
                                .shapes = {options.shape.begin(), options.shape.end()},
                                .values = {options.fix.begin(), options.fix.end()},
                                .inputs = options.inputs,
                                .outputs = options.outputs},
                  .settings = {.target = target,
                               .max_nodes = options.max_nodes,
                               .back_off = options.back_off,
                               .skipped = options.skip},
                  .opset = options.opset,
                  .float16 = options.float16};
  if (options.inline_functions) request.sets.emplace_back("onnx.inline_functions", "true");
  if (options.max_iterations) request.settings.max_iterations = *options.max_iterations;
  auto model =
      std::make_shared<Model::State>(Model::State{nullptr, {home, hooks, options.name}, options.threads});
  serve(options.threads, [&] {
    if (!options.fidelity.empty()) request.settings.fidelity = dsl::fidelity_named({options.fidelity});
    model->job = std::make_unique<Job>(rules, std::move(request));
  });
  return Model(std::move(model));
}

Model RuleSet::read(const std::filesystem::path& path, const Options& options) const {
  return state_->read({path}, options);
}

Model RuleSet::parse(std::string bytes, Format format, const Options& options) const {
  if (format != Format::kOnnx && format != Format::kIr) throw BadInput("a model is ONNX or .ir", {});
  return state_->read({format == Format::kIr ? "<memory>.ir" : "<memory>.onnx", std::move(bytes)}, options);
}

Result Model::run() const {
  auto result = std::make_shared<Result::State>(Result::State{state_});
  serve(state_->threads, [&] { result->finished = finish(*state_->job); });
  return Result(std::move(result));
}

std::vector<RuleFate> Model::why(const std::string& rule) const {
  std::vector<RuleFate> fates;
  serve(state_->threads, [&] { fates = fates_of(*state_->job, rule); });
  return fates;
}

std::string Result::write(const std::filesystem::path& path) const {
  const Model::State& model = *state_->model;
  std::string notes;
  serve(model.threads, [&] {
    const Written written = write_output(*model.job, state_->finished.outcome, model.back_end, path);
    notes = written.size + written.notes;
  });
  return notes;
}

std::string Result::bytes(Format format) const {
  const Model::State& model = *state_->model;
  std::string bytes;
  serve(model.threads, [&] { bytes = output_bytes(*model.job, state_->finished.outcome, format); });
  return bytes;
}

Verification Result::verify(const VerifyOptions& options, std::optional<Format> format) const {
  const Job& job = *state_->model->job;
  const Format own = job.target().back_end == "c" ? Format::kC : Format::kOnnx;
  Verification found;
  serve(state_->model->threads,
        [&] { found = verify_output(job, state_->finished, format.value_or(own), options); });
  return found;
}

std::string Result::summary() const {
  return state_->finished.lead + state_->finished.details;
}

std::vector<Message> Result::warnings() const {
  return warnings_of(*state_->model->job, state_->finished.outcome);
}

std::string Result::report() const {
  return json_report(*state_->model->job, state_->finished.outcome);
}

void watch(const Watcher& watcher, const std::function<void()>& work) {
  const auto tell = [&](std::string_view activity, size_t done, size_t total) {
    watcher.progress({activity, done, total});
  };
  run_watched(watcher.stop, watcher.progress ? Listener(tell) : Listener(), work);
}

}  // namespace v1
}  // namespace rewrite

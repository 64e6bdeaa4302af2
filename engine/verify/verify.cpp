#include "engine/verify/verify.hpp"

#include <fmt/format.h>

#include "engine/support/activity.hpp"
#include "engine/support/printable.hpp"
#include "engine/verify/comparison.hpp"
#include "engine/verify/sizer.hpp"

namespace rewrite {
namespace {

// In computed elements. A few sizes are tried however much that costs, and other values only while it is
// little.
constexpr int64_t kWorkForSizes = 200'000'000;
constexpr int64_t kWorkForValues = 4'000'000;
constexpr size_t kFewestSizes = 3;
constexpr size_t kFewestCheapTrials = 4;

// Integers may be indices, masks, lengths or divisors, so each kind of value is tried until the graph runs.
enum class Integers : uint8_t { kZeroOrOne, kOnes, kPositive, kZeros };

Tensor made_up(const Type& type, size_t round, Integers integers, Random& random) {
  const Element element = type.element();
  if (is_float(element)) {
    const bool is_signed = round % 2 == 0 && integers == Integers::kZeroOrOne;
    return sample(element, type.shape(), is_signed ? Flavor::kOrdinary : Flavor::kPositive, random);
  }
  Tensor tensor = sample(element, type.shape(),
                         integers == Integers::kPositive ? Flavor::kPositive : Flavor::kIndices, random);
  for (int64_t index = 0; index < tensor.count(); ++index) {
    if (integers == Integers::kOnes || integers == Integers::kZeros) {
      tensor.set(index, int64_t{integers == Integers::kOnes ? 1 : 0});
    } else if (element == Element::kBool && tensor.count() == 1 && round < 2) {
      tensor.set(index, static_cast<int64_t>(round));
    }
  }
  return tensor;
}

bool has_gap(const std::map<std::string, Agreement>& bodies) {
  return std::ranges::any_of(bodies,
                             [](const auto& body) { return body.second.kind == Agreement::Kind::kUnknown; });
}

class Verifier {
 public:
  Verifier(const Context& context, const Graph& before, const Graph& after, const Standard& standard)
      : context_(context), before_(before), after_(after), standard_(standard) {}

  Evidence run() && {
    if (before_.inputs.size() != after_.inputs.size() || before_.outputs.size() != after_.outputs.size()) {
      return {.difference = "the inputs or outputs are not those of the model"};
    }
    if (standard_.data.empty()) try_made_up_inputs(Sizer(context_, before_).several());
    if (standard_.data.empty() && evidence_.difference.empty() &&
        (evidence_.trials.empty() || has_gap(bodies_))) {
      try_made_up_inputs(
          Sizer(context_, before_, [&](const Sizing& sizing) { return probe(sizing); }).several());
    }
    for (size_t index = 0; index < standard_.data.size() && evidence_.difference.empty(); ++index) {
      std::vector<Held> inputs;
      for (const Tensor& tensor : standard_.data[index]) inputs.push_back(Held::of(tensor));
      if (!try_inputs(inputs, fmt::format("data set {}", index + 1))) {
        throw Error("the model does not run on data set {}: {}", index + 1, invalidity_);
      }
    }
    if (evidence_.difference.empty()) list_gaps();
    return std::move(evidence_);
  }

 private:
  void try_made_up_inputs(std::span<const Sizing> sizings) {
    for (size_t round = 0; evidence_.difference.empty(); ++round) {
      const bool has_size = round < sizings.size() && (round < kFewestSizes || work_ < kWorkForSizes);
      if (!has_size && (round >= kFewestCheapTrials || work_ >= kWorkForValues)) return;
      const Sizing& sizing = sizings[round % sizings.size()];
      for (const Integers integers :
           {Integers::kZeroOrOne, Integers::kOnes, Integers::kPositive, Integers::kZeros}) {
        if (try_inputs(make_up_inputs(sizing, round, integers), sizing.text)) break;
      }
    }
  }

  Sizer::Probe probe(const Sizing& sizing) const {
    const std::vector<Held> inputs = make_up_inputs(sizing, 0, Integers::kZeroOrOne);
    Trial trial{.context = context_,
                .tolerance = Tolerance::of(standard_.fidelity),
                .identities = inputs.size(),
                .most_work = kWorkForSizes};
    Comparison run = Comparison::fitted(trial, before_, inputs);
    if (run.invalidity().empty() && !(has_gap(bodies_) && has_gap(run.with(after_, inputs, false).bodies))) {
      return {.work = trial.work};
    }
    return {run.failed_node(), run.failed_operands(), trial.work};
  }

  std::vector<Held> make_up_inputs(const Sizing& sizing, size_t round, Integers integers) const {
    std::vector<Held> inputs;
    for (const Type& type : sizing.types) {
      Random random(fmt::format("{} {}", round, inputs.size()));
      const Node& input = before_.nodes[before_.inputs[inputs.size()]];
      if (const Tensor& value = sizing.values[inputs.size()]; !value.is_absent()) {
        inputs.push_back(Held::of(value));
      } else if (type.count() && is_computable(type.element())) {
        inputs.push_back(Held::of(made_up(type, round, integers, random)));
      } else {
        const std::string problem =
            fmt::format("the input '{}' is no tensor of numbers", printable_name(input.name));
        inputs.push_back({.value = {.problem = problem}, .type = type, .identity = inputs.size() + 1});
      }
    }
    return inputs;
  }

  // False if the first graph fails on them.
  bool try_inputs(std::span<const Held> inputs, const std::string& sizes) {
    const Activity trying(fmt::format("trial {}", evidence_.trials.size() + 1));
    Tolerance tolerance = Tolerance::of(standard_.fidelity);
    if (standard_.tolerance) {
      tolerance = {.relative = *standard_.tolerance, .steps = tolerance.steps, .widens = false};
    }
    Trial trial{.context = context_,
                .tolerance = tolerance,
                .is_end_to_end = standard_.tolerance.has_value(),
                .identities = inputs.size()};
    // A made-up input, such as a speed, can make the tensors of one trial far larger than those of another.
    if (standard_.data.empty() && !evidence_.trials.empty()) {
      trial.most_work = std::max(kWorkForSizes / 4, 3 * first_work_);
    }
    Comparison comparison = Comparison::fitted(trial, before_, inputs);
    work_ += trial.work;
    if (evidence_.trials.empty()) first_work_ = trial.work;
    if (trial.work > trial.most_work) return true;
    if (invalidity_.empty()) invalidity_ = comparison.invalidity();
    if (comparison.invalidity().empty()) record(comparison.with(after_, inputs, true), trial, sizes);
    return comparison.invalidity().empty();
  }

  // What any trial has compared is verified.
  void record(const Comparison::Result& result, const Trial& trial, const std::string& sizes) {
    evidence_.trials.push_back(sizes);
    evidence_.difference = result.difference;
    evidence_.named_values = std::max(evidence_.named_values, result.named_values);
    evidence_.matched_ops.insert(trial.matched_ops.begin(), trial.matched_ops.end());
    evidence_.is_layered = evidence_.is_layered || trial.is_layered;
    if (outputs_.empty()) outputs_ = result.outputs;
    for (size_t index = 0; index < result.outputs.size(); ++index) {
      if (result.outputs[index].kind == Agreement::Kind::kSame) outputs_[index] = {};
    }
    for (const auto& [label, found] : result.bodies) {
      if (!bodies_.contains(label) || found.kind == Agreement::Kind::kSame) bodies_[label] = found;
    }
  }

  void list_gaps() {
    evidence_.lacks_inputs = evidence_.trials.empty();
    const Agreement unrun{Agreement::Kind::kUnknown,
                          "no inputs were found on which the model runs: " + invalidity_};
    outputs_.resize(before_.outputs.size(), unrun);
    for (size_t index = 0; index < outputs_.size(); ++index) {
      const std::string& name = before_.outputs[index].name;
      if (outputs_[index].kind == Agreement::Kind::kSame) {
        ++evidence_.verified_outputs;
        continue;
      }
      evidence_.gaps.push_back(
          {fmt::format("the output '{}'", name.empty() ? fmt::format("{}", index) : printable_name(name)),
           outputs_[index].reason});
    }
    for (const auto& [label, found] : bodies_) {
      if (found.kind == Agreement::Kind::kSame) continue;
      evidence_.gaps.push_back({fmt::format("the node of '{}'", printable_name(label)), found.reason});
    }
  }

  const Context& context_;
  const Graph& before_;
  const Graph& after_;
  const Standard& standard_;
  Evidence evidence_;
  std::vector<Agreement> outputs_;
  std::map<std::string, Agreement> bodies_;
  std::string invalidity_;  // Of the first inputs that the graph did not run on.
  int64_t work_ = 0;
  int64_t first_work_ = 0;
};

}  // namespace

Evidence verify(const Context& context, const Graph& before, const Graph& after, const Standard& standard) {
  Evidence evidence = Verifier(context, before, after, standard).run();
  if (evidence.gaps.empty() || evidence.lacks_inputs || std::ranges::none_of(before.nodes, has_bodies)) {
    return evidence;
  }
  // An op that cannot be computed has no twin once rewriting has moved it out of its branch.
  Evidence opened =
      Verifier(context, with_bodies_opened(context, before), with_bodies_opened(context, after), standard)
          .run();
  return opened.gaps.size() < evidence.gaps.size() ? opened : evidence;
}

}  // namespace rewrite

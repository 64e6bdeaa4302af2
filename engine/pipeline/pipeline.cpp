#include "engine/pipeline/pipeline.hpp"

#include <absl/container/flat_hash_set.h>

#include "engine/extract/assemble.hpp"
#include "engine/extract/credit.hpp"
#include "engine/extract/fallback.hpp"
#include "engine/ir/walk.hpp"
#include "engine/pipeline/captures.hpp"
#include "engine/pipeline/warm_up.hpp"
#include "engine/saturate/saturator.hpp"
#include "engine/support/activity.hpp"
#include "engine/support/limits.hpp"
#include "engine/support/parallel.hpp"
#include "engine/support/stopwatch.hpp"

namespace rewrite {
namespace {

constexpr size_t kSpareNodes = 100'000;
constexpr size_t kGrowth = 10;
constexpr size_t kStepsPerNode = 500;
constexpr int kMostInexactAttempts = 3;

// `body` is null for the main graph, and `depth` counts the graphs around it.
Outcome rewrite_graph(const Context& context, const Graph& graph, Settings settings, const Body* body,
                      int depth, const Observer& observer);

class Run {
 public:
  Run(const Context& context, const Graph& graph, const Settings& settings, const Body* body, int depth,
      std::span<const NodeId> exact, Stopwatch stopwatch)
      : stopwatch_(stopwatch),
        context_(context),
        settings_(settings),
        depth_(depth),
        target_(context.rulebook().target(settings.target)),
        // A body may never run, so a fault in it is no error, and it is not offloaded.
        restriction_{.host_only = body != nullptr, .external_only = settings.export_only},
        workspace_(context, graph, body ? Draft::Leniency::kTotal : Draft::Leniency::kOfInput),
        saturator_(workspace_, exact, settings.skipped) {
    // The results of a loop's body are the inputs of its next iteration.
    const auto carried = std::span(graph.inputs).first(body ? graph.inputs.size() - body->captures : 0);
    const bool feeds_guard = std::ranges::any_of(carried, [&](NodeId input) { return is_exact(input); });
    settings_.fidelity = feeds_guard ? Fidelity::kExact : fidelity_for(target_, workspace_, settings);
  }

  // False if the e-graph is of no use, as an inexact rule rewrote what turned out to be protected.
  bool saturate() {
    end_stage("load");
    saturate(settings_.export_only);
    end_stage("saturate");
    return !saturator_.has_rounded_too_soon();
  }

  bool is_exact(NodeId node) const {
    return saturator_.is_exact(workspace_.canonical(workspace_.node_of(node)));
  }

  Outcome finish(const Observer& observer) {
    const Choice choice = extract();
    if (observer) observer(workspace_, choice);
    const Activity assembling("assembling");
    auto [graph, partitions] = assemble(workspace_, choice);
    find_exact_bodies(choice);
    for (Node& node : graph.nodes) rewrite_bodies(graph, node);
    count_rules(choice);
    end_stage("assemble");
    return {std::move(graph), std::move(partitions), std::move(report_), *settings_.fidelity};
  }

 private:
  void end_stage(std::string name) { report_.stages.emplace_back(std::move(name), stopwatch_.lap()); }

  void saturate(bool mandatory_only) {
    const auto default_limit = [&] { return kSpareNodes + kGrowth * workspace_.graph().node_count(); };
    const size_t nodes = settings_.max_nodes.value_or(default_limit());
    const size_t steps = kStepsPerNode * std::clamp<size_t>(nodes, default_limit(), kNoId);
    const Saturator::Budget budget{.iterations = settings_.max_iterations,
                                   .nodes = nodes,
                                   .back_off = settings_.back_off,
                                   .steps = static_cast<int64_t>(steps)};
    const auto own = [&] { return Saturator::Budget{Settings().max_iterations, default_limit()}; };
    for (const uint32_t index : target_.phases) {
      const Phase& phase = context_.rulebook().phases[index];
      if (phase.rules.empty() || (settings_.export_only && !phase.mandatory)) continue;
      if (phase.mandatory || !mandatory_only) {
        report_.phases.push_back(
            saturator_.run(phase, *settings_.fidelity, phase.mandatory ? own() : budget));
        if (report_.phases.back().stop == Stop::kSaturated) continue;
      }
      // Forced rules are mandatory in any phase.
      Phase forced = phase;
      std::erase_if(forced.rules, [&](uint32_t rule) { return !context_.rulebook().rules[rule].is_forced; });
      if (!forced.rules.empty()) saturator_.run(forced, *settings_.fidelity, own());
    }
  }

  // Constants are lazy, so only now may one turn out to divide by zero. It then stays an op.
  Choice extract() {
    while (true) {
      Choice choice = choose_or_legalize();
      end_stage("extract");
      const bool has_values = compute_literals(workspace_, choice);
      end_stage("fold");
      if (has_values) return choice;
      saturator_.update_guards();
      saturate(true);
    }
  }

  // An op that the target cannot express may yet mean something that it can.
  Choice choose_or_legalize() {
    const Activity extracting("extracting");
    for (int round = 0;; ++round) {
      std::variant<Choice, Refusal> answer = choose(workspace_, target_, restriction_);
      if (Choice* choice = std::get_if<Choice>(&answer)) return std::move(*choice);
      if (round == kDeepestLegalization || !legalize_rejected(workspace_, target_, restriction_)) {
        std::get<Refusal>(answer).raise();
      }
      saturator_.update_guards();
      saturate(true);
    }
  }

  // A `noround` guard reaches into the bodies whose results it protects.
  void find_exact_bodies(const Choice& choice) {
    for (const Choice::Item& item : choice.items) {
      if (item.node == kNoId || !saturator_.is_exact(item.of)) continue;
      for (const Value& attribute : workspace_.graph().head_of(item.node).attributes.items()) {
        if (const Body* body = attribute.payload<Body>()) exact_bodies_.insert(body);
      }
    }
  }

  void rewrite_bodies(const Graph& graph, Node& node) {
    if (std::ranges::none_of(node.attributes.items(), &Value::payload<Body>)) return;
    if (depth_ == kDeepestNesting) {
      throw Error(
          "the bodies of {} are nested more than {} deep; does a rule match again in the body that it "
          "outlines?",
          node.op->name, kDeepestNesting);
    }
    std::vector<Value> attributes(node.attributes.items().begin(), node.attributes.items().end());
    std::vector<Body*> bodies;
    for (Value& attribute : attributes) {
      if (!attribute.payload<Body>()) continue;
      Settings settings = settings_;
      if (exact_bodies_.contains(attribute.payload<Body>())) settings.fidelity = Fidelity::kExact;
      auto body = std::make_shared<Body>(*attribute.payload<Body>());
      // A back end stores equal constants once, so for it a body is told them all.
      const int64_t most_elements = target_.back_end.empty() ? kMostSymbolicElements : INT64_MAX;
      pass_captures(graph, std::span(node.operands).last(body->captures), most_elements,
                    node.op->has_trait("call"), body->graph);
      Outcome outcome = rewrite_graph(context_, body->graph, settings, body.get(), depth_ + 1, {});
      body->graph = std::move(outcome.graph);
      bodies.push_back(body.get());
      attribute = Value::of(std::move(body));
      inner_.push_back(std::move(outcome.report.rules));
    }
    // A call keeps the arguments that it had, and an unknown op may have lists of bodies too.
    if (!node.op->has_trait("call") && node.op->index != kLocalOp) drop_unread_captures(node, bodies);
    node.attributes = Value::list(std::move(attributes));
  }

  void count_rules(const Choice& choice) {
    const std::vector<Rule>& rules = context_.rulebook().rules;
    absl::flat_hash_set<std::pair<size_t, Id>> chosen;
    for (const Derivation* derivation : credited(workspace_, choice)) {
      chosen.emplace(derivation->rule - rules.data(), workspace_.canonical(derivation->root));
    }

    report_.rules = saturator_.tally();
    for (const auto& [rule, id] : chosen) ++report_.rules[rule].chosen;
    for (const std::vector<RuleReport>& inner : inner_) {
      for (size_t rule = 0; rule < inner.size(); ++rule) report_.rules[rule] += inner[rule];
    }
  }

  Stopwatch stopwatch_;
  const Context& context_;
  Settings settings_;
  int depth_;
  const Target& target_;
  Restriction restriction_;
  Workspace workspace_;
  Saturator saturator_;
  Report report_;
  absl::flat_hash_set<const Body*> exact_bodies_;

  std::vector<std::vector<RuleReport>> inner_;  // From bodies.
};

Outcome rewrite_graph(const Context& context, const Graph& graph, Settings settings, const Body* body,
                      int depth, const Observer& observer) {
  const Stopwatch stopwatch;
  const Target& target = context.rulebook().target(settings.target);
  std::vector<NodeId> exact;
  for (int attempt = 1;; ++attempt) {
    std::optional<Run> run;
    std::atomic<bool> is_loaded = false;
    at_once(
        [&] {
          run.emplace(context, graph, settings, body, depth, exact, stopwatch);
          is_loaded = true;
        },
        [&] { warm_up(context.rulebook(), target, graph, is_loaded); });
    if (run->saturate()) return run->finish(observer);
    for (NodeId node = 0; node < graph.nodes.size(); ++node) {
      if (run->is_exact(node)) exact.push_back(node);
    }
    if (attempt == kMostInexactAttempts) settings.fidelity = Fidelity::kExact;
  }
}

}  // namespace

Fidelity fidelity_for(const Target& target, const Workspace& workspace, const Settings& settings) {
  if (settings.fidelity) return *settings.fidelity;
  absl::flat_hash_set<const Op*> ops;
  // What rules have added does not count, so the answer is the same before and after a run.
  Id loaded = 0;
  for (NodeId id = 0; id < workspace.input().nodes.size(); ++id) {
    for (; loaded <= workspace.node_of(id); ++loaded) ops.insert(workspace.graph().head_of(loaded).op);
  }
  for (const Node& node : workspace.input().nodes) {
    for_each_inner_node(node, [&](const Node& inner) { ops.insert(inner.op); });
  }
  const auto is_present = [&](const Selector& selector) {
    return std::ranges::any_of(ops, [&](const Op* op) { return selector.selects(*op); });
  };
  Fidelity fidelity = Fidelity::kRounding;
  for (const Target::Precision& precision : target.precisions) {
    if (precision.with.empty() || std::ranges::any_of(precision.with, is_present)) {
      fidelity = precision.fidelity;
    }
  }
  return fidelity;
}

Outcome optimize(const Context& context, const Graph& graph, const Settings& settings,
                 const Observer& observer) {
  return rewrite_graph(context, graph, settings, nullptr, 0, observer);
}

Graph in_external_ops(const Context& context, const Graph& graph) {
  return optimize(context, graph, Settings{.export_only = true}).graph;
}

}  // namespace rewrite

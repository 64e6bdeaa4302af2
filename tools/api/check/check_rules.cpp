// Loads rules, which checks their names and types, and searches each for a counterexample.
//
// A rule's tests may lie in another file, with another rulebook. So the tests are run once to learn which
// file fires each rule most, and the rule is checked there, starting from its matches in those tests.
#include <map>
#include <set>

#include "engine/saturate/users.hpp"
#include "engine/support/parallel.hpp"
#include "kernels/reference/evaluator.hpp"
#include "tools/api/authoring/matches.hpp"
#include "tools/api/authoring/paths.hpp"
#include "tools/api/authoring/suite.hpp"
#include "tools/api/authoring/test_case.hpp"
#include "tools/api/boundary.hpp"
#include "tools/api/check/instances.hpp"
#include "tools/api/check/soundness.hpp"

namespace rewrite {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostSeedsPerTest = 3;
constexpr size_t kInstances = 1024;
// There are hundreds of standard rules, and each has tests to start from.
constexpr size_t kStandardInstances = 24;

struct Survey {
  std::vector<RuleKey> owned;
  std::map<RuleKey, size_t> fired;  // In how many tests.
};

using Checks = std::map<RuleKey, RuleCheck>;

Survey survey(const Suite& suite, const SuiteOptions& options) {
  Survey found;
  for (const Rule& rule : suite.rules().rulebook().rules) {
    if (suite.owns(rule) && !rule.is_guard() && rule.name.find(options.filter) != std::string::npos) {
      found.owned.push_back(suite.key(rule));
    }
  }
  for (const syntax::Declaration* declaration : suite.tests()) {
    TestCase test(suite.rules(), *declaration);
    test.run();
    for (const Rule* rule : test.fired()) ++found.fired[suite.key(*rule)];
  }
  return found;
}

void collect_seeds(const Workspace& workspace, const Rule& rule, std::vector<Instance>& seeds) {
  const size_t enough = seeds.size() + kMostSeedsPerTest;
  Draft draft(workspace.context(), &workspace);
  const auto add_seed = [&](std::span<const Match> matches) {
    if (std::optional<Graph> graph = cut_instance(draft, rule, matches)) {
      seeds.push_back(Instance::declared_as(workspace.context(), std::move(*graph)));
    }
  };
  if (rule.is_of_users) {
    for (const UserGroup& group : find_users(workspace, rule, {})) {
      if (seeds.size() >= enough || replace_users(draft, rule, group).empty()) continue;
      std::vector<Match> matches;
      for (const UserGroup::User& user : group.users) matches.push_back(user.match);
      add_seed(matches);
    }
    return;
  }
  for (const Id id : classes_of(workspace)) {
    any_match(workspace, rule.pattern, id, [&](const Match& match) {
      Interpreter interpreter(draft, rule.frame_size);
      if (!bind(interpreter, rule, match) || build_right_side(interpreter, rule, match) == kNoId) {
        return false;
      }
      add_seed({&match, 1});
      return true;
    });
    if (seeds.size() >= enough) return;
  }
}

std::string why_unchecked(const Soundness& soundness) {
  if (soundness.applied == 0) {
    return "no instance was found that it applies to; a test that fires it gives one";
  }
  return soundness.unevaluated.empty() ? "its operands have no values" : soundness.unevaluated;
}

RuleCheck finding_for(const Rule& rule, const Soundness& soundness) {
  using enum RuleCheck::Verdict;
  RuleCheck finding{rule.name, rule.span.file->standard, kHeld, {}, soundness.counterexample};
  const auto conclude = [&](RuleCheck::Verdict verdict, Severity severity, std::string_view message,
                            std::string_view hint = {}) {
    finding.verdict = verdict;
    finding.messages.push_back(public_message(Diagnostic::at(rule.span, severity, message, hint)));
  };
  if (!soundness.counterexample.empty()) {
    conclude(kFailed, Severity::kError,
             fmt::format("the rule {} is not {}: on its right side, {}", rule.name,
                         soundness.is_near ? "exact" : "sound", soundness.difference),
             soundness.is_near ? "the two are close; if that will do, mark it `is rounding`" : "");
    return finding;
  }
  // Standard rules lean on their types by design, as `x * 1 => x` does.
  if (!soundness.other_type.empty() && !finding.is_standard) {
    conclude(kDoubtful, Severity::kWarning,
             fmt::format("only its type keeps {} from applying where it is wrong: {}", rule.name,
                         soundness.other_type));
  }
  if (soundness.evaluated == 0) {
    conclude(kUnchecked, finding.is_standard ? Severity::kWarning : Severity::kError,
             fmt::format("{} is unchecked: {}", rule.name, why_unchecked(soundness)));
  }
  return finding;
}

Checks check_suite(const Suite& suite, const std::set<RuleKey>& keys, const SuiteOptions& options,
                   ProgressCount& progress) {
  const Rulebook& rulebook = suite.rules().rulebook();
  std::vector<const Rule*> rules;
  for (size_t index = 0; index < rulebook.rules.size(); ++index) {
    if (keys.contains(suite.key(rulebook.rules[index]))) rules.push_back(&rulebook.rule(index));
  }
  std::vector<std::vector<Instance>> seeds(rules.size());
  std::deque<TestCase> tests;  // They hold the seeds' contexts.
  for (const syntax::Declaration* declaration : suite.tests()) {
    tests.emplace_back(suite.rules(), *declaration).run([&](const Workspace& workspace, const Choice&) {
      for (size_t index = 0; index < rules.size(); ++index) {
        collect_seeds(workspace, *rules[index], seeds[index]);
      }
    });
  }
  const ReferenceEvaluator evaluator;
  const Context context(rulebook, evaluator);
  std::vector<RuleCheck> found(rules.size());
  parallel_for(rules.size(), [&](size_t index) {
    const size_t effort =
        options.instances.value_or(rules[index]->span.file->standard ? kStandardInstances : kInstances);
    found[index] =
        finding_for(*rules[index], check_rule(context, *rules[index], std::move(seeds[index]), effort));
    progress.advance();
  });
  // Of the two directions of a rule, the worse counts.
  Checks findings;
  for (size_t index = 0; index < rules.size(); ++index) {
    const auto [kept, is_new] = findings.try_emplace(suite.key(*rules[index]), found[index]);
    if (!is_new && found[index].verdict > kept->second.verdict) kept->second = found[index];
  }
  return findings;
}

// NAME.test.rules gives instances for the rules of NAME.rules.
std::vector<fs::path> files_with_tests(std::span<const std::string> named) {
  std::vector<std::string> paths;
  for (const fs::path& file : files_under(named, {".rules"})) {
    paths.push_back(file);
    if (const std::optional<fs::path> tests = tests_beside(file)) paths.push_back(*tests);
  }
  return files_under(paths, {".rules"});
}

// For each file, the rules that are to be checked with it.
std::vector<std::set<RuleKey>> share_out(const fs::path& home, std::span<const fs::path> files,
                                         const SuiteOptions& options) {
  std::vector<Survey> surveys(files.size());
  Activity testing("running tests for instances", files.size());
  parallel_for(files.size(), [&](size_t index) {
    surveys[index] = survey(Suite(home, files[index], options.rules), options);
    testing.advance();
  });

  std::vector<std::set<RuleKey>> shares(files.size());
  for (size_t owner = 0; owner < files.size(); ++owner) {
    for (const RuleKey& key : surveys[owner].owned) {
      const auto firings = [&](size_t file) {
        return surveys[file].fired.contains(key) ? surveys[file].fired.at(key) : 0;
      };
      size_t best = owner;
      for (size_t file = 0; file < files.size(); ++file) best = firings(file) > firings(best) ? file : best;
      shares[best].insert(key);
    }
  }
  return shares;
}

}  // namespace

std::vector<RuleCheck> v1::check_rules(const fs::path& home, const std::vector<std::string>& paths,
                                       const SuiteOptions& options) {
  std::vector<Checks> findings;
  serve(options.threads, [&] {
    const std::vector<fs::path> files = files_with_tests(paths);
    const std::vector<std::set<RuleKey>> shares = share_out(home, files, options);
    size_t total = 0;
    for (const std::set<RuleKey>& share : shares) total += share.size();
    ProgressCount progress("checking", options, total);
    findings.resize(files.size());
    parallel_for(files.size(), [&](size_t index) {
      if (shares[index].empty()) return;
      findings[index] =
          check_suite(Suite(home, files[index], options.rules), shares[index], options, progress);
    });
  });
  Checks all;
  for (Checks& some : findings) all.merge(some);
  std::vector<RuleCheck> checks;
  for (auto& [key, finding] : all) checks.push_back(std::move(finding));
  return checks;
}

}  // namespace rewrite

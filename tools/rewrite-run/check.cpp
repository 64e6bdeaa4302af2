// `rewrite-run check`.
#include <fmt/core.h>

#include <rewrite/rewrite.hpp>

#include "tools/api/authoring/text.hpp"
#include "tools/rewrite-run/commands.hpp"
#include "tools/rewrite-run/console.hpp"

namespace rewrite::cli {
namespace {

struct Flags {
  std::vector<std::string> paths;
  SuiteOptions options;
  bool allow_unchecked = false;
};

int run(const Flags& flags) {
  using enum RuleCheck::Verdict;
  const std::vector<RuleCheck> checks = check_rules(home_folder(), flags.paths, flags.options);
  std::map<RuleCheck::Verdict, size_t> counts;
  bool lacks_checks = false;
  for (const RuleCheck& check : checks) {
    ++counts[check.verdict];
    for (const Message& message : check.messages) say(message.formatted + "\n");
    if (check.verdict == kFailed) {
      say(fmt::format("counterexample:\n{}\n", indented(check.counterexample, 2)));
    }
    lacks_checks =
        lacks_checks || (check.verdict == kUnchecked && !check.is_standard && !flags.allow_unchecked);
  }
  if (lacks_checks) say("an unchecked rule fails the run, unless --allow-unchecked is given\n");
  std::string summary = fmt::format("{}: {} held, {} failed, {} unchecked", counted(checks.size(), "rule"),
                                    counts[kHeld], counts[kFailed], counts[kUnchecked]);
  if (counts[kDoubtful] > 0) summary += fmt::format(", {} doubtful", counts[kDoubtful]);
  const bool fails = counts[kFailed] > 0 || lacks_checks;
  say(fails ? Colour::kRed : Colour::kGreen, summary + "\n");
  return fails ? 1 : 0;
}

}  // namespace

void declare_check(Command program) {
  Command command = program.subcommand("check", "Type-check rules, then search for counterexamples");
  const auto flags = std::make_shared<Flags>();
  command.option("PATH", "", flags->paths, "Files or folders (default: this folder)");
  command.option("--rules", "FILE_OR_NAME", flags->options.rules, "Load these too");
  command.option("--filter", "TEXT", flags->options.filter, "Check only the rules with this in their name");
  command.option("--instances", "N", flags->options.instances,
                 "How hard to search each rule (default: 1024, or 24 for a standard rule)");
  command.flag("--allow-unchecked", flags->allow_unchecked,
               "Do not fail for a rule that could not be checked");
  command.run_on_threads([flags] { return run(*flags); });
}

}  // namespace rewrite::cli

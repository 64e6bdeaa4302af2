// `rewrite-run test`.
#include <set>

#include "engine/support/error.hpp"
#include "engine/support/files.hpp"
#include "tools/api/authoring/junit.hpp"
#include "tools/api/authoring/text.hpp"
#include "tools/rewrite-run/commands.hpp"
#include "tools/rewrite-run/console.hpp"

namespace rewrite::cli {
namespace {

struct Flags {
  std::vector<std::string> paths;
  SuiteOptions options;
  std::string junit;
  bool strict = false;
};

int run(const Flags& flags) {
  const TestReport report = run_tests(home_folder(), flags.paths, flags.options);
  std::set<std::string_view> shown;  // A fault in a file that others use fails them all alike.
  size_t total = 0;
  size_t failed = 0;
  for (const FileResults& file : report.files) {
    total += file.tests.size();
    for (const TestResult& test : file.tests) {
      if (test.failures.empty()) continue;
      ++failed;
      if (test.place == file.path && !shown.insert(test.failures).second) continue;
      say(Colour::kRed, "FAILED");
      say(fmt::format(" {}: {}\n{}\n", test.place, test.name, indented(test.failures, 2)));
    }
  }
  if (!flags.junit.empty()) write_file(flags.junit, junit_xml(report.files));
  const std::string& filter = flags.options.filter;
  if (total == 0 && !filter.empty()) throw Error("no test has '{}' in its name", filter);

  const bool has_unfired = filter.empty() && failed == 0 && !report.unfired.empty();
  if (has_unfired) {
    say(counted(report.unfired.size(), "rule") + " that no test fires:\n");
    for (const Message& rule : report.unfired) {
      say(fmt::format("  {}:{}:{}: {}\n", rule.path, rule.line, rule.column, rule.text));
    }
  }
  std::string summary = fmt::format("{} passed, {} failed", counted(total - failed, "test"), failed);
  if (report.uncompared > 0) summary += fmt::format("; {} had no values to compare", report.uncompared);
  if (report.updated > 0) summary += fmt::format("; {} updated", counted(report.updated, "graph"));
  say(failed > 0 ? Colour::kRed : Colour::kGreen, summary + "\n");
  return failed > 0 || (flags.strict && has_unfired) ? 1 : 0;
}

}  // namespace

void declare_test(Command program) {
  Command command = program.subcommand("test", "Run the test blocks of .rules files");
  const auto flags = std::make_shared<Flags>();
  command.option("PATH", "", flags->paths, "Files or folders (default: this folder)");
  command.option("--rules", "FILE_OR_NAME", flags->options.rules, "Load these too");
  command.option("--filter", "TEXT", flags->options.filter, "Run only the tests with this in their name");
  command.flag("--update", flags->options.update, "Rewrite each `expect graph` that differs");
  command.flag("--strict", flags->strict, "Fail if there is a rule that no test fires");
  command.option("--junit", "FILE", flags->junit, "Write the results as JUnit XML");
  command.run_on_threads([flags] { return run(*flags); });
}

}  // namespace rewrite::cli

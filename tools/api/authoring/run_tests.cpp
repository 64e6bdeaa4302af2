// Runs the `test` blocks of some files, each file with a rulebook of its own.
#include <map>
#include <set>

#include "engine/support/files.hpp"
#include "engine/support/parallel.hpp"
#include "engine/support/stopwatch.hpp"
#include "tools/api/authoring/paths.hpp"
#include "tools/api/authoring/suite.hpp"
#include "tools/api/authoring/test_case.hpp"
#include "tools/api/authoring/wording.hpp"
#include "tools/api/boundary.hpp"

namespace rewrite {
namespace {

struct FileRun {
  FileResults results;
  std::map<RuleKey, Message> owned;
  std::set<RuleKey> fired;
  size_t uncompared = 0;  // Tests that passed with no values to compare.
  size_t updated = 0;
};

// The copies of a test in a table share one text.
size_t write_updates(const std::vector<TestCase::Update>& updates, const Suite& suite) {
  std::map<uint32_t, const TestCase::Update*, std::greater<>> last_first;
  for (const TestCase::Update& update : updates) {
    const auto holds = [&](const syntax::Declaration* test) {
      return test->span.begin <= update.span.begin && update.span.end <= test->span.end;
    };
    if (std::ranges::count_if(suite.tests(), holds) > 1) {
      throw SourceError(update.span, "--update cannot rewrite a graph in a table");
    }
    last_first[update.span.begin] = &update;
  }
  if (updates.empty()) return 0;
  const SourceFile& file = *updates[0].span.file;
  std::string text = file.text;
  for (const auto& [begin, update] : last_first) text.replace(begin, update->span.end - begin, update->text);
  write_file(file.path, text);
  return last_first.size();
}

void run_suite(const Suite& suite, const SuiteOptions& options, FileRun& run) {
  for (const Rule& rule : suite.rules().rulebook().rules) {
    if (suite.owns(rule)) {
      run.owned[suite.key(rule)] = public_message(Diagnostic::at(rule.span, Severity::kWarning, rule.name));
    }
  }
  std::vector<TestCase::Update> updates;
  for (const syntax::Declaration* declaration : suite.tests()) {
    TestCase test(suite.rules(), *declaration);
    if (test.name().text.find(options.filter) == std::string::npos) continue;
    Stopwatch stopwatch;
    test.run();
    test.judge(options.update);
    run.results.tests.push_back(
        {test.name().text, declaration->span.place(), test.failures(), stopwatch.lap()});
    for (const Rule* rule : test.fired()) run.fired.insert(suite.key(*rule));
    if (test.failures().empty() && test.lacked_values()) ++run.uncompared;
    std::ranges::copy(test.updates(), std::back_inserter(updates));
  }
  run.updated = write_updates(updates, suite);
}

std::vector<FileRun> run_files(const std::filesystem::path& home, std::span<const std::string> paths,
                               const SuiteOptions& options) {
  const std::vector<std::filesystem::path> files = files_under(paths, {".rules"});
  std::vector<FileRun> runs(files.size());
  ProgressCount progress("testing", options, files.size());
  parallel_for(files.size(), [&](size_t index) {
    FileRun& run = runs[index];
    run.results.path = files[index].string();
    try {
      run_suite(Suite(home, files[index], options.rules), options, run);
    } catch (const Error& error) {
      run.results.tests.push_back({"the file loads", run.results.path, message_of(error) + "\n"});
    }
    progress.advance();
  });
  return runs;
}

}  // namespace

std::vector<TestBlock> v1::list_tests(const std::filesystem::path& path) {
  std::vector<TestBlock> blocks;
  serve(0, [&] {
    const SourceFile file{path.string(), read_file(path)};
    std::vector<syntax::Declaration> declarations = syntax::parse(file);
    syntax::expand_tables(declarations);
    for (const syntax::Declaration* test : tests_in(declarations)) {
      const Diagnostic::Place place = Diagnostic::at(test->span, Severity::kNote, {}).place;
      blocks.push_back({std::get<syntax::Test>(test->form).name.text, place.line});
    }
  });
  return blocks;
}

TestReport v1::run_tests(const std::filesystem::path& home, const std::vector<std::string>& paths,
                         const SuiteOptions& options) {
  std::vector<FileRun> runs;
  serve(options.threads, [&] { runs = run_files(home, paths, options); });
  std::set<RuleKey> fired;
  for (FileRun& run : runs) fired.merge(run.fired);
  TestReport report;
  for (FileRun& run : runs) {
    report.files.push_back(std::move(run.results));
    report.uncompared += run.uncompared;
    report.updated += run.updated;
    for (auto& [key, rule] : run.owned) {
      if (!fired.contains(key)) report.unfired.push_back(std::move(rule));
    }
  }
  return report;
}

}  // namespace rewrite

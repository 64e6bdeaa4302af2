// One `.rules` file under test: loaded with all that it needs, apart from the other files.
#pragma once

#include <mutex>
#include <rewrite/rewrite.hpp>
#include <set>

#include "dsl/rules.hpp"
#include "engine/support/activity.hpp"

namespace rewrite {

// Names a rule in whichever rulebook it is loaded.
struct RuleKey {
  auto operator<=>(const RuleKey&) const = default;

  std::filesystem::path file;  // Canonical.
  uint32_t offset;
  std::string name;
};

// Counts for a watcher and for `SuiteOptions::progress`. Threads may share it.
class ProgressCount {
 public:
  ProgressCount(std::string_view name, const SuiteOptions& options, size_t total)
      : activity_(name, total), options_(options), total_(total) {}

  void advance() {
    activity_.advance();
    const std::lock_guard lock(mutex_);
    if (options_.progress) options_.progress(++done_, total_);
  }

 private:
  Activity activity_;
  const SuiteOptions& options_;
  std::mutex mutex_;
  size_t total_;
  size_t done_ = 0;
};

// Of declarations whose tables are expanded.
std::vector<const syntax::Declaration*> tests_in(std::span<const syntax::Declaration> declarations);
std::set<std::string> tested_targets(std::span<const syntax::Declaration> declarations);

class Suite {
 public:
  // Also loads `uses`, the standard rules of the tests' targets, and NAME.rules for NAME.test.rules.
  Suite(const std::filesystem::path& home, const std::filesystem::path& path,
        std::span<const std::string> uses);

  const dsl::Rules& rules() const { return rules_; }
  const std::vector<const syntax::Declaration*>& tests() const { return tests_; }  // The file's own.
  RuleKey key(const Rule& rule) const { return {canonical_.at(rule.span.file), rule.span.begin, rule.name}; }
  bool owns(const Rule& rule) const { return canonical_.at(rule.span.file) == path_; }

 private:
  std::filesystem::path path_;
  dsl::Rules rules_;
  absl::flat_hash_map<const SourceFile*, std::filesystem::path> canonical_;
  std::vector<const syntax::Declaration*> tests_;
};

}  // namespace rewrite

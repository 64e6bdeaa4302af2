#include "tools/api/warnings.hpp"

#include "tools/api/boundary.hpp"
#include "tools/api/summary.hpp"

namespace rewrite {

std::vector<Message> warnings_of(const Job& job, const Outcome& outcome) {
  std::vector<Message> warnings;
  for (const auto& [rule, tally] : tallies(job.rules().rulebook(), outcome.report)) {
    if (rule->span.file->standard || tally.chosen > 0 || (rule->is_guard() && tally.matched > 0)) continue;
    if (std::ranges::count(job.settings().skipped, rule->name) > 0) continue;
    const std::string text =
        fmt::format("the rule {} {}; `rewrite-run why {}` says why", rule->name,
                    tally.matched == 0 ? "never matched" : "matched, but was never chosen", rule->name);
    warnings.push_back(public_message(Diagnostic::at(rule->span, Severity::kWarning, text)));
    warnings.back().formatted = fmt::format("{}: warning: {}", rule->span.place(), text);
  }
  return warnings;
}

}  // namespace rewrite

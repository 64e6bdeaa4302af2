// What a run tells its user: a few lines for a person, and a report for a program.
#pragma once

#include "tools/api/job.hpp"

namespace rewrite {

// Each line ends in a line break.
std::string op_summary(const Job& job,
                       const Outcome& outcome);  // The nodes, and each op whose count changed.
std::string size_summary(const Job& job, size_t written);
std::string advice(const Job& job, const Outcome& outcome);  // On what kept the run from doing more.
std::string run_summary(const Job& job, const Outcome& outcome);

std::string json_report(const Job& job, const Outcome& outcome);

struct Change {
  size_t before = 0;
  size_t after = 0;
};

std::map<std::string, Change> op_changes(const Job& job, const Outcome& outcome);
Change total_of(const std::map<std::string, Change>& changes);

struct NamedTally {
  const Rule* rule;
  RuleReport tally;
};

// One for each name. The two directions of a rule are added up, and a user's rule hides a standard one.
std::vector<NamedTally> tallies(const Rulebook& rulebook, const Report& report);

}  // namespace rewrite

// What a run that succeeded has to warn of: users' rules that did nothing.
#pragma once

#include <rewrite/rewrite.hpp>

#include "tools/api/job.hpp"

namespace rewrite {

// Each is formatted as one line.
std::vector<Message> warnings_of(const Job& job, const Outcome& outcome);

}  // namespace rewrite

// `--verify`: runs a graph and its rewritten form on the same seeded inputs, and compares them.
#pragma once

#include "engine/ir/graph.hpp"
#include "engine/rewrite/context.hpp"
#include "engine/settings.hpp"

namespace rewrite::cli {

// Throws an Error if they differ. Says on standard error what was compared and what could not be evaluated.
void verify(const Context& context, const Graph& before, const Graph& after, Fidelity fidelity);

}  // namespace rewrite::cli

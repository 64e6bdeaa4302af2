// Accounts of a finished e-graph: the rules that led to a value of the output, and the whole as JSON.
#pragma once

#include "engine/extract/choice.hpp"

namespace rewrite {

class Saturator;

// The chain of rules behind each named value, or behind every new op of the output if none is named.
std::string explain(const Workspace& workspace, const Saturator& saturator, const Choice& choice,
                    std::span<const std::string> values);

// In the format of egraph-serialize. A node that the target rejects has a prohibitive cost.
std::string serialize_egraph(const Workspace& workspace, const Folding& folding, const Target& target);

}  // namespace rewrite

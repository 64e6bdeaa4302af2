// Extraction from an e-graph in the JSON format of egraph-serialize, which egg and egglog write.
#pragma once

#include <string>
#include <string_view>

namespace rewrite::extract {

// Returns {"cost": C, "choices": {class id: node id}}, with a choice for each class that the roots need.
// Throws an Error if the text is no such e-graph, or a root has no acyclic form.
std::string solve_serialized(std::string_view json);

}  // namespace rewrite::extract

// Names and small pieces of text that several of the author's tools need.
#pragma once

#include "dsl/checker/names.hpp"

namespace rewrite {

std::string_view name_of(Fidelity fidelity);
std::string counted(size_t count, std::string_view noun);  // "1 rule", "2 rules"
std::string indented(std::string_view text, size_t spaces);

// One index, or two for a rule that is stated both ways. A user's rule hides a standard one, but not from
// standard files. Throws an error with a suggestion if there is none.
std::vector<size_t> rules_named(const Library& library, const syntax::Name& name);

}  // namespace rewrite

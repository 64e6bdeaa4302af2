// Joins the declarations of each target, and of the targets that it extends, into one.
#pragma once

#include "dsl/checker/names.hpp"

namespace rewrite::dsl {

// `declarations` are all that hold a syntax::Target, in order.
Target compile_target(const Names& names, const syntax::Name& name,
                      std::span<const syntax::Declaration* const> declarations);

// Checks a `set`, wherever it stands.
std::pair<std::string, Value> option_value(const Names& names, const syntax::Name& option,
                                           const syntax::Expr& value);

}  // namespace rewrite::dsl

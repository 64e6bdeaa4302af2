// A file as a list of tokens. Keywords are contextual, so only a parse can tell what each token is.
#pragma once

#include <vector>

#include "engine/support/error.hpp"

namespace rewrite::syntax {

struct Token {
  Span span;
  bool is_operand = false;   // A name, number or string, as against a keyword or a sign.
  bool starts_item = false;  // It begins a declaration or statement, or ends a run of them.
};

// Between the tokens lie only white space and comments. Throws as `parse` does.
std::vector<Token> tokenize(const SourceFile& file);

}  // namespace rewrite::syntax

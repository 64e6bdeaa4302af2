// The one layout of `.rules` and `.ir` files. The author chooses where lines break; spaces, indentation and
// blank lines follow from that. Tokens and comments never change.
#pragma once

#include <string>

#include "engine/support/error.hpp"

namespace rewrite {

// Throws a SourceError if the file does not parse.
std::string format_source(const SourceFile& file);

}  // namespace rewrite

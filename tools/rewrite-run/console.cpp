#include "tools/rewrite-run/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "engine/support/printable.hpp"

namespace rewrite::cli {

void answer(std::string_view text) {
  fmt::print("{}", printable(text));
}

// Not through fmt, which throws if it cannot write.
void say(std::string_view text) {
  std::fputs(printable(text).c_str(), stderr);
}

void say(Colour colour, std::string_view text) {
  if (!isatty(STDERR_FILENO) || std::getenv("NO_COLOR")) return say(text);
  fmt::print(stderr, "\x1b[1;{}m{}\x1b[0m", static_cast<int>(colour), printable(text));
}

}  // namespace rewrite::cli

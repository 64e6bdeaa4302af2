// Places in text files, and the error that a user's input can cause. Any other exception is our fault.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace rewrite {

struct SourceFile {
  std::string path;
  std::string text;
  bool standard = false;  // One of the rule files that ship with the product.
};

// Bytes [begin, end) of a file, which must outlive the span.
struct Span {
  const SourceFile* file = nullptr;
  uint32_t begin = 0;
  uint32_t end = 0;

  std::string_view text() const;
  std::string place() const;  // FILE:LINE:COLUMN
};

// "FILE:LINE:COLUMN: SEVERITY: MESSAGE", then the line, and a caret with the hint beside it.
std::string describe(Span span, std::string_view severity, std::string_view message,
                     std::string_view hint = {});

class Error : public std::runtime_error {
 public:
  template <typename... Arguments>
  explicit Error(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

// An error whose text is already in the form of `describe`, once or several times.
class SourceError : public Error {
 public:
  explicit SourceError(std::string_view described) : Error("{}", described) {}
  SourceError(Span span, std::string_view message, std::string_view hint = {})
      : SourceError(describe(span, "error", message, hint)) {}
};

}  // namespace rewrite

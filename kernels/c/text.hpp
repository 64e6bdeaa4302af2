// Pieces of C source.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/ir/element.hpp"

namespace rewrite::c {

// "uint8_t", "float". Half floats are stored as "uint16_t", and types that are not computed as bytes.
std::string_view stored_type(Element element);

// Exact, and of type f32 or f64.
std::string float_literal(double value, Element element = Element::kF32);
// An `int` if 32 bits hold it, else an int64_t.
std::string integer_literal(int64_t value);
// Any bytes as printable ASCII in quotes. It is safe inside a comment too.
std::string string_literal(std::string_view bytes);

bool is_identifier(std::string_view text);

// A hash that is written into files and read by later releases, as std::hash must not be.
uint64_t fingerprint(std::string_view bytes);

// Lines of C, indented by how deep in braces they are.
class Lines {
 public:
  explicit Lines(size_t depth = 0) : depth_(depth) {}

  template <typename... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    append(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  void append(std::string_view lines);
  void open(std::string_view heading);
  void reopen(std::string_view heading);  // As for `else`.
  void close();

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  size_t depth_;
};

}  // namespace rewrite::c

#include "kernels/c/text.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/support/hash.hpp"

namespace rewrite::c {

std::string_view stored_type(Element element) {
  switch (element) {
    case Element::kF32:
      return "float";
    case Element::kF64:
      return "double";
    case Element::kI8:
      return "int8_t";
    case Element::kI16:
      return "int16_t";
    case Element::kI32:
      return "int32_t";
    case Element::kI64:
      return "int64_t";
    case Element::kF16:
    case Element::kBF16:
    case Element::kU16:
      return "uint16_t";
    case Element::kU32:
      return "uint32_t";
    case Element::kU64:
      return "uint64_t";
    default:
      return "uint8_t";
  }
}

std::string float_literal(double value, Element element) {
  const bool is_double = element == Element::kF64;
  if (!is_double) value = round_to(value, Element::kF32);
  if (!std::isfinite(value)) {
    return fmt::format("{}{}{}", value < 0 ? "-" : "", is_double ? "(double)" : "",
                       std::isnan(value) ? "NAN" : "INFINITY");
  }
  const std::string digits =
      is_double ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  return fmt::format("{}{}{}", digits, digits.find_first_of(".e") == std::string::npos ? ".0" : "",
                     is_double ? "" : "f");
}

std::string integer_literal(int64_t value) {
  if (value == INT64_MIN) return "INT64_MIN";
  if (value == INT32_MIN) return "INT32_MIN";
  if (value > INT32_MIN && value <= INT32_MAX) return fmt::format("{}", value);
  return fmt::format("{}INT64_C({})", value < 0 ? "-" : "", std::abs(value));
}

std::string string_literal(std::string_view bytes) {
  std::string text = "\"";
  for (const char byte : bytes) {
    const auto code = static_cast<unsigned char>(byte);
    // A `*` could open or close a comment, and a `?` start a trigraph.
    if (code >= ' ' && code <= '~' && byte != '"' && byte != '\\' && byte != '*' && byte != '?') {
      text += byte;
    } else {
      text += '\\';
      for (const int shift : {6, 3, 0}) text += static_cast<char>('0' + (code >> shift & 7));
    }
  }
  return text += '"';
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text.front()) &&
         std::ranges::all_of(text, [](char letter) { return letter == '_' || absl::ascii_isalnum(letter); });
}

uint64_t fingerprint(std::string_view bytes) {
  uint64_t hash = mix(0, bytes.size());
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof hash) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + offset, std::min(sizeof word, bytes.size() - offset));
    hash = mix(hash, word);
  }
  return hash;
}

void Lines::append(std::string_view lines) {
  do {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    if (!line.empty()) text_.append(2 * depth_, ' ').append(line);
    text_ += '\n';
    lines.remove_prefix(std::min(lines.size(), line.size() + 1));
  } while (!lines.empty());
}

void Lines::open(std::string_view heading) {
  add("{} {{", heading);
  ++depth_;
}

void Lines::reopen(std::string_view heading) {
  --depth_;
  open(fmt::format("}} {}", heading));
}

void Lines::close() {
  --depth_;
  append("}");
}

}  // namespace rewrite::c

#include "engine/support/error.hpp"

#include <algorithm>

namespace rewrite {
namespace {

// Of a longer line, only this much on each side of the caret is shown.
constexpr size_t kContextBytes = 110;

bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0) != 0x80;
}

size_t width(std::string_view text) {
  return std::ranges::count_if(text, starts_character);
}

std::string_view line_before(Span span) {
  std::string_view text = std::string_view(span.file->text).substr(0, span.begin);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

std::string_view Span::text() const {
  return file ? std::string_view(file->text).substr(begin, end - begin) : std::string_view();
}

std::string Span::place() const {
  if (!file) return "<built in>";
  const auto line = std::count(file->text.begin(), file->text.begin() + begin, '\n') + 1;
  return fmt::format("{}:{}:{}", file->path, line, width(line_before(*this)) + 1);
}

std::string describe(Span span, std::string_view severity, std::string_view message, std::string_view hint) {
  std::string heading = fmt::format("{}: {}: {}", span.place(), severity, message);
  if (!span.file) return heading;

  std::string_view before = line_before(span);
  before.remove_prefix(before.size() - std::min(before.size(), kContextBytes));
  std::string_view after = std::string_view(span.file->text).substr(span.begin, kContextBytes);
  after = after.substr(0, after.find_first_of("\r\n"));

  std::string line = fmt::format("{}{}", before, after);
  std::ranges::replace_if(
      line, [](unsigned char byte) { return byte < ' '; }, ' ');
  const size_t marked = std::max<size_t>(1, width(after.substr(0, span.end - span.begin)));
  return fmt::format("{}\n  {}\n  {:{}}{:~<{}}{}{}", heading, line, "", width(before), "^", marked,
                     hint.empty() ? "" : " ", hint);
}

}  // namespace rewrite

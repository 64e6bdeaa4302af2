#include "tools/authoring/wording.hpp"

namespace rewrite {

std::string_view name_of(Fidelity fidelity) {
  return kFidelityNames[static_cast<size_t>(fidelity)];
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string indented(std::string_view text, size_t spaces) {
  std::string result;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    result.append(line.empty() ? 0 : spaces, ' ').append(line).push_back('\n');
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  return result;
}

std::vector<size_t> rules_named(const Library& library, const syntax::Name& name) {
  const bool is_qualified = name.text.starts_with("std.");
  const std::string_view wanted = std::string_view(name.text).substr(is_qualified ? 4 : 0);
  for (const bool standard : {false, true}) {
    if (!standard && (is_qualified || (name.span.file && name.span.file->standard))) continue;
    std::vector<size_t> found;
    for (size_t index = 0; index < library.rules.size(); ++index) {
      const Rule& rule = library.rules[index];
      if (rule.name == wanted && rule.span.file->standard == standard) found.push_back(index);
    }
    if (!found.empty()) return found;
  }
  std::vector<std::string_view> known;
  for (const Rule& rule : library.rules) known.push_back(rule.name);
  // A name from the command line is shown as a file of its own.
  const SourceFile argument{"<command line>", name.text};
  const Span span = name.span.file ? name.span : Span{&argument, 0, static_cast<uint32_t>(name.text.size())};
  throw dsl::unknown_name("rule", name.text, span, known);
}

}  // namespace rewrite

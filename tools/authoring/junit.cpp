#include "tools/authoring/junit.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rewrite {
namespace {

// XML has no way to write most control characters.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char byte : text) {
    if (byte == '<' || byte == '>' || byte == '&' || byte == '"') {
      result += fmt::format("&#{};", static_cast<int>(byte));
    } else {
      result += static_cast<unsigned char>(byte) < ' ' && byte != '\n' ? ' ' : byte;
    }
  }
  return result;
}

}  // namespace

std::string junit_xml(std::span<const FileResults> files) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";
  for (const FileResults& file : files) {
    if (file.tests.empty()) continue;
    const auto failed =
        std::ranges::count_if(file.tests, [](const TestResult& test) { return !test.failures.empty(); });
    xml += fmt::format("  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\">\n", escaped(file.path),
                       file.tests.size(), failed);
    for (const TestResult& test : file.tests) {
      xml += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}")", escaped(file.path),
                         escaped(test.name), test.seconds);
      xml += test.failures.empty()
                 ? "/>\n"
                 : fmt::format(">\n      <failure message=\"{}\">{}</failure>\n    </testcase>\n",
                               escaped(test.place), escaped(test.failures));
    }
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace rewrite

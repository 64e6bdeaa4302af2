// A `.ir` file through the parser and the printer, whose text must read back.
#include "dsl/graph_reader.hpp"
#include "dsl/printer.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace rewrite::fuzzing {
namespace {

std::string reprint(const std::string& text) {
  static const Standard standard;
  const dsl::GraphFile file({"fuzz.ir", text});
  const Context context(standard.rules.library(), standard.evaluator, file.options(standard.rules.names()));
  return print_ir(context, file.graph(standard.rules.names(), context));
}

}  // namespace

void fuzz(const std::string& text) {
  const std::string printed = reprint(text);
  must_succeed([&] { reprint(printed); });
}

}  // namespace rewrite::fuzzing

// `rewrite-run extract`: the extractor alone, on an e-graph from another tool.
#include "engine/extract/serialized.hpp"
#include "engine/support/error.hpp"
#include "engine/support/files.hpp"
#include "tools/rewrite-run/commands.hpp"

namespace rewrite::cli {

void declare_extract(Command program) {
  Command command =
      program.subcommand("extract", "Print the cheapest choice of nodes in an egraph-serialize file");
  const auto path = std::make_shared<std::string>();
  command.option("EGRAPH", "", *path, "A .json file");
  command.run([path] {
    if (path->empty()) wrong_usage("an EGRAPH is needed");
    const std::string text = read_file(*path);
    try {
      fmt::print("{}\n", extract::solve_serialized(text));
    } catch (const Error& error) {
      throw Error("{}: {}", *path, error.what());
    }
    return 0;
  });
}

}  // namespace rewrite::cli

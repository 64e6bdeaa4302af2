// `rewrite-run fmt`: lays out `.rules` and `.ir` files in place.
#include "dsl/formatter.hpp"
#include "engine/support/files.hpp"
#include "tools/authoring/diff.hpp"
#include "tools/authoring/suite.hpp"
#include "tools/rewrite-run/commands.hpp"

namespace rewrite::cli {
namespace {

struct Flags {
  std::vector<std::string> paths;
  bool check = false;
};

int run(const Flags& flags) {
  int status = 0;
  for (const std::filesystem::path& path : files_under(flags.paths, {".rules", ".ir"})) {
    try {
      const SourceFile file{path.string(), read_file(path)};
      const std::string text = format_source(file);
      if (text == file.text) continue;
      if (flags.check) throw Error("{}: not formatted\n{}", file.path, line_diff(file.text, text));
      write_file(path, text);
    } catch (const Error& error) {
      fmt::print(stderr, "{}\n", error.what());
      status = 1;
    }
  }
  return status;
}

}  // namespace

void declare_fmt(Command program) {
  Command command = program.subcommand("fmt", "Lay out .rules and .ir files in place");
  const auto flags = std::make_shared<Flags>();
  command.option("PATH", "", flags->paths, "Files or folders (default: this folder)");
  command.flag("--check", flags->check, "Change nothing, and fail with a diff if a file would change");
  command.run([flags] { return run(*flags); });
}

}  // namespace rewrite::cli

#include "tools/rewrite-run/flags.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "engine/support/parallel.hpp"
#include "engine/support/printable.hpp"
#include "tools/rewrite-run/progress_line.hpp"

namespace rewrite::cli {
namespace {

const CLI::Validator& counts() {
  static const CLI::Validator kCounts = CLI::Range(int64_t{0}, INT64_MAX).description("");
  return kCounts;
}

}  // namespace

Command Command::subcommand(const std::string& name, const std::string& help) {
  return Command(*app_->add_subcommand(name, help));
}

void Command::flag(const std::string& name, bool& variable, const std::string& help) {
  app_->add_flag(name, variable, help);
}

void Command::option(const std::string& name, const std::string& placeholder, std::string& variable,
                     const std::string& help) {
  const std::string fallback = variable.empty() ? "" : fmt::format(" (default: {})", variable);
  app_->add_option(name, variable, help + fallback)->type_name(placeholder);
}

void Command::option(const std::string& name, const std::string& placeholder, size_t& variable,
                     const std::string& help) {
  app_->add_option(name, variable, help)->type_name(placeholder)->check(counts());
}

void Command::option(const std::string& name, const std::string& placeholder, std::optional<size_t>& variable,
                     const std::string& help) {
  app_->add_option_function<size_t>(
          name, [&variable](size_t value) { variable = value; }, help)
      ->type_name(placeholder)
      ->check(counts());
}

void Command::option(const std::string& name, const std::string& placeholder,
                     std::vector<std::string>& variable, const std::string& help) {
  app_->add_option(name, variable, help)->type_name(placeholder)->allow_extra_args(!name.starts_with('-'));
}

void Command::option(const std::string& name, const std::string& placeholder, std::optional<double>& variable,
                     const std::string& help) {
  app_->add_option_function<double>(
          name, [&variable](double value) { variable = value; }, help)
      ->type_name(placeholder)
      ->check(CLI::Range(0.0, 1.0).description(""));
}

void Command::choice(const std::string& name, std::span<const std::string_view> words, std::string& variable,
                     const std::string& help) {
  app_->add_option(name, variable, help)
      ->type_name("")
      ->check(CLI::IsMember(std::vector<std::string>(words.begin(), words.end())));
}

void Command::run(std::function<int()> action) {
  app_->final_callback([app = app_, action = std::move(action)] {
    if (!app->get_subcommands().empty()) return;
    // What comes before a command's name would go to the program's own flags, which nothing reads then.
    if (app->get_parent() && !app->get_parent()->parse_order().empty()) {
      wrong_usage(fmt::format("the command '{}' must come first", app->get_name()));
    }
    throw CLI::RuntimeError(action());
  });
}

void Command::run_on_threads(std::function<int()> action) {
  const auto threads = std::make_shared<size_t>(0);
  option("-j,--threads", "N", *threads, "Threads (default: one for each core). The output is the same");
  run([threads, action = std::move(action)] {
    int status = 0;
    with_process_threads(*threads, [&] { with_progress_line([&] { status = action(); }); });
    return status;
  });
}

void wrong_usage(const std::string& message) {
  throw CLI::ValidationError(printable(message));
}

int dispatch(int argc, char** argv, const std::function<void(Command)>& declare) {
  CLI::App app("Rewrites a neural network with the rules in .rules files.", "rewrite-run");
  app.set_version_flag("--version", "rewrite-run " REWRITE_VERSION);
  app.require_subcommand(0, 1);
  declare(Command(app));
  try {
    app.parse(argc, argv);
  } catch (const CLI::RuntimeError& finished) {
    return finished.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return 0;
}

}  // namespace rewrite::cli

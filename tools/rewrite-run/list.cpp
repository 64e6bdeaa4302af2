// `rewrite-run list`: what the loaded rules declare, with doc comments and places.
#include <fmt/format.h>

#include <set>

#include "dsl/graph_reader.hpp"
#include "tools/authoring/wording.hpp"
#include "tools/rewrite-run/commands.hpp"
#include "tools/rewrite-run/job.hpp"

namespace rewrite::cli {
namespace {

constexpr std::array<std::string_view, 6> kKinds{"ops", "rules", "targets", "options", "functions", "traits"};

struct Flags {
  std::string kind;
  std::string filter;
  JobFlags job;
};

// On one line, without comments.
std::string flattened(std::string_view text) {
  std::string line;
  while (!text.empty()) {
    std::string_view part = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    part.remove_prefix(std::min(part.size(), part.find_first_not_of(" \t")));
    part = part.substr(0, part.find_last_not_of(" \t\r") + 1);
    if (!part.empty() && !part.starts_with('#')) line.append(line.empty() ? "" : " ").append(part);
  }
  return line;
}

class Lister {
 public:
  Lister(const Flags& flags, const dsl::Names& names, const Context& context)
      : flags_(flags), names_(names), context_(context) {}

  void list(std::span<const syntax::Declaration> declarations, std::string_view phase = "simplify") {
    for (const syntax::Declaration& declaration : declarations) {
      declaration_ = &declaration;
      phase_ = phase;
      std::visit([this](const auto& form) { show(form); }, declaration.form);
    }
  }

  size_t shown() const { return shown_; }

 private:
  // The name is given apart, as in a table the source has `$f` in its place.
  void entry(std::string_view kind, const syntax::Name& name, std::string_view rest) {
    if (kind != flags_.kind || name.text.find(flags_.filter) == std::string::npos) return;
    ++shown_;
    fmt::print("{}{}\n{}    {}\n", name.text, rest, indented(declaration_->doc, 4), name.span.place());
  }

  std::string after(const syntax::Name& name, uint32_t end) const {
    const std::string_view text = Span{name.span.file, name.span.end, end}.text();
    return (text.starts_with(' ') ? " " : "") + flattened(text);
  }

  // The signature, without the clauses.
  void show(const syntax::Op& op) {
    uint32_t end = op.traits.empty() ? op.result.span.end : op.traits.back().span.end;
    if (op.clauses.empty() && op.work.absent()) end = declaration_->span.end;
    entry("ops", op.name, after(op.name, end));
  }

  void show(const syntax::Option& option) {
    if (flags_.kind != "options") return;
    const uint32_t index = names_.find(dsl::Names::Space::kOption, option.name.text, option.name.span)->index;
    std::string values = " = " + context_.option(index).text();
    if (!option.allowed.absent())
      values += " in " + dsl::evaluate_closed(names_, context_, option.allowed).text();
    entry("options", option.name, values);
  }
  void show(const syntax::Trait& trait) {
    entry("traits", trait.name, after(trait.name, declaration_->span.end));
  }
  void show(const syntax::Target& target) {
    entry("targets", target.name, target.base.text.empty() ? "" : " extends " + target.base.text);
  }

  void show(const syntax::Function& function) {
    std::vector<std::string_view> parameters;
    for (const syntax::Expr& parameter : function.parameters) parameters.push_back(parameter.span.text());
    entry("functions", function.name, fmt::format("({})", fmt::join(parameters, ", ")));
  }

  void show(const syntax::Rule& rule) {
    if (rule.name.text.empty()) return;
    const bool is_guard = rule.role == syntax::Rule::Role::kNofold;
    entry("rules", rule.name,
          fmt::format(" ({}){}", is_guard ? "nofold" : phase_, after(rule.name, declaration_->span.end)));
  }

  void show(const syntax::Phase& phase) { list(phase.body, phase.name.text); }
  void show(const auto&) {}

  const Flags& flags_;
  const dsl::Names& names_;
  const Context& context_;
  const syntax::Declaration* declaration_ = nullptr;
  std::string_view phase_;
  size_t shown_ = 0;
};

int run(const Flags& flags) {
  if (flags.kind.empty()) wrong_usage(fmt::format("say what to list: {}", fmt::join(kKinds, ", ")));
  std::vector<std::string> uses = uses_for(home_folder(), flags.job.settings.target, flags.job.rules);
  // Each standard target lies in the folder of its name.
  if (flags.kind == "targets") {
    std::set<std::string> folders;
    for (const auto& entry : std::filesystem::directory_iterator(home_folder() / "rules")) {
      if (std::filesystem::exists(entry.path() / "target.rules")) folders.insert(entry.path().filename());
    }
    uses.insert(uses.begin(), folders.begin(), folders.end());
  }
  const dsl::Rules rules(home_folder() / "rules", uses);
  const ReferenceEvaluator evaluator;
  const Context context(rules.library(), evaluator);
  Lister lister(flags, rules.names(), context);
  for (const std::vector<syntax::Declaration>& file : rules.files()) lister.list(file);
  if (lister.shown() == 0) throw Error("none of the {} has '{}' in its name", flags.kind, flags.filter);
  return 0;
}

}  // namespace

void declare_list(Command program) {
  Command command = program.subcommand("list", "Show declarations, with their doc comments and places");
  const auto flags = std::make_shared<Flags>();
  command.choice("KIND", kKinds, flags->kind, "What to list");
  command.option("TEXT", "", flags->filter, "Only those with this in their name");
  command.option("--target", "NAME", flags->job.settings.target,
                 "Load the standard rules of this target too");
  command.option("--rules", "FILE_OR_NAME", flags->job.rules, "Load these too");
  command.run([flags] { return run(*flags); });
}

}  // namespace rewrite::cli

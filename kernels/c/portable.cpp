#include "kernels/c/portable.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "kernels/c/strips.hpp"
#include "kernels/c/text.hpp"

namespace rewrite::c {
namespace {

using loops::Block;
using loops::Expression;
using loops::Id;
using loops::Ids;
using loops::Program;
using loops::Statement;

class Writer {
 public:
  Writer(Program program, std::span<const Array> operands)
      : program_(std::move(program)),
        operands_(operands),
        phrases_(program_.expressions.size()),
        uses_(count_uses(program_)) {
    for (Id id = 0; id < uses_.size(); ++id) {
      if (program_[id].is_constant()) phrases_[id] = constant_phrase(program_[id]);
    }
  }

  std::string write(const Array& result) && {
    const std::string offset = name_axes();
    const bool has_strips = choose_strip_axis(program_);
    std::vector<Block> blocks = schedule(program_);
    for (size_t depth = 0; depth < program_.axes.size(); ++depth) {
      write(blocks[depth], {});
      if (!has_strips || depth + 1 < program_.axes.size()) open_loop(program_.axes[depth]);
    }
    if (has_strips) open_strip(blocks.back());
    write(blocks.back(), {program_.valid, program_.value});
    if (program_.can_fail()) {
      lines_.add("if (!{}) return 1;", phrases_[program_.valid].within(Binding::kPrefix));
    }
    lines_.append(assignment(result, offset, phrases_[program_.value]));
    for (size_t depth = 0; depth < program_.axes.size() + (has_strips ? 1 : 0); ++depth) lines_.close();
    if (program_.can_fail()) lines_.add("return 0;");
    return lines_.text();
  }

 private:
  // Gives the offset of the element that the axes are at.
  std::string name_axes() {
    std::vector<std::string> terms(program_.axes.size());
    int64_t count = 1;
    for (const Id axis : program_.axes) count *= program_[axis].extent();
    int64_t stride = count;
    for (size_t place = 0; place < terms.size(); ++place) {
      const std::string& name = phrases_[program_.axes[place]].text = fmt::format("i{}", place);
      stride /= program_[program_.axes[place]].extent();
      terms[place] =
          stride == 1 ? name : fmt::format("{}{} * {}", count > INT32_MAX ? "(int64_t)" : "", name, stride);
    }
    return terms.empty() ? "0" : fmt::format("{}", fmt::join(terms, " + "));
  }

  std::string_view counter_type(Id variable) const {
    return program_[variable].extent() < INT32_MAX - kStripLanes ? "int32_t" : "int64_t";
  }

  void open_loop(Id variable) {
    std::string& name = phrases_[variable].text;
    if (name.empty()) name = fmt::format("k{}", reduction_variables_++);
    lines_.open(fmt::format("for ({0} {1} = 0; {1} < {2}; ++{1})", counter_type(variable), name,
                            program_[variable].extent()));
  }

  // Writes the reductions that run side by side, takes them out of the block, and opens a loop for the rest.
  void open_strip(Block& innermost) {
    const Id axis = program_.axes.back();
    const int64_t extent = program_[axis].extent();
    lines_.open(fmt::format("for ({} strip = 0; strip < {}; strip += {})", counter_type(axis), extent,
                            strip_lanes()));
    if (extent % strip_lanes() != 0) lines_.add("if (strip > {0}) strip = {0};", extent - strip_lanes());
    Block rest;
    for (Statement& statement : innermost) {
      if (runs_in_strips(program_, statement)) {
        write_reduction(statement, true);
      } else {
        rest.push_back(std::move(statement));
      }
    }
    innermost = std::move(rest);
    open_lanes();
  }

  int64_t strip_lanes() const { return std::min(kStripLanes, program_[program_.axes.back()].extent()); }

  void open_lanes() {
    const Id axis = program_.axes.back();
    lines_.open(fmt::format("for (int32_t lane = 0; lane < {}; ++lane)", strip_lanes()));
    lines_.add("const {} {} = strip + lane;", counter_type(axis), phrases_[axis].text);
  }

  // A value that is read once, by a later statement of its own block or as one of `results`, needs no name.
  void write(const Block& block, const Ids& results) {
    std::vector<Id> read_here(results.begin(), results.end());
    for (const Statement& statement : block) {
      const Ids& arguments = program_[statement.id].arguments;
      if (program_[statement.id].is_reduction()) continue;
      read_here.insert(read_here.end(), arguments.begin(),
                       statement.blocks.empty() ? arguments.end() : arguments.begin() + 1);
    }
    std::ranges::sort(read_here);

    for (const Statement& statement : block) {
      const Id id = statement.id;
      if (program_[id].is_constant()) continue;
      if (program_[id].is_reduction()) {
        write_reduction(statement, false);
      } else if (!statement.blocks.empty()) {
        write_branches(statement);
      } else {
        write_value(id, uses_[id] == 1 && std::ranges::binary_search(read_here, id));
      }
    }
  }

  void write_value(Id id, bool may_inline) {
    constexpr size_t kLongestPhrase = 48;
    std::vector<Phrase> arguments;
    for (const Id argument : program_[id].arguments) arguments.push_back(phrases_[argument]);
    Phrase phrase = phrase_of(program_, id, arguments, operands_);
    if (may_inline && phrase.text.size() <= kLongestPhrase) {
      define(id, std::move(phrase));
    } else {
      lines_.add("const {} {} = {};", type_of(program_[id]), name(id, "t"), phrase.text);
    }
  }

  std::string name(Id id, std::string_view stem) {
    define(id, {fmt::format("{}{}", stem, temporaries_++)});
    return phrases_[id].text;
  }

  // A branch may compute again what an outer block has, and then its name must not outlive it.
  void define(Id id, Phrase phrase) {
    hidden_.emplace_back(id, std::exchange(phrases_[id], std::move(phrase)));
  }
  void forget_since(size_t mark) {
    for (; hidden_.size() > mark; hidden_.pop_back()) phrases_[hidden_.back().first] = hidden_.back().second;
  }

  void write_branches(const Statement& statement) {
    const Expression& select = program_[statement.id];
    const std::string result = name(statement.id, "t");
    lines_.add("{} {};", type_of(select), result);
    lines_.open(fmt::format("if ({})", phrases_[select.arguments[0]].text));
    for (size_t branch = 0; branch < 2; ++branch) {
      if (branch == 1) lines_.reopen("else");
      const size_t mark = hidden_.size();
      write(statement.blocks[branch], {select.arguments[branch + 1]});
      lines_.add("{} = {};", result, phrases_[select.arguments[branch + 1]].text);
      forget_since(mark);
    }
    lines_.close();
  }

  void write_reduction(const Statement& statement, bool in_strip) {
    const Expression& reduction = program_[statement.id];
    const std::string start = constant_phrase(identity_of(reduction)).text;
    const std::string total = name(statement.id, "total");
    if (in_strip) {
      lines_.add("{} {}[{}] = {{{}}};", type_of(reduction), total, strip_lanes(),
                 fmt::join(std::vector(strip_lanes(), start), ", "));
      phrases_[statement.id].text += "[lane]";
    } else {
      lines_.add("{} {} = {};", type_of(reduction), total, start);
    }
    for (const Id variable : reduction.variables) open_loop(variable);
    const size_t mark = hidden_.size();
    write_step(statement.id, statement.blocks[0], reduction.arguments[0], in_strip);
    forget_since(mark);
    for (size_t depth = 0; depth < reduction.variables.size(); ++depth) lines_.close();
  }

  // Whether the block ends in `if c then v else identity`, of which only the first branch need be folded in.
  bool ends_in_guard(Id reduction, const Block& block, Id value) const {
    if (block.empty() || block.back().id != value || block.back().blocks.size() != 2) return false;
    const Expression& otherwise = program_[program_[value].arguments[2]];
    const Expression identity = identity_of(program_[reduction]);
    return otherwise.is_constant() && (is_float(identity.type) ? otherwise.real == identity.real
                                                               : otherwise.integer == identity.integer);
  }

  // One step of a reduction. `outside_lanes` says that it serves a strip, and the loop over lanes is still to
  // open.
  void write_step(Id reduction, const Block& block, Id value, bool outside_lanes) {
    const bool is_guarded = ends_in_guard(reduction, block, value);
    const Id result = is_guarded ? program_[value].arguments[0] : value;
    Block rest(block.begin(), block.end() - (is_guarded ? 1 : 0));
    const auto is_shared = [&](Id id) { return !program_[id].depends_on(program_.axes.back()); };
    const auto statement_is_shared = [&](const Statement& statement) { return is_shared(statement.id); };
    const bool opens_lanes =
        outside_lanes && !(is_guarded && is_shared(result) && std::ranges::all_of(rest, statement_is_shared));
    if (opens_lanes) {
      const auto own = std::stable_partition(rest.begin(), rest.end(), statement_is_shared);
      write(Block(rest.begin(), own), {});
      rest.erase(rest.begin(), own);
      lines_.add("#pragma GCC unroll {}", kStripLanes);
      open_lanes();
    }
    write(rest, {result});
    if (is_guarded) {
      lines_.open(fmt::format("if ({})", phrases_[result].text));
      write_step(reduction, block.back().blocks[0], program_[value].arguments[1],
                 outside_lanes && !opens_lanes);
      lines_.close();
    } else {
      lines_.append(accumulation(program_[reduction], phrases_[reduction].text, phrases_[value]));
    }
    if (opens_lanes) lines_.close();
  }

  Program program_;
  std::span<const Array> operands_;
  std::vector<Phrase> phrases_;                // How the code so far refers to each expression.
  std::vector<std::pair<Id, Phrase>> hidden_;  // What each definition replaced.
  std::vector<int> uses_;
  Lines lines_{1};
  int temporaries_ = 0;
  int reduction_variables_ = 0;
};

}  // namespace

std::string portable_body(Program program, std::span<const Array> operands, const Array& result) {
  return Writer(std::move(program), operands).write(result);
}

}  // namespace rewrite::c

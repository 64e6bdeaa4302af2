#include "kernels/c/scalars.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace rewrite::c {

using loops::Block;
using loops::Expression;
using loops::Id;
using loops::Ids;
using loops::Statement;

ScalarWriter::Scope::~Scope() {
  for (; writer_.braces_ > braces_; --writer_.braces_) writer_.lines_.close();
  for (auto& hidden = writer_.hidden_; hidden.size() > definitions_; hidden.pop_back()) {
    writer_.phrases_[hidden.back().first] = std::move(hidden.back().second);
  }
}

ScalarWriter::ScalarWriter(const loops::Program& program, const loops::Setting& setting)
    : program_(program), setting_(setting), uses_(count_uses(program)), phrases_(uses_.size()) {
  for (const loops::Operand& operand : setting.operands) {
    operands_.push_back({fmt::format("x{}", operands_.size()), operand.element, operand.count});
  }
  for (Id id = 0; id < uses_.size(); ++id) {
    if (program[id].is_constant()) phrases_[id] = constant_phrase(program[id]);
  }
  require("rewrite_scalar.h");
}

void ScalarWriter::open(std::string_view heading) {
  lines_.open(heading);
  ++braces_;
}

void ScalarWriter::open_loop(Id variable, std::string_view step, std::optional<int64_t> end) {
  const auto* const axis = std::ranges::find(program_.axes, variable);
  const std::string counter =
      axis == program_.axes.end() ? new_name("k") : fmt::format("i{}", axis - program_.axes.begin());
  const int64_t extent = program_[variable].extent();
  define(variable, {counter});
  open(fmt::format("for ({0} {1} = 0; {1} < {2}; {3})", extent < INT32_MAX ? "int32_t" : "int64_t", counter,
                   end.value_or(extent),
                   step == "1" ? "++" + counter : fmt::format("{} += {}", counter, step)));
}

Block ScalarWriter::missing(Id id) const {
  if (!phrases_[id].text.empty()) return {};
  return schedule(program_, id, [&](Id other) { return !phrases_[other].text.empty(); });
}

Phrase ScalarWriter::value(Id id) {
  write(missing(id), {id});
  return phrases_[id];
}

void ScalarWriter::hoist(Id id) {
  write(missing(id), {});
}

void ScalarWriter::define(Id id, Phrase phrase) {
  hidden_.emplace_back(id, std::exchange(phrases_[id], std::move(phrase)));
}

std::string ScalarWriter::name(Id id, std::string_view stem) {
  define(id, {new_name(stem)});
  return phrases_[id].text;
}

const Array& ScalarWriter::operand(const Expression& load) {
  body_.operands.insert(load.integer);
  return operands_[load.integer];
}

std::string ScalarWriter::add_table(std::string_view stem, Tensor values) {
  body_.tables.push_back({new_name(stem), std::move(values)});
  return body_.tables.back().name;
}

std::string ScalarWriter::result_offset() {
  std::vector<std::string> terms;
  const int64_t count = trip_count(program_, program_.axes);
  int64_t stride = count;
  for (const Id axis : program_.axes) {
    stride /= program_[axis].extent();
    const std::string index = phrases_[axis].within(Binding::kPrefix);
    terms.push_back(
        stride == 1 ? index : fmt::format("{}{} * {}", count > INT32_MAX ? "(int64_t)" : "", index, stride));
  }
  return terms.empty() ? "0" : fmt::format("{}", fmt::join(terms, " + "));
}

void ScalarWriter::store_result() {
  const Phrase element = value(program_.value);
  lines_.append(assignment({"y", setting_.result, 0}, result_offset(), element));
}

LoopBody ScalarWriter::finish() && {
  body_.text = lines_.text();
  return std::move(body_);
}

void ScalarWriter::write(const Block& block, const Ids& results) {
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
      write_reduction(statement);
    } else if (!statement.blocks.empty()) {
      write_branches(statement);
    } else {
      write_value(id, uses_[id] == 1 && std::ranges::binary_search(read_here, id));
    }
  }
}

void ScalarWriter::write_value(Id id, bool may_inline) {
  constexpr size_t kLongestPhrase = 48;
  std::vector<Phrase> arguments;
  for (const Id argument : program_[id].arguments) arguments.push_back(phrases_[argument]);
  if (program_[id].op == ScalarOp::kLoad) operand(program_[id]);
  Phrase phrase = phrase_of(program_, id, arguments, operands_);
  if (may_inline && phrase.text.size() <= kLongestPhrase) {
    define(id, std::move(phrase));
  } else {
    add("const {} {} = {};", type_of(program_[id]), name(id, "t"), phrase.text);
  }
}

void ScalarWriter::write_branches(const Statement& statement) {
  const Expression& select = program_[statement.id];
  const std::string result = name(statement.id, "t");
  add("{} {};", type_of(select), result);
  const Scope choice(*this);
  open(fmt::format("if ({})", phrases_[select.arguments[0]].text));
  for (size_t branch = 0; branch < 2; ++branch) {
    if (branch == 1) open_else();
    const Scope scope(*this);
    write(statement.blocks[branch], {select.arguments[branch + 1]});
    add("{} = {};", result, phrases_[select.arguments[branch + 1]].text);
  }
}

void ScalarWriter::write_reduction(const Statement& statement) {
  const Expression& reduction = program_[statement.id];
  add("{} {} = {};", type_of(reduction), name(statement.id, "total"),
      constant_phrase(identity_of(reduction)).text);
  const Scope scope(*this);
  for (const Id variable : reduction.variables) open_loop(variable);
  write_step(statement.id, statement.blocks[0], reduction.arguments[0]);
}

// Whether the block ends in `if c then v else identity`, of which only the first branch need be folded in.
bool ScalarWriter::ends_in_guard(Id reduction, const Block& block, Id value) const {
  if (block.empty() || block.back().id != value || block.back().blocks.size() != 2) return false;
  return is_identity(program_[reduction], program_[program_[value].arguments[2]]);
}

void ScalarWriter::write_step(Id reduction, const Block& block, Id value) {
  if (!ends_in_guard(reduction, block, value)) {
    write(block, {value});
    return lines_.append(accumulation(program_[reduction], phrases_[reduction].text, phrases_[value]));
  }
  const Ids& arguments = program_[value].arguments;
  write(Block(block.begin(), block.end() - 1), {arguments[0]});
  open(fmt::format("if ({})", phrases_[arguments[0]].text));
  write_step(reduction, block.back().blocks[0], arguments[1]);
}

}  // namespace rewrite::c

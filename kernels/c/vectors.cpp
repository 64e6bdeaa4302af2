#include "kernels/c/vectors.hpp"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <bit>

namespace rewrite::c {
namespace {

using loops::Expression;
using loops::Id;
using loops::Ids;
using loops::Spread;
using enum ScalarOp;

std::string unsigned_literal(int64_t value) {
  return fmt::format("{}u", static_cast<uint32_t>(value));
}

std::optional<char> symbol_of(ScalarOp op) {
  constexpr std::array<std::pair<ScalarOp, char>, 7> kSymbols = {{{kAdd, '+'},
                                                                  {kSubtract, '-'},
                                                                  {kMultiply, '*'},
                                                                  {kDivide, '/'},
                                                                  {kBitAnd, '&'},
                                                                  {kBitOr, '|'},
                                                                  {kBitXor, '^'}}};
  const auto* const found = std::ranges::find(kSymbols, op, &std::pair<ScalarOp, char>::first);
  return found == kSymbols.end() ? std::nullopt : std::optional(found->second);
}

std::string applied(ScalarOp op, const Expression& first, std::span<const std::string> arguments) {
  if (const std::optional<char> symbol = symbol_of(op)) {
    return fmt::format("{} {} {}", arguments[0], *symbol, arguments[1]);
  }
  if (op == kNegate || op == kNot) return (op == kNot ? "~" : "-") + arguments[0];
  return fmt::format("{}({})", vector_function(function_name(op), first), fmt::join(arguments, ", "));
}

}  // namespace

std::string_view vector_type(const Expression& expression) {
  return is_float(expression.type) ? "vector_f32" : "vector_int";
}

std::string vector_function(std::string_view name, const Expression& operand) {
  return fmt::format("vector_{}_{}", name, is_float(operand.type) ? "f32" : "int");
}

std::string vector_load(Element element, std::string_view address, std::string_view count) {
  return fmt::format("vector_load_{}({}, {})", name_of(element), address, count);
}

std::string vector_splat(const Expression& expression, const Phrase& value) {
  return fmt::format(
      "{}({})",
      expression.type == Element::kBool ? "vector_splat_bool" : vector_function("splat", expression),
      value.text);
}

VectorWriter::VectorWriter(ScalarWriter& scalars, Id variable, std::span<const Spread> spreads)
    : scalars_(scalars), program_(scalars.program()), variable_(variable), spreads_(spreads) {
  const int64_t extent = program_[variable].extent();
  count_ = extent % loops::kMostLanes == 0
               ? "VECTOR_LANES"
               : fmt::format("vector_count({}, {})", scalars.value(variable).text, extent);
}

// The scope keeps it from being taken for the value of another lane.
Phrase VectorWriter::at_first_lane(Id id) {
  const ScalarWriter::Scope scope(scalars_);
  return scalars_.value(id);
}

std::string VectorWriter::value(Id id) {
  if (const auto found = names_.find(id); found != names_.end()) return found->second;
  const Expression& expression = program_[id];
  if (spreads_[id] == Spread::kUniform) return vector_splat(expression, scalars_.value(id));
  const Ids& arguments = expression.arguments;
  if (spreads_[id] == Spread::kVector && expression.op == kSelect &&
      (program_[arguments[1]].guarded || program_[arguments[2]].guarded)) {
    return names_[id] = branches(expression);
  }
  const std::string text = spreads_[id] == Spread::kLanewise ? gathered(id) : operation(id);
  const std::string name = scalars_.new_name("t");
  scalars_.add("const {} {} = {};", vector_type(expression), name, text);
  return names_[id] = name;
}

std::string VectorWriter::operation(Id id) {
  const Expression& expression = program_[id];
  if (spreads_[id] == Spread::kRamp) {
    return fmt::format("vector_ramp({}, {})", at_first_lane(id).text,
                       unsigned_literal(stride_of(program_, id, variable_).value()));
  }
  if (expression.op == kLoad) {
    const Array& array = scalars_.operand(expression);
    return vector_load(array.element,
                       fmt::format("&{}[{}]", array.name, at_first_lane(expression.arguments[0]).text),
                       count_);
  }
  if (expression.is_sum()) return sum(expression);
  if (expression.op == kCast) return cast(expression);
  if (expression.op == kFloorDivide || expression.op == kModulo) {
    const std::string dividend = value(expression.arguments[0]);
    const int64_t divisor = program_[expression.arguments[1]].integer;
    return expression.op == kModulo ? fmt::format("{} & {}", dividend, unsigned_literal(divisor - 1))
                                    : fmt::format("vector_halve({}, {})", dividend,
                                                  std::countr_zero(static_cast<uint64_t>(divisor)));
  }

  std::vector<std::string> arguments;
  for (const Id argument : expression.arguments) arguments.push_back(value(argument));
  if (expression.op == kExp || expression.op == kErf || expression.op == kTanh) {
    scalars_.require("rewrite_vector_math.h");
  }
  // `min` and `max` test their second argument for NaN, which for a constant costs nothing.
  if ((expression.op == kMin || expression.op == kMax) && !scalars_.setting().is_exact &&
      program_[expression.arguments[0]].is_constant()) {
    std::swap(arguments[0], arguments[1]);
  }
  return applied(expression.op, program_[expression.arguments.back()], arguments);
}

std::string VectorWriter::sum(const Expression& sum) {
  std::string text;
  const auto add = [&](const std::string& term, int64_t factor) {
    const bool is_negative = factor < 0 && factor > INT32_MIN && !text.empty();
    const int64_t size = is_negative ? -factor : factor;
    text += text.empty() ? "" : is_negative ? " - " : " + ";
    text += term.empty() ? unsigned_literal(size) : size == 1 ? term : term + " * " + unsigned_literal(size);
  };
  for (size_t term = 0; term < sum.arguments.size(); ++term) {
    add(value(sum.arguments[term]), sum.coefficients[term]);
  }
  if (sum.integer != 0) add("", sum.integer);
  return text;
}

std::string VectorWriter::cast(const Expression& cast) {
  const Expression& source = program_[cast.arguments[0]];
  const auto element = static_cast<Element>(cast.integer);
  std::string text = value(cast.arguments[0]);
  if (element == Element::kBool) {
    return fmt::format("~{}({}, {}(0))", vector_function("equal", source), text,
                       vector_function("splat", source));
  }
  if (source.type == Element::kBool) text = fmt::format("({} & 1u)", text);
  if (is_float(element)) {
    if (!is_float(source.type)) text = fmt::format("vector_from_int({})", text);
    return is_half(element) ? fmt::format("vector_from_{0}(vector_to_{0}({1}))", name_of(element), text)
                            : text;
  }
  const loops::Interval limits = loops::limits_of(element);
  if (is_float(source.type)) {
    return fmt::format("vector_to_int({}, {}, {})", text, integer_literal(limits.low),
                       integer_literal(limits.high));
  }
  if (bits_of(element) >= 32) return text;
  return is_signed(element) ? fmt::format("vector_extend({}, {})", text, bits_of(element))
                            : fmt::format("{} & {}", text, unsigned_literal(limits.high));
}

// All lanes take the same branch.
std::string VectorWriter::branches(const Expression& select) {
  prepare_parts(select.arguments[1], true);
  prepare_parts(select.arguments[2], true);
  const std::string result = scalars_.new_name("t");
  const Phrase condition = scalars_.value(select.arguments[0]);
  scalars_.add("{} {};", vector_type(select), result);
  const ScalarWriter::Scope choice(scalars_);
  scalars_.open(fmt::format("if ({})", condition.text));
  for (const size_t branch : {1, 2}) {
    if (branch == 2) scalars_.open_else();
    const ScalarWriter::Scope scope(scalars_);
    scalars_.add("{} = {};", result, VectorWriter(*this).value(select.arguments[branch]));
  }
  return result;
}

// Computes the largest parts of `root` that are vectors, and are safe outside its branches.
void VectorWriter::prepare_parts(Id root, bool only_shared) {
  std::vector<Id> waiting = {root};
  absl::flat_hash_set<Id> seen;
  while (!waiting.empty()) {
    const Id id = waiting.back();
    waiting.pop_back();
    const Expression& part = program_[id];
    if (spreads_[id] == Spread::kUniform || names_.contains(id) || part.is_reduction() ||
        !seen.insert(id).second) {
      continue;
    }
    const bool is_wanted =
        only_shared ? scalars_.is_shared(id) : loops::fits_lane(part) && part.op != kLoad && !part.is_sum();
    if (spreads_[id] == Spread::kVector && !part.guarded && is_wanted) {
      value(id);
    } else if (!only_shared || (spreads_[id] == Spread::kVector && part.op != kLoad)) {
      waiting.insert(waiting.end(), part.arguments.begin(), part.arguments.end());
    }
  }
}

void VectorWriter::open_lanes() {
  const Phrase first = scalars_.value(variable_);
  scalars_.open(fmt::format("for (int32_t lane = 0; lane < {}; ++lane)", count_));
  scalars_.define(variable_, {first.text + " + lane", Binding::kSum});
  for (const auto& [id, name] : names_) {
    if (!loops::fits_lane(program_[id])) continue;
    scalars_.define(id, {fmt::format("({})VECTOR_LANE({}, lane)", type_of(program_[id]), name)});
  }
}

std::string VectorWriter::gathered(Id id) {
  prepare_parts(id, false);
  const Expression& expression = program_[id];
  const Element element = is_float(expression.type) ? Element::kF32 : Element::kI32;
  const std::string lanes = scalars_.new_name("lanes");
  scalars_.add("{} {}[VECTOR_LANES] = {{0}};", stored_type(element), lanes);
  const ScalarWriter::Scope scope(scalars_);
  open_lanes();
  const std::string_view conversion = expression.type == Element::kBool ? "-(int32_t)"
                                      : loops::fits_lane(expression)    ? ""
                                                                        : "(int32_t)";
  const Phrase lane = scalars_.value(id);
  scalars_.add("{}[lane] = {}{};", lanes, conversion,
               conversion.empty() ? lane.text : lane.within(Binding::kPrefix));
  return vector_load(element, lanes, "VECTOR_LANES");
}

void VectorWriter::accumulate(const Expression& reduction, const std::string& total, Id term) {
  const bool is_lengthwise = std::ranges::count(reduction.variables, variable_) > 0;
  const bool has_idle_lanes = is_lengthwise && program_[variable_].extent() % loops::kMostLanes != 0;
  if (reduction.op == kReduceSum && program_[term].op == kMultiply && !has_idle_lanes &&
      !names_.contains(term)) {
    const Ids& factors = program_[term].arguments;
    const auto is_short = [&](Id id) {
      return program_[id].type == Element::kI64 &&
             program_[id].bounds.within(loops::limits_of(Element::kI16));
    };
    const bool are_short = std::ranges::all_of(factors, is_short);
    if (are_short || (reduction.type == Element::kF32 && !scalars_.setting().is_exact)) {
      const std::string left = value(factors[0]);
      const std::string right = value(factors[1]);
      return scalars_.add("{0} = vector_multiply_add{3}({1}, {2}, {0});", total, left, right,
                          are_short ? "_i16" : "");
    }
  }
  std::string operand = value(term);
  if (has_idle_lanes) {
    operand = fmt::format("{}(vector_first({}), {}, {})", vector_function("select", reduction), count_,
                          operand, vector_splat(reduction, constant_phrase(identity_of(reduction))));
  }
  scalars_.add("{} = {};", total, applied(step_of(reduction), reduction, std::array{total, operand}));
}

void VectorWriter::store_result() {
  const Element element = scalars_.setting().result;
  Id stored = program_.value;
  if (variable_ == program_.axes.back() && loops::fits_lane(element) &&
      spreads_[stored] != Spread::kLanewise) {
    // The store rounds to a half float by itself.
    const Expression& last = program_[stored];
    if (is_half(element) && last.op == kCast && last.integer == static_cast<int64_t>(element) &&
        program_[last.arguments[0]].type == Element::kF32) {
      stored = last.arguments[0];
    }
    const std::string vector = value(stored);
    return scalars_.add("vector_store_{}(&y[{}], {}, {});", name_of(element), scalars_.result_offset(),
                        vector, count_);
  }
  if (spreads_[stored] == Spread::kVector && loops::fits_lane(program_[stored])) {
    value(stored);
  } else {
    prepare_parts(stored, false);
  }
  const ScalarWriter::Scope scope(scalars_);
  open_lanes();
  scalars_.store_result();
}

}  // namespace rewrite::c

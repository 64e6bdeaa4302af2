#include "dsl/checker/scope.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <ranges>

#include "engine/interpret/builtins.hpp"

namespace rewrite::dsl {
namespace {

using syntax::Expr;
using syntax::Kind;
using Form = Expression::Kind;
using Space = Names::Space;

constexpr std::pair<std::string_view, Operator> kOperators[] = {
    {"+", Operator::kAdd},        {"-", Operator::kSubtract},     {"*", Operator::kMultiply},
    {"/", Operator::kDivide},     {"//", Operator::kFloorDivide}, {"%", Operator::kModulo},
    {"==", Operator::kEqual},     {"!=", Operator::kNotEqual},    {"<", Operator::kLess},
    {"<=", Operator::kLessEqual}, {">", Operator::kGreater},      {">=", Operator::kGreaterEqual},
    {"in", Operator::kIn},        {"not in", Operator::kIn},      {"and", Operator::kAnd},
    {"or", Operator::kOr},        {"not", Operator::kNot},
};
constexpr std::array<std::string_view, 4> kReductions{"sum", "prod", "max", "min"};

Expression literal(Value value, Span span) {
  return {.kind = Form::kLiteral, .value = std::move(value), .span = span};
}

template <typename Number>
Number parse_number(std::string_view digits, Span span) {
  Number number{};
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc()) {
    throw SourceError(span, "this number does not fit in 64 bits");
  }
  return number;
}

bool is_run(const Expr& argument) {
  return argument.kind == Kind::kSpread ||
         (argument.kind == Kind::kTyped && argument.children[0].kind == Kind::kSpread);
}

void check_count(const Expr& call, size_t fewest, size_t most, std::string_view noun) {
  const size_t runs = std::ranges::count_if(call.children, is_run);
  const size_t given = call.children.size() - runs - std::ranges::count_if(call.children, is_attribute);
  if (given <= most && (given >= fewest || runs > 0)) return;
  const size_t wanted = given > most ? most : fewest;
  throw SourceError(call.span, fmt::format("{} takes {}{} {}{}, not {}", call.text,
                                           fewest == most ? ""
                                           : given > most ? "at most "
                                                          : "at least ",
                                           wanted, noun, wanted == 1 ? "" : "s", given));
}

}  // namespace

std::optional<Value> built_in_value(std::string_view name) {
  if (name == "none") return Value();
  if (name == "true" || name == "false") return Value::boolean(name == "true");
  if (name == "inf" || name == "nan") return Value::real(name == "inf" ? HUGE_VAL : NAN);
  if (const std::optional<Element> element = element_named(name)) return Value::of(*element);
  return std::nullopt;
}

bool is_attribute(const Expr& argument) {
  return argument.kind == Kind::kNamed || argument.kind == Kind::kSpreadNamed;
}

Span callee_span(const Expr& call) {
  return {call.span.file, call.span.begin,
          call.span.begin + static_cast<uint32_t>(call.span.text().find('('))};
}

uint32_t Scope::declare(std::string_view name) {
  visible_.emplace_back(name, frame_size_);
  return frame_size_++;
}

std::optional<uint32_t> Scope::find(std::string_view name) const {
  for (const auto& [visible, slot] : visible_ | std::views::reverse) {
    if (visible == name) return slot;
  }
  return std::nullopt;
}

std::vector<std::string> Scope::variables() const {
  std::vector<std::string> names(frame_size_);
  for (const auto& [name, slot] : visible_) names[slot] = name;
  return names;
}

Expression Scope::expression(const Expr& expr) {
  Expression result{.span = expr.span};
  const auto with_children = [&](Form form) {
    result.kind = form;
    result.children.reserve(expr.children.size());
    for (const Expr& child : expr.children)
      result.children.push_back(form == Form::kIndex ? argument(child) : expression(child));
    return std::move(result);
  };
  const size_t outer = visible_.size();
  switch (expr.kind) {
    case Kind::kAbsent:
      return result;
    case Kind::kInteger:
      return literal(Value::integer(parse_number<int64_t>(expr.text, expr.span)), expr.span);
    case Kind::kFloat:
      return literal(Value::real(parse_number<double>(expr.text, expr.span)), expr.span);
    case Kind::kString:
      return literal(Value::string(expr.text), expr.span);
    case Kind::kName:
    case Kind::kQuotedName:
      return name(expr);
    case Kind::kList:
      return list(expr);
    case Kind::kCall:
      return call(expr);
    case Kind::kUnary:
    case Kind::kBinary:
      return operation(expr);
    case Kind::kIndex:
      return with_children(Form::kIndex);
    case Kind::kSlice:
      return with_children(Form::kSlice);
    case Kind::kIf:
      return with_children(Form::kIf);
    case Kind::kCompute:
    case Kind::kReduce:
      return indexed(expr);
    case Kind::kHasTrait:
      names_.check_trait({expr.children[0].text, expr.children[0].span});
      return {Form::kHasTrait, op_variable(expr), Value::string(expr.children[0].text), {}, expr.span};
    case Kind::kComprehension:
      result.kind = Form::kComprehension;
      result.children.resize(4);
      result.children[2] = expression(expr.children[2]);
      result.children[1] = binding(expr.children[1], Binds::kAlways);
      result.children[3] = expression(expr.children[3]);
      result.children[0] = argument(expr.children[0]);
      visible_.resize(outer);
      return result;
    case Kind::kLet:
      result.kind = Form::kLet;
      result.children.resize(3);
      result.children[1] = expression(expr.children[1]);
      result.children[0] = binding(expr.children[0], Binds::kAlways);
      result.children[2] = expression(expr.children[2]);
      visible_.resize(outer);
      return result;
    case Kind::kTyped:
    case Kind::kAlias:
      if (allows_annotations_) return argument(expr.children[0]);
      throw SourceError(expr.span, "only a pattern can say this of a name");
    case Kind::kGraph:
      if (surroundings_) return literal(*surroundings_->value(expr), expr.span);
      throw SourceError(expr.span, "a graph can only be an attribute within another graph");
    default:
      throw SourceError(expr.span, "this belongs among the arguments of a call or the items of a list");
  }
}

Expression Scope::argument(const Expr& expr) {
  if (expr.kind != Kind::kSpread && !is_attribute(expr)) return expression(expr);
  Expression result{.span = expr.span};
  result.kind = expr.kind == Kind::kSpread  ? Form::kSpread
                : expr.kind == Kind::kNamed ? Form::kAttribute
                                            : Form::kAttributes;
  if (expr.kind == Kind::kNamed) result.value = Value::string(expr.text);
  result.children.push_back(expression(expr.children[0]));
  return result;
}

Expression Scope::name(const Expr& expr) {
  if (const std::optional<uint32_t> slot = find(expr.text))
    return {.kind = Form::kLocal, .index = *slot, .span = expr.span};
  if (std::optional<Value> value = surroundings_ ? surroundings_->value(expr) : std::nullopt)
    return literal(*value, expr.span);
  if (std::optional<Value> value = built_in_value(expr.text)) return literal(*value, expr.span);
  if (const Names::Entry* option = names_.find(Space::kOption, expr.text, expr.span)) {
    return {.kind = Form::kOption, .index = option->index, .span = expr.span};
  }
  if (expr.text == "_") return literal(Value::unknown(), expr.span);

  std::vector<std::string_view> candidates = names_.all(Space::kOption, expr.span);
  for (const auto& [visible, slot] : visible_) candidates.push_back(visible);
  if (surroundings_) std::ranges::copy(surroundings_->names(), std::back_inserter(candidates));
  const bool is_dotted = expr.kind == Kind::kName && expr.text.find('.') != std::string::npos;
  throw unknown_name(is_dotted ? "option" : "variable", expr.text, expr.span, candidates);
}

Expression Scope::list(const Expr& expr) {
  Expression result{.kind = Form::kList, .span = expr.span};
  result.children.reserve(expr.children.size());
  for (const Expr& item : expr.children) result.children.push_back(argument(item));
  if (!std::ranges::all_of(result.children,
                           [](const Expression& item) { return item.kind == Form::kLiteral; }))
    return result;
  std::vector<Value> items;
  items.reserve(result.children.size());
  for (Expression& item : result.children) items.push_back(std::move(item.value));
  return literal(Value::list(std::move(items)), expr.span);
}

uint32_t Scope::op_variable(const Expr& expr) const {
  if (const std::optional<uint32_t> slot = find(expr.text)) return *slot;
  throw SourceError(expr.span, fmt::format("the pattern does not bind {}", expr.text));
}

const Op* Scope::op_of(const Expr& expr) const {
  const bool is_call = expr.kind == Kind::kCall;
  if (const Op* local = is_call && surroundings_ ? surroundings_->op(expr.text) : nullptr) return local;
  const Names::Entry* entry =
      is_call ? names_.find(Space::kCallable, expr.text, expr.span)
              : names_.find(Space::kSpelling, spelling_key(expr.text, expr.children.size()), expr.span);
  return entry && entry->kind == Names::Entry::Kind::kOp ? &names_.library().ops[entry->index] : nullptr;
}

void Scope::check_call(const Expr& call, const Op& op, bool is_pattern) const {
  const auto needed = std::ranges::find_if(op.operands | std::views::reverse, [](const Op::Operand& operand) {
    return !operand.optional && !operand.variadic;
  });
  check_count(call, op.operands.rend() - needed, op.is_variadic() ? SIZE_MAX : op.operands.size(), "operand");

  std::vector<std::string_view> given;
  const auto give = [&](std::string_view attribute, Span span) {
    given.push_back(attribute);
    if (attribute == "results" || op.attribute_index(attribute)) return;
    const std::vector<std::string_view> known(op.attributes.begin(), op.attributes.end());
    throw unknown_name(fmt::format("attribute of {}", op.name), attribute, span, known);
  };
  bool has_bag = false;
  for (const Expr& argument : call.children) {
    if (argument.kind != Kind::kNamed) continue;
    if (std::ranges::count(given, argument.text) > 0)
      throw SourceError(argument.span, "this attribute is given twice");
    give(argument.text, argument.span);
  }
  for (const Expr& argument : call.children) {
    if (argument.kind != Kind::kSpreadNamed || is_pattern) continue;
    has_bag = true;
    for (const auto& [slot, attributes] : bags_) {
      if (slot != find(argument.children[0].text)) continue;
      for (const std::string_view attribute : attributes) give(attribute, argument.span);
    }
  }

  const Definition* definition = names_.library().definition(op);
  for (size_t index = 0; index < op.attributes.size() && !is_pattern && !has_bag; ++index) {
    const bool is_required = !definition || definition->defaults[index].absent();
    if (is_required && std::ranges::count(given, op.attributes[index]) == 0) {
      throw SourceError(call.span, fmt::format("{} needs the attribute '{}'", op.name, op.attributes[index]));
    }
  }
}

Expression Scope::call(const Expr& expr) {
  Expression result{.kind = Form::kApply, .span = expr.span};
  if (expr.text.starts_with('?')) {
    result.index = op_variable(expr);
  } else if (const Op* op = op_of(expr)) {
    check_call(expr, *op, false);
    result.value = Value::of(*op);
  } else if (const Names::Entry* entry = names_.find(Space::kCallable, expr.text, expr.span)) {
    if (const auto named = std::ranges::find_if(expr.children, is_attribute); named != expr.children.end()) {
      throw SourceError(named->span,
                        fmt::format("{} is a function, and only an op has attributes", expr.text));
    }
    result.index = entry->index;
    if (entry->kind == Names::Entry::Kind::kBuiltin) {
      result.kind = Form::kBuiltin;
      check_count(expr, builtin_functions()[entry->index].fewest, builtin_functions()[entry->index].most,
                  "argument");
    } else {
      result.kind = Form::kFunction;
      const std::vector<Expression>& parameters =
          names_.library().functions[entry->index].parameters.children;
      const size_t runs = std::ranges::count(parameters, Form::kSpread, &Expression::kind);
      check_count(expr, parameters.size() - runs, runs > 0 ? SIZE_MAX : parameters.size(), "argument");
    }
  } else {
    throw unknown_name("op", expr.text, callee_span(expr), names_.all(Space::kCallable, expr.span));
  }
  result.children.reserve(expr.children.size());
  for (const Expr& child : expr.children) result.children.push_back(argument(child));
  return result;
}

Expression Scope::operation(const Expr& expr) {
  const bool is_negation = expr.kind == Kind::kUnary && expr.text == "-";
  const Expr& first = expr.children[0];
  if (is_negation && first.kind == Kind::kInteger) {
    return literal(Value::integer(parse_number<int64_t>("-" + first.text, expr.span)), expr.span);
  }
  Expression result{.kind = Form::kOperator, .span = expr.span};
  result.children.reserve(expr.children.size());
  for (const Expr& child : expr.children) result.children.push_back(expression(child));
  if (is_negation && result.children[0].kind == Form::kLiteral &&
      result.children[0].value.is(Value::Kind::kFloat)) {
    return literal(Value::real(-result.children[0].value.real()), expr.span);
  }
  const Operator op =
      std::ranges::find(kOperators, expr.text, &std::pair<std::string_view, Operator>::first)->second;
  result.index = static_cast<uint32_t>(is_negation ? Operator::kNegate : op);
  if (const Op* on_terms = op_of(expr)) result.value = Value::of(*on_terms);
  if (expr.text != "not in") return result;
  Expression negated{
      .kind = Form::kOperator, .index = static_cast<uint32_t>(Operator::kNot), .span = expr.span};
  negated.children.push_back(std::move(result));
  return negated;
}

Expression Scope::indexed(const Expr& expr) {
  Expression result{.kind = expr.kind == Kind::kCompute ? Form::kCompute : Form::kReduce, .span = expr.span};
  const Expr& first = expr.children.front();
  if (expr.kind == Kind::kCompute) {
    result.children.push_back(expression(first));
  } else if (const auto* found = std::ranges::find(kReductions, first.text); found != kReductions.end()) {
    result.index = static_cast<uint32_t>(ScalarOp::kReduceSum) + (found - kReductions.begin());
  } else {
    throw unknown_name("reduction", first.text, first.span, kReductions);
  }
  // No bound can read an index of the same brackets.
  const std::span<const Expr> ranges(expr.children.begin() + 1, expr.children.end() - 1);
  for (const Expr& range : ranges) {
    Expression& compiled = result.children.emplace_back(Expression{.kind = Form::kRange, .span = range.span});
    compiled.value = Value::boolean(range.children[0].kind == Kind::kSpread);
    compiled.children.push_back(expression(range.children[1]));
  }
  const size_t outer = visible_.size();
  for (size_t i = 0; i < ranges.size(); ++i) {
    const Expr& variable = ranges[i].children[0];
    result.children[result.children.size() - ranges.size() + i].index =
        declare(variable.kind == Kind::kSpread ? variable.children[0].text : variable.text);
  }
  result.children.push_back(expression(expr.children.back()));
  visible_.resize(outer);
  return result;
}

Expression Scope::binding(const Expr& expr, Binds binds) {
  if (expr.kind == Kind::kList || expr.kind == Kind::kSpread) {
    if (std::ranges::count(expr.children, Kind::kSpread, &Expr::kind) > 1) {
      throw SourceError(expr.span, "a list can be matched with only one *run");
    }
    Expression result{.kind = expr.kind == Kind::kList ? Form::kList : Form::kSpread, .span = expr.span};
    for (const Expr& item : expr.children) result.children.push_back(binding(item, binds));
    return result;
  }
  if (expr.kind != Kind::kName) return expression(expr);
  if (expr.text == "_") return {.kind = Form::kIgnore, .span = expr.span};
  const bool is_variable = expr.text.find('.') == std::string::npos && !built_in_value(expr.text);
  if (!is_variable || (binds != Binds::kAlways && find(expr.text))) return expression(expr);
  if (binds == Binds::kIfCapitalized && !std::isupper(expr.text.front())) {
    throw SourceError(expr.span, fmt::format("no type or extent named '{}'", expr.text),
                      "a new one starts with a capital");
  }
  return {.kind = Form::kBind, .index = declare(expr.text), .span = expr.span};
}

TypePattern Scope::type(const Expr& expr) {
  if (expr.kind != Kind::kIndex) return {binding(expr, Binds::kIfCapitalized)};
  TypePattern pattern{binding(expr.children[0], Binds::kIfCapitalized),
                      {.kind = Form::kList, .span = expr.span}};
  if (std::ranges::count(expr.children, Kind::kSpread, &Expr::kind) > 1)
    throw SourceError(expr.span, "a type can have only one *run");
  for (const Expr& extent : std::span(expr.children).subspan(1))
    pattern.extents.children.push_back(binding(extent, Binds::kIfCapitalized));
  return pattern;
}

std::vector<Clause> Scope::clauses(std::span<const syntax::Clause> clauses) {
  std::vector<Clause> compiled;
  compiled.reserve(clauses.size());
  for (const syntax::Clause& clause : clauses) {
    Expression value = expression(clause.value);
    compiled.push_back({binding(clause.binding, Binds::kAlways), std::move(value), clause.reason});
  }
  return compiled;
}

}  // namespace rewrite::dsl

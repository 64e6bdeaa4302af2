#include "engine/rewrite/context.hpp"

#include <fmt/format.h>

#include <ranges>

#include "engine/interpret/interpreter.hpp"
#include "engine/rewrite/library.hpp"

namespace rewrite {
namespace {

// `--set` cannot tell 1 from 1.0, so a given value takes the kind of the default.
Value fitted(const Option& option, const Value& fallback, const Value& allowed, Value given) {
  if (fallback.is(Value::Kind::kFloat) && given.is(Value::Kind::kInteger)) given = Value::real(given.real());
  if (allowed.is(Value::Kind::kList) && std::ranges::find(allowed.items(), given) == allowed.items().end()) {
    throw Error("the option {} cannot be {}: it takes one of {}", option.name, given.text(), allowed.text());
  }
  if (!allowed.is(Value::Kind::kList) && !fallback.is_none() && given.kind() != fallback.kind()) {
    throw Error("the option {} cannot be {}: it takes a value like {}", option.name, given.text(),
                fallback.text());
  }
  return given;
}

// A term means nothing outside its draft, so an option or a default holds its value instead.
Value without_terms(const Draft& draft, const Value& value, Span span) {
  if (value.is(Value::Kind::kList)) {
    std::vector<Value> items;
    for (const Value& item : value.items()) items.push_back(without_terms(draft, item, span));
    return Value::list(std::move(items));
  }
  if (!value.is(Value::Kind::kTerm)) return value;
  const Constant::Pointer& constant = draft.facts(value.id()).constant;
  const Tensor* tensor = constant ? constant->get() : nullptr;
  if (tensor == nullptr) throw SourceError(span, "this has no known value");
  return Value::of(*tensor);
}

void each_option(const Expression& expression, const std::function<void(size_t)>& visit) {
  if (expression.kind == Expression::Kind::kOption) visit(expression.index);
  for (const Expression& child : expression.children) each_option(child, visit);
}

}  // namespace

Context::Context(const Library& library, const Evaluator& evaluator, const OptionValues& values)
    : library_(&library), evaluator_(&evaluator), options_(library.options.size(), Value::unknown()) {
  for (const auto& [name, value] : values) option(name);
  for (const Op& op : library.ops) {
    ops_[op.name] = &op;
    defaults_.push_back(Value::list(std::vector(op.attributes.size(), Value::unknown())));
  }

  Draft draft(*this);
  const auto evaluate = [&](const Expression& expression, uint32_t frame_size) {
    if (expression.absent()) return Value::unknown();
    return without_terms(draft, Interpreter(draft, frame_size).evaluate(expression), expression.span);
  };
  std::vector<bool> is_started(options_.size());
  // A default may read an option that is declared after it.
  const std::function<void(size_t)> settle = [&](size_t index) {
    if (is_started[index]) return;
    is_started[index] = true;
    const Option& option = library.options[index];
    for (const Formula* formula : {&option.value, &option.allowed}) each_option(formula->expression, settle);
    const Value fallback = evaluate(option.value.expression, option.value.frame_size);
    options_[index] = fallback;
    for (const auto& [name, value] : values) {
      if (name != option.name) continue;
      options_[index] =
          fitted(option, fallback, evaluate(option.allowed.expression, option.allowed.frame_size), value);
    }
  };
  for (size_t index = 0; index < options_.size(); ++index) settle(index);
  for (const Op& op : library.ops) {
    const Definition& definition = library.definitions[op.index];
    std::vector<Value> defaults;
    for (const Expression& fallback : definition.defaults)
      defaults.push_back(evaluate(fallback, definition.frame_size));
    defaults_[op.index] = Value::list(std::move(defaults));
  }
}

const Value& Context::option(std::string_view name) const {
  if (const std::optional<uint32_t> index = library_->find_option(name)) return options_[*index];
  throw Error("no option named '{}': the loaded rules declare {}", name,
              fmt::join(library_->options | std::views::transform(&Option::name), ", "));
}

const Op& Context::builtin(Builtin builtin) const {
  return library_->ops[static_cast<size_t>(builtin)];
}

const Op* Context::find_op(std::string_view name) const {
  const auto found = ops_.find(name);
  return found == ops_.end() ? nullptr : found->second;
}

}  // namespace rewrite

#include "engine/semantics/builtins.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <array>
#include <cmath>
#include <cstring>

#include "engine/semantics/literal.hpp"
#include "engine/semantics/outline.hpp"
#include "engine/semantics/rulebook.hpp"
#include "engine/semantics/stager.hpp"
#include "engine/support/limits.hpp"

namespace rewrite {
namespace {

using Kind = Value::Kind;
using Arguments = std::span<const Value>;

Arguments list(const Site& site, const Value& value) {
  if (!value.is(Kind::kList)) site.expected("a list", value);
  return value.items();
}

Element element(const Site& site, const Value& value) {
  if (!value.is(Kind::kElement)) site.expected("an element type", value);
  return value.element();
}

const Facts& facts(const Site& site, const Value& value) {
  static const Facts kNothing;
  const Value term = as_term(site.draft, value, Element::kUnknown, site.span);
  return term.is_missing() ? kNothing : site.draft.facts(term.id());
}

const Type& type(const Site& site, const Value& value) {
  return value.is(Kind::kType) ? value.type() : facts(site, value).type;
}

const Body& body(const Site& site, const Value& value) {
  if (!value.payload<Body>()) site.expected("a graph", value);
  return *value.payload<Body>();
}

// Lists.

Value fold(const Site& site, Operator op, Value result, Arguments items) {
  for (const Value& item : items) result = operate(site, op, result, item);
  return result;
}

template <Operator kOp>
Value total(const Site& site, Arguments arguments) {
  const bool is_logical = kOp == Operator::kAnd || kOp == Operator::kOr;
  const bool neutral = kOp == Operator::kAnd || kOp == Operator::kMultiply;
  return fold(site, kOp, is_logical ? Value::boolean(neutral) : Value::integer(neutral),
              list(site, arguments[0]));
}

template <Operator kOp>
Value extreme(const Site& site, Arguments arguments) {
  const Arguments items = arguments.size() == 1 ? list(site, arguments[0]) : arguments;
  return items.empty() ? Value::failure("the list is empty") : fold(site, kOp, items[0], items.subspan(1));
}

Value length(const Site& site, Arguments arguments) {
  if (!arguments[0].is(Kind::kTerm)) return Value::integer(std::ssize(list(site, arguments[0])));
  const Type& whole = type(site, arguments[0]);
  return whole.is_compound() ? Value::integer(std::ssize(whole.items())) : Value::unknown();
}

Value range(const Site& site, Arguments arguments) {
  for (const Value& argument : arguments) {
    if (argument.is(Kind::kExtent)) return Value::unknown();
    if (!argument.is(Kind::kInteger)) site.expected("an integer", argument);
  }
  const int64_t stop = arguments[arguments.size() == 1 ? 0 : 1].integer();
  const int64_t step = arguments.size() == 3 ? arguments[2].integer() : 1;
  if (step == 0) return Value::failure("a range cannot step by 0");
  std::vector<Value> items;
  for (int64_t next = arguments.size() == 1 ? 0 : arguments[0].integer();
       step > 0 ? next < stop : next > stop;) {
    if (std::ssize(items) == kMostListedElements) return Value::unknown();
    items.push_back(Value::integer(next));
    if (__builtin_add_overflow(next, step, &next)) break;
  }
  site.spend(std::ssize(items));
  return Value::list(std::move(items));
}

Value zip(const Site& site, Arguments arguments) {
  size_t size = SIZE_MAX;
  for (const Value& argument : arguments) size = std::min(size, list(site, argument).size());
  std::vector<Value> rows;
  for (size_t i = 0; i < size; ++i) {
    std::vector<Value> row;
    row.reserve(arguments.size());
    for (const Value& argument : arguments) row.push_back(argument.items()[i]);
    rows.push_back(Value::list(std::move(row)));
  }
  return Value::list(std::move(rows));
}

// Numbers by size, and lists by their first items that differ.
bool precedes(const Site& site, const Value& first, const Value& second) {
  if (first.is(Kind::kList) && second.is(Kind::kList)) {
    return std::ranges::lexicographical_compare(first.items(), second.items(),
                                                [&](const Value& a, const Value& b) {
                                                  site.spend(1);
                                                  return precedes(site, a, b);
                                                });
  }
  const auto key = [&](const Value& item) {
    if (!item.is_number() || std::isnan(item.real())) site.expected("numbers", item);
    // Above 2^53, several integers are one double.
    return std::pair(item.real(), item.is(Kind::kFloat) ? 0 : item.integer());
  };
  return key(first) < key(second);
}

Value sorted(const Site& site, Arguments arguments) {
  const Arguments given = list(site, arguments[0]);
  site.spend(std::ssize(given) * static_cast<int64_t>(std::bit_width(given.size())));
  if (!is_static(arguments[0])) return Value::unknown();
  std::vector<Value> items(given.begin(), given.end());
  std::ranges::stable_sort(items, [&](const Value& a, const Value& b) { return precedes(site, a, b); });
  return Value::list(std::move(items));
}

Value reversed(const Site& site, Arguments arguments) {
  const Arguments items = list(site, arguments[0]);
  return Value::list({items.rbegin(), items.rend()});
}

Value characters(const Site& site, Arguments arguments) {
  if (!arguments[0].is(Kind::kString)) site.expected("a string", arguments[0]);
  site.spend(std::ssize(arguments[0].string()));
  std::vector<Value> codes;
  for (const unsigned char byte : arguments[0].string()) codes.push_back(Value::integer(byte));
  return Value::list(std::move(codes));
}

Value accumulate(const Site& site, Arguments arguments) {
  std::vector<Value> sums;
  for (const Value& item : list(site, arguments[0])) {
    sums.push_back(operate(site, Operator::kAdd, sums.empty() ? Value::integer(0) : sums.back(), item));
  }
  return Value::list(std::move(sums));
}

Value index_of(const Site& site, Arguments arguments) {
  const Arguments items = list(site, arguments[0]);
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    const Value same = operate(site, Operator::kEqual, items[i], arguments[1]);
    if (!same.is_false()) return same.is_true() ? Value::integer(i) : Value::unknown();
  }
  return Value::failure(fmt::format("{} is not in {}", arguments[1].text(), arguments[0].text()));
}

Value indices_of(const Site& site, Arguments arguments) {
  if (!is_known(arguments[0]) || !is_known(arguments[1])) return Value::unknown();
  const auto hash = [](const Value& value) { return absl::HashOf(value.hash()); };
  absl::flat_hash_map<Value, int64_t, decltype(hash)> places;
  int64_t place = 0;
  for (const Value& item : list(site, arguments[0])) places.try_emplace(item, place++);
  std::vector<Value> found;
  for (const Value& item : list(site, arguments[1])) {
    const auto entry = places.find(item);
    found.push_back(Value::integer(entry == places.end() ? -1 : entry->second));
  }
  return Value::list(std::move(found));
}

Value broadcast_shapes(const Site& site, Arguments arguments) {
  std::vector<Extent> result;
  for (const Value& argument : arguments) {
    const Arguments shape = list(site, argument);
    if (shape.size() > result.size()) result.insert(result.begin(), shape.size() - result.size(), 1);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Extent& extent = result[result.size() - shape.size() + axis];
      std::optional<Extent> both = broadcast(extent, shape[axis].extent());
      if (!both) {
        return Value::failure(
            fmt::format("the extents {} and {} do not broadcast", extent.text(), shape[axis].text()));
      }
      extent = std::move(*both);
    }
  }
  return Value::of(result);
}

// Types and values.

Value shape(const Site& site, Arguments arguments) {
  const Type& whole = type(site, arguments[0]);
  return whole.has_rank() ? Value::of(whole.extents()) : Value::unknown();
}

Value rank(const Site& site, Arguments arguments) {
  const Type& whole = type(site, arguments[0]);
  return whole.has_rank() ? Value::integer(std::ssize(whole.extents())) : Value::unknown();
}

Value bytes(const Site& site, Arguments arguments) {
  const Type& whole = type(site, arguments[0]);
  if (!whole.has_rank() || whole.element() == Element::kUnknown) return Value::unknown();
  Extent bits = bits_of(whole.element());
  for (const Extent& extent : whole.extents()) bits = bits * extent;
  return Value::of(floor_divide(bits + 7, 8));
}

Value peak(const Site& site, Arguments arguments) {
  const Facts& known = facts(site, arguments[0]);
  const Tensor* tensor = is_computable(known.type.element()) ? known.tensor() : nullptr;
  if (!tensor) return Value::unknown();
  double top = 0;
  for (int64_t index = 0; index < tensor->count() && !std::isnan(top); ++index) {
    const double magnitude = std::abs(tensor->real(index));
    if (!(magnitude <= top)) top = magnitude;
  }
  return Value::real(top);
}

Value stored(const Site& site, Arguments arguments) {
  const Constant::Pointer& constant = facts(site, arguments[0]).constant;
  return constant ? Value::integer(constant->stored_bytes()) : Value::unknown();
}

Value is_literal(const Site& site, Arguments arguments) {
  const Value& term = arguments[0];
  const Facts& known = facts(site, term);
  if (known.is_literal || !known.constant || !site.draft.ground()) return Value::boolean(known.is_literal);
  const Id id = Draft::is_drafted(term.id()) ? site.draft.canonical(term.id()) : term.id();
  return Value::boolean(!Draft::is_drafted(id) && site.draft.ground()->may_fold(id));
}

Value same(const Site& site, Arguments arguments) {
  const auto canonical = [&](const Value& value) {
    return value.is(Kind::kTerm) ? Value::term(site.draft.canonical(value.id())) : value;
  };
  return Value::boolean(canonical(arguments[0]) == canonical(arguments[1]));
}

Value has_kernel(const Site& site, Arguments arguments) {
  if (!arguments[0].is(Kind::kString)) site.expected("a string", arguments[0]);
  const Op* op = site.draft.context().find_op(arguments[0].string());
  if (op == nullptr) site.expected("the name of an op", arguments[0]);
  const Definition* definition = site.draft.context().rulebook().definition(*op);
  return Value::boolean(definition != nullptr && !definition->kernels.empty());
}

template <int kSign>
Value limit(const Site& site, Arguments arguments) {
  const Element of = element(site, arguments[0]);
  const double infinity = kSign * HUGE_VAL;
  if (!is_computable(of)) return Value::unknown();
  if (of == Element::kBool) return Value::boolean(kSign > 0);
  // An integer of the language is signed, so only an element of a `compute` can hold this one exactly.
  if (of == Element::kU64 && kSign > 0 && !site.draft.stager) return Value::real(0x1p64);
  return is_float(of) ? Value::real(infinity) : Value::integer(saturate(infinity, of));
}

Value cast(const Site& site, Arguments arguments) {
  const Value& value = arguments[0];
  const Element to = element(site, arguments[1]);
  if (!is_computable(to)) return Value::unknown();
  if (value.is(Kind::kExtent)) return to == Element::kI64 ? value : Value::unknown();
  if (value.is(Kind::kScalar)) return site.draft.stager->cast(value, to);
  if (!value.is_number()) site.expected("a number", value);
  if (is_float(to)) return Value::real(round_to(value.real(), to));
  const int64_t number = value.is(Kind::kFloat) ? saturate(value.real(), to) : wrap(value.integer(), to);
  return to == Element::kBool ? Value::boolean(number != 0) : Value::integer(number);
}

std::optional<Tensor> from_hexadecimal(const Type& type, std::string_view digits) {
  const auto size = static_cast<size_t>(byte_count(type.element(), *type.count()));
  if (digits.size() != 2 * size || !std::ranges::all_of(digits, absl::ascii_isxdigit)) return std::nullopt;
  Tensor tensor(type.element(), type.shape());
  std::memcpy(tensor.writable<char>(), absl::HexStringToBytes({digits.data(), digits.size()}).data(), size);
  return tensor;
}

Value tensor(const Site& site, Arguments arguments) {
  if (!arguments[0].is(Kind::kType)) site.expected("a tensor type", arguments[0]);
  const Type& wanted = arguments[0].type();
  const Value& contents = arguments[1];
  if (wanted.count().value_or(INT64_MAX) > kMostComputedElements) return Value::unknown();
  if (!contents.is(Kind::kString)) return as_literal(site.draft, wanted.element(), wanted.shape(), contents);
  std::optional<Tensor> made = from_hexadecimal(wanted, contents.string());
  if (!made) return Value::failure(fmt::format("these are not the bytes of a {}", wanted.text()));
  return Value::term(site.draft.literal(std::move(*made)));
}

Value eval(const Site& site, Arguments arguments) {
  const Facts& known = facts(site, arguments[0]);
  if (known.is_literal && arguments[0].is(Kind::kTerm)) return arguments[0];
  const Tensor* value = known.tensor();
  return value ? Value::term(site.draft.literal(*value)) : Value::unknown();
}

// Structure.

Value items(const Site& site, Arguments arguments) {
  const Type& whole = type(site, arguments[0]);
  if (!arguments[0].is(Kind::kTerm) || !whole.is_compound()) return Value::unknown();
  std::vector<Value> parts;
  for (int64_t i = 0; i < std::ssize(whole.items()); ++i) {
    parts.push_back(site.draft.item(arguments[0].id(), i));
  }
  const Value* missing = first_missing(parts);
  return missing ? *missing : Value::list(std::move(parts));
}

Value inline_body(const Site& site, Arguments arguments) {
  const Graph& graph = body(site, arguments[0]).graph;
  if (graph.inputs.size() != arguments.size() - 1) {
    return Value::failure(
        fmt::format("the graph has {} inputs, not {}", graph.inputs.size(), arguments.size() - 1));
  }
  Operands inputs;
  for (const Value& argument : arguments.subspan(1)) {
    Value term =
        as_term(site.draft, argument, graph.nodes[graph.inputs[inputs.size()]].type.element(), site.span);
    if (term.is_missing()) return term;
    inputs.push_back(term.id());
  }
  return site.draft.inline_graph(graph, inputs, Draft::Leniency::kTotal);
}

Value outline_body(const Site& site, Arguments arguments) {
  std::array<std::vector<Id>, 2> lists;
  for (size_t which = 0; which < lists.size(); ++which) {
    for (const Value& item : list(site, arguments[which])) {
      if (item.is_missing()) return item;
      if (!item.is(Kind::kTerm)) site.expected("a list of terms", arguments[which]);
      lists[which].push_back(item.id());
    }
  }
  const auto& [parameters, results] = lists;
  if (parameters.empty() || !std::ranges::all_of(parameters, Draft::is_drafted)) {
    site.expected("one or more new terms as parameters", arguments[0]);
  }
  const auto [graph, captured] = outline(site.draft, parameters, results);
  site.spend(std::ssize(graph->graph.nodes));
  std::vector<Value> parts{Value::of(graph)};
  for (const Id term : captured) parts.push_back(Value::term(term));
  return Value::list(std::move(parts));
}

Value shapes_in(const Site& site, Arguments arguments) {
  std::vector<Value> shapes;
  for (const Node& node : body(site, arguments[0]).graph.nodes) {
    if (node.type.is_absent() || node.type.is_compound()) continue;
    shapes.push_back(node.type.has_rank() ? Value::of(node.type.extents()) : Value::unknown());
  }
  return Value::list(std::move(shapes));
}

Value origin(const Site& site, Arguments arguments) {
  const Ground* ground = site.draft.ground();
  const std::optional<Ground::Axis> found = ground ? ground->origin(arguments[0].extent()) : std::nullopt;
  return found ? Value::list({Value::term(found->tensor), Value::integer(static_cast<int64_t>(found->axis))})
               : Value();
}

Value monomials(const Site& site, Arguments arguments) {
  if (!arguments[0].extent().is_known()) site.expected("an extent", arguments[0]);
  std::vector<Value> rows;
  for (const Monomial& monomial : arguments[0].extent().monomials()) {
    std::vector<Value> row{Value::integer(monomial.coefficient)};
    for (const Symbol& symbol : monomial.symbols) row.push_back(Value::of(Extent(symbol)));
    rows.push_back(Value::list(std::move(row)));
  }
  return Value::list(std::move(rows));
}

Value broadcast_parts(const Site& site, Arguments arguments) {
  if (!arguments[0].extent().is_known()) site.expected("an extent", arguments[0]);
  const Extent extent = arguments[0].extent();
  const Symbol* symbol = extent.as_symbol();
  if (!symbol || symbol->function() != Symbol::Function::kBroadcast) return Value::list({arguments[0]});
  std::vector<Value> parts;
  for (const Extent& part : symbol->operands()) parts.push_back(Value::of(part));
  return Value::list(std::move(parts));
}

Value fail(const Site& site, Arguments arguments) {
  if (!arguments[0].is(Kind::kString)) site.expected("a string", arguments[0]);
  return Value::failure(std::string(arguments[0].string()));
}

template <ScalarOp kFunction>
Value math(const Site& site, Arguments arguments) {
  return calculate(site, kFunction, arguments);
}

template <bool (*kTest)(Element)>
Value element_test(const Site& site, Arguments arguments) {
  return Value::boolean(kTest(element(site, arguments[0])));
}

using namespace kinds;
using Logic = BuiltinFunction::Logic;

constexpr size_t kMany = BuiltinFunction::kAny;
constexpr Kinds kTyped = kOperand | kType;

// clang-format off
#define REWRITE_GIVES(result) []([[maybe_unused]] const Site& site, Arguments arguments) -> Value { \
    const Value& first = arguments[0]; return result; }
#define REWRITE_MATH_ROW(enumerator, name, arity) \
    {"math." #name, arity, arity, {kNumeric, kNumeric}, math<ScalarOp::enumerator>},

constexpr BuiltinFunction kFunctions[] = {
    {"len", 1, 1, {kNumber, kList | kTerm}, length},
    {"range", 1, 3, {kList, kNumber}, range},
    {"zip", 1, kMany, {kList, kList}, zip},
    {"sorted", 1, 1, {kList, kList}, sorted},
    {"reversed", 1, 1, {kList, kList}, reversed},
    {"accumulate", 1, 1, {kList, kList}, accumulate},
    {"characters", 1, 1, {kList, kString}, characters},
    {"index", 2, 2, {kNumber, kList, kAny}, index_of},
    {"indices_in", 2, 2, {kList, kList}, indices_of},
    {"sum", 1, 1, {kNumeric, kList}, total<Operator::kAdd>},
    {"prod", 1, 1, {kNumeric, kList}, total<Operator::kMultiply>},
    {"all", 1, 1, {kLogical, kList}, total<Operator::kAnd>, false, Logic::kConjunction},
    {"any", 1, 1, {kLogical, kList}, total<Operator::kOr>},
    {"min", 1, kMany, {kAny, kList | kNumeric, kNumeric}, extreme<Operator::kMin>},
    {"max", 1, kMany, {kAny, kList | kNumeric, kNumeric}, extreme<Operator::kMax>},
    {"broadcast", 0, kMany, {kList, kList}, broadcast_shapes},
    {"proved", 1, 1, {kTruth}, REWRITE_GIVES(Value::boolean(first.is_true())), true},
    {"assumed", 1, 1, {kTruth}, REWRITE_GIVES(Value::boolean(!first.is_false())), true, Logic::kAssumption},
    {"known", 1, 1, {kTruth}, REWRITE_GIVES(Value::boolean(is_known(first))), true},
    {"static", 1, 1, {kTruth}, REWRITE_GIVES(Value::boolean(is_static(first))), true},
    {"type", 1, 1, {kType, kTyped}, REWRITE_GIVES(Value::of(type(site, first)))},
    {"element", 1, 1, {kElement, kTyped}, REWRITE_GIVES(Value::of(type(site, first).element()))},
    {"shape", 1, 1, {kList, kTyped}, shape},
    {"rank", 1, 1, {kNumber, kTyped}, rank},
    {"bytes", 1, 1, {kNumber, kTyped}, bytes},
    {"values", 1, 1, {kList, kOperand}, REWRITE_GIVES(facts(site, first).values())},
    {"value", 1, 1, {kNumeric, kOperand}, REWRITE_GIVES(facts(site, first).uniform_value())},
    {"peak", 1, 1, {kNumber, kOperand}, peak},
    {"is_constant", 1, 1, {kTruth, kOperand}, REWRITE_GIVES(Value::boolean(facts(site, first).constant != nullptr))},
    {"is_literal", 1, 1, {kTruth, kOperand}, is_literal},
    {"stored", 1, 1, {kNumber, kOperand}, stored},
    {"same", 2, 2, {kTruth}, same},
    {"has_kernel", 1, 1, {kTruth, kString}, has_kernel},
    {"is_float", 1, 1, {kTruth, kElement}, element_test<is_float>},
    {"is_integer", 1, 1, {kTruth, kElement}, element_test<is_integer>},
    {"is_signed", 1, 1, {kTruth, kElement}, element_test<is_signed>},
    {"bits", 1, 1, {kNumber, kElement}, REWRITE_GIVES(Value::integer(bits_of(element(site, first))))},
    {"lowest", 1, 1, {kNumeric, kElement}, limit<-1>},
    {"highest", 1, 1, {kNumeric, kElement}, limit<1>},
    {"cast", 2, 2, {kNumeric, kNumeric, kElement}, cast},
    {"tensor", 2, 2, {kTerm, kType, kAny}, tensor},
    {"eval", 1, 1, {kTerm, kOperand}, eval},
    {"items", 1, 1, {kList, kTyped}, items},
    {"inline", 1, kMany, {kList, kOpaque, kOperand}, inline_body},
    {"outline", 2, 2, {kList, kList}, outline_body},
    {"shapes_in", 1, 1, {kList, kOpaque}, shapes_in},
    {"captures", 1, 1, {kNumber, kOpaque}, REWRITE_GIVES(Value::integer(body(site, first).captures))},
    {"origin", 1, 1, {kList | kNone}, origin},
    {"monomials", 1, 1, {kList, kNumeric}, monomials},
    {"broadcast_parts", 1, 1, {kList, kNumeric}, broadcast_parts},
    {"fail", 1, 1, {kAny, kString}, fail},
    REWRITE_MATH_FUNCTIONS(REWRITE_MATH_ROW)
};
// clang-format on

}  // namespace

std::span<const BuiltinFunction> builtin_functions() {
  return kFunctions;
}

Value call_builtin(const Site& site, size_t index, std::span<const Value> arguments) {
  const BuiltinFunction& function = kFunctions[index];
  if (arguments.size() < function.fewest || arguments.size() > function.most) {
    throw SourceError(site.span, fmt::format("{} cannot take {} arguments", function.name, arguments.size()));
  }
  const Value* missing = function.sees_unknown ? nullptr : first_missing(arguments);
  if (missing) return *missing;
  for (const Value& argument : arguments) {
    if (function.call != length) site.spend_on_walk(argument);
  }
  Value result = function.call(site, arguments);
  site.spend_on_walk(result);
  return result;
}

}  // namespace rewrite

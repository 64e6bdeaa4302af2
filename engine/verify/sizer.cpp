#include "engine/verify/sizer.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <numeric>
#include <set>

#include "engine/ir/walk.hpp"
#include "engine/onnx/model_file.hpp"
#include "engine/semantics/draft.hpp"
#include "engine/support/printable.hpp"

namespace rewrite {
namespace {

constexpr int64_t kMostInferredNodes = 500'000;
constexpr int kStarts = 8;
constexpr int64_t kWorkOfAnInference = 500;
constexpr int64_t kCostOfATry = 20;
constexpr int64_t kHighestGuessedRank = 5;
constexpr int64_t kLongestList = 8;
constexpr int64_t kLargestSize = 4096;
constexpr int64_t kMostInputElements = 1 << 26;
constexpr size_t kMostOfAKind = 4;

// Small sizes, those that strided networks need, and the factors and products of the numbers that did not
// fit.
std::set<int64_t> candidate_sizes(std::span<const int64_t> numbers) {
  std::set<int64_t> sizes{1,  2,  3,  4,  5,  6,  7,  8,   9,   10,  12, 14,
                          16, 24, 28, 32, 48, 64, 96, 128, 224, 256, 512};
  for (const int64_t number : numbers) {
    for (int64_t factor = 1; factor <= std::min(number, kLargestSize); ++factor) {
      if (number % factor == 0) sizes.insert(factor);
    }
    for (const int64_t other : numbers.first(std::min<size_t>(numbers.size(), 16))) {
      if (number > 0 && other > 0 && number <= kLargestSize / other) sizes.insert(number * other);
    }
  }
  return sizes;
}

std::string axis_name(const Node& input, size_t axis) {
  return fmt::format("{}[{}]", input.name, axis);
}

std::string rank_name(const Node& input) {
  return fmt::format("rank({})", input.name);
}

}  // namespace

Sizer::Sizer(const Context& context, const Graph& graph, std::function<Probe(const Sizing&)> probe)
    : context_(context),
      graph_(graph),
      probe_(std::move(probe)),
      goal_(2 * graph.nodes.size()),
      budget_(kMostInferredNodes) {
  for (const NodeId input : graph.inputs) {
    if (!onnx_io::default_value(graph.nodes[input])) declare(input);
  }
  base_.resize(variables_.size());
  for (size_t group = 0; group < groups_.size(); ++group) {
    groups_[group].formula = formula_of(variables_[groups_[group].members[0]].name);
    if (groups_[group].formula.empty()) free_.push_back(group);
  }
  // Different sizes for different names, so that a mix-up shows.
  for (size_t place = 0; place < free_.size(); ++place) {
    base_ = changed(base_, {&free_[place], 1}, static_cast<int64_t>(2 + place % 5));
  }
  if (variables_.empty()) return;
  outlooks_ = outlooks_of(context, graph);
  Verdict best = climb();
  // Early choices that suit the first nodes may rule out the later ones.
  Random random("restarts");
  for (int start = 1; probe_ && best.progress < goal_ && start < kStarts; ++start) {
    const Choice kept = base_;
    for (const size_t group : free_) base_ = changed(base_, {&group, 1}, random.between(1, 8));
    const Verdict found = climb();
    std::tie(best, base_) = found.progress > best.progress ? std::pair(found, base_) : std::pair(best, kept);
  }
  budget_ = kMostInferredNodes;
}

Sizer::Verdict Sizer::climb() {
  budget_ = kMostInferredNodes;
  Verdict best = judge(base_);
  while (best.progress < goal_ ? improve(best) || wander(best) : best.has_empty_output && improve(best)) {
  }
  return best;
}

bool Sizer::has_chosen_value(const Node& input) const {
  return probe_ && is_integer(input.type.element()) && bits_of(input.type.element()) >= 32 &&
         input.type.extents().size() <= 1 && input.type.count().value_or(INT64_MAX) <= kLongestList;
}

void Sizer::declare(NodeId id) {
  const Node& input = graph_.nodes[id];
  for (int64_t index = 0; has_chosen_value(input) && index < input.type.count(); ++index) {
    declare({.name = axis_name(input, index), .least = -1}, id, false);
  }
  if (!input.type.is_tensor()) return;
  if (!input.type.has_rank()) {
    declare({.name = rank_name(input), .most = kHighestGuessedRank}, id, true);
    for (size_t axis = 0; axis < kHighestGuessedRank; ++axis) {
      declare({axis_name(input, axis)}, id, axis == 0);
    }
  }
  for (size_t axis = 0; axis < input.type.extents().size(); ++axis) {
    const Extent& extent = input.type.extents()[axis];
    if (!extent.is_known()) declare({axis_name(input, axis)}, id, axis == 0);
    if (!extent.is_known() || extent.is_static()) continue;
    for (const Monomial& monomial : extent.monomials()) {
      for (const Symbol& symbol : monomial.symbols) {
        declare({symbol.name(), symbol, symbol.least().value_or(0)}, id, axis == 0);
      }
    }
  }
}

void Sizer::declare(Variable variable, NodeId input, bool is_leading) {
  auto group = std::ranges::find(groups_, variable.name,
                                 [&](const Group& any) { return variables_[any.members[0]].name; });
  if (group == groups_.end()) group = groups_.emplace(group);
  group->inputs.push_back(input);
  group->is_leading = group->is_leading || is_leading;
  if (variable.symbol && std::ranges::count(variables_, variable.symbol, &Variable::symbol) > 0) return;
  group->members.push_back(variables_.size());
  variables_.push_back(std::move(variable));
}

// Empty unless the name is a sum of products of numbers and other names.
std::vector<Sizer::Product> Sizer::formula_of(std::string_view name) const {
  std::vector<Product> sum;
  bool has_names = false;
  const std::string signed_terms = absl::StrReplaceAll(std::string(name), {{"-", "+-1*"}});
  for (const absl::string_view term : absl::StrSplit(signed_terms, '+')) {
    Product& product = sum.emplace_back();
    for (const absl::string_view spaced : absl::StrSplit(term, '*')) {
      const std::string factor(absl::StripAsciiWhitespace(spaced));
      const auto other = std::ranges::find(variables_, factor, &Variable::name);
      if (int number = 0; absl::SimpleAtoi(factor, &number)) {
        if (__builtin_mul_overflow(product.coefficient, number, &product.coefficient)) return {};
      } else if (other != variables_.end() && factor != name) {
        product.variables.push_back(other - variables_.begin());
        has_names = true;
      } else {
        return {};
      }
    }
  }
  return has_names ? sum : std::vector<Product>();
}

Sizer::Choice Sizer::changed(Choice choice, std::span<const size_t> groups, int64_t size) const {
  const auto set = [&](const Group& group, int64_t wanted) {
    for (const size_t member : group.members) {
      choice[member] = std::clamp(wanted, variables_[member].least, variables_[member].most);
    }
  };
  for (const size_t group : groups) {
    // -1 is meant for an element. It empties an extent only as a last resort, since empty tensors show
    // little.
    const bool is_extent = variables_[groups_[group].members[0]].least >= 0;
    set(groups_[group], size < 0 && is_extent && budget_ > kMostInferredNodes / 2 ? 1 : size);
  }
  for (const Group& group : groups_) {
    Extent total = 0;
    for (const Product& product : group.formula) {
      Extent term = product.coefficient;
      for (const size_t variable : product.variables) term = term * choice[variable];
      total = total + term;
    }
    if (!group.formula.empty()) set(group, total.number());
  }
  return choice;
}

Sizing Sizer::sizing_of(const Choice& choice, Sizes* sizes) const {
  Sizes own;
  for (size_t index = 0; index < variables_.size(); ++index) {
    if (variables_[index].symbol) own.emplace_back(*variables_[index].symbol, choice[index]);
  }
  const auto chosen = [&](const std::string& name) {
    return choice[std::ranges::find(variables_, name, &Variable::name) - variables_.begin()];
  };
  Sizing sizing;
  std::vector<std::string> words;
  for (const Group& group : groups_) {
    if (!variables_[group.members[0]].symbol) continue;
    std::set<int64_t> distinct;
    for (const size_t member : group.members) distinct.insert(choice[member]);
    words.push_back(
        fmt::format("{}={}", printable_name(variables_[group.members[0]].name), fmt::join(distinct, "|")));
  }
  for (const NodeId id : graph_.inputs) {
    const Node& input = graph_.nodes[id];
    Tensor& value = sizing.values.emplace_back(onnx_io::default_value(input).value_or(Tensor()));
    if (value.is_absent() && has_chosen_value(input)) {
      value = Tensor(input.type.element(), input.type.shape());
      for (int64_t index = 0; index < value.count(); ++index) {
        value.set(index, chosen(axis_name(input, index)));
      }
    }
    if (!value.is_absent() || !input.type.is_tensor()) {
      sizing.types.push_back(value.is_absent() ? input.type : value.type());
      continue;
    }
    Shape shape = input.type.has_rank() ? static_shape(input.type, own) : Shape(chosen(rank_name(input)));
    bool is_named = input.type.has_rank();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (input.type.has_rank() && input.type.extents()[axis].is_known()) continue;
      shape[axis] = chosen(axis_name(input, axis));
      is_named = false;
    }
    sizing.types.push_back(Type::of_shape(input.type.element(), shape));
    if (!is_named) {
      words.push_back(fmt::format("{}: [{}]", printable_name(input.name), fmt::join(shape, ", ")));
    }
  }
  sizing.text = fmt::format("{}", fmt::join(words, ", "));
  if (sizes) *sizes = std::move(own);
  return sizing;
}

Sizer::Verdict Sizer::judge(const Choice& choice) {
  Verdict verdict;
  if (budget_ < 0) return verdict;
  budget_ -= kCostOfATry;
  Sizes sizes;
  const Sizing sizing = sizing_of(choice, &sizes);
  Draft draft(context_);
  std::vector<Id> terms(graph_.nodes.size(), kNoId);
  for (size_t place = 0; place < graph_.inputs.size(); ++place) {
    const Node& input = graph_.nodes[graph_.inputs[place]];
    const Type& type = sizing.types[place];
    const bool is_chosen = !input.type.count() && type.has_rank();
    if (is_chosen && element_count(type.shape()).value_or(INT64_MAX) > kMostInputElements) return verdict;
    const Tensor& value = sizing.values[place];
    terms[graph_.inputs[place]] = value.is_absent() ? draft.input({type}) : draft.literal(value);
  }
  for (NodeId id = 0; id < graph_.nodes.size(); ++id, --budget_) {
    for_each_inner_node(graph_.nodes[id], [&](const Node&) { --budget_; });
    if (terms[id] != kNoId) continue;
    const Node node = with_numbers(context_, graph_.nodes[id], sizes);
    Operands operands;
    for (const NodeId operand : node.operands) operands.push_back(terms[operand]);
    draft.steps = 0;
    const Value term =
        draft.apply(node.head(), operands,
                    outlooks_[id].is_declared ? Draft::Leniency::kNone : Draft::Leniency::kOfInput);
    if (!term.is_missing()) {
      terms[id] = term.id();
      continue;
    }
    verdict = {id, id};
    std::vector<Type> types;
    for (const Id operand : operands) {
      const Facts& facts = draft.facts(operand);
      types.push_back(facts.type);
      if (facts.type.element() != Element::kI64 || facts.type.count() > kLongestList) continue;
      const Value elements = facts.values();
      Shape positive;
      for (const Value& element : elements.items()) {
        verdict.numbers.push_back(element.extent().number());
        positive.push_back(std::max<int64_t>(1, verdict.numbers.back()));
      }
      verdict.held = types[0].count().value_or(0);
      verdict.wanted = element_count(positive).value_or(0);
    }
    verdict.note_operands(types);
    for (const Value& attribute : node.attributes.items()) {
      if (attribute.is(Value::Kind::kInteger)) verdict.numbers.push_back(attribute.integer());
    }
    return verdict;
  }
  const Probe run = probe_ ? probe_(sizing) : Probe();
  budget_ -= run.work / kWorkOfAnInference;
  if (run.failed_node) {
    verdict = {graph_.nodes.size() + *run.failed_node, *run.failed_node};
    verdict.note_operands(run.operands);
    return verdict;
  }
  verdict.progress = goal_;
  verdict.has_empty_output = std::ranges::any_of(graph_.outputs, [&](const Graph::Output& output) {
    return draft.facts(terms[output.node]).type.count() == 0;
  });
  return verdict;
}

void Sizer::Verdict::note_operands(std::span<const Type> types) {
  for (const Type& type : types) {
    const std::span<const Extent> first = types[0].extents();
    for (size_t axis = 0; axis < type.extents().size(); ++axis) {
      numbers.push_back(type.extents()[axis].number());
      clashes += first.size() == type.extents().size() && first[axis] != type.extents()[axis] ? 1 : 0;
    }
  }
}

bool Sizer::improve(Verdict& best) {
  std::vector<std::vector<size_t>> moves{{}, free_};
  for (const size_t group : free_) {
    if (!groups_[group].is_leading) moves[0].push_back(group);
  }
  for (const size_t group : best.has_empty_output ? free_ : groups_behind(best.node)) {
    moves.push_back({group});
  }
  const auto takes = [&](const Choice& choice) {
    if (choice == base_) return false;
    Verdict verdict = judge(choice);
    if (std::pair(verdict.progress, !verdict.has_empty_output) <=
        std::pair(best.progress, !best.has_empty_output)) {
      return false;
    }
    best = std::move(verdict);
    base_ = choice;
    return true;
  };
  // A size of 1 would fit by broadcasting, and show little.
  std::set<int64_t> candidates = candidate_sizes(best.numbers);
  std::vector<int64_t> sizes(++candidates.begin(), candidates.end());
  sizes.push_back(1);
  if (probe_) sizes.push_back(-1);
  for (const int64_t size : sizes) {
    for (const std::vector<size_t>& move : moves) {
      if (takes(changed(base_, move, size))) return true;
    }
  }
  // One name may stand for several sizes, and a name that reads as a formula may be none.
  for (const int64_t size : sizes) {
    for (const Group& group : groups_) {
      if (group.members.size() == 1 && group.formula.empty()) continue;
      for (const size_t member : group.members) {
        Choice choice = base_;
        choice[member] = size;
        if (takes(choice)) return true;
      }
    }
  }
  return false;
}

std::vector<size_t> Sizer::groups_behind(NodeId node) const {
  std::vector<bool> is_behind(graph_.nodes.size());
  is_behind[node] = true;
  for (NodeId id = node + 1; id-- > 0;) {
    for (const NodeId operand : graph_.nodes[id].operands) {
      is_behind[operand] = is_behind[operand] || is_behind[id];
    }
  }
  std::vector<size_t> found;
  std::ranges::copy_if(free_, std::back_inserter(found), [&](size_t group) {
    return std::ranges::any_of(groups_[group].inputs, [&](NodeId input) { return is_behind[input]; });
  });
  return found;
}

// Looks for one more change that takes the choice as far as it was, such as a size that makes a count
// divisible.
void Sizer::mend(Choice& choice, Verdict& verdict, size_t progress, Random& random) {
  constexpr int kTries = 24;
  const std::vector<size_t> movable = groups_behind(verdict.node);
  for (int tried = 0; tried < kTries && !movable.empty(); ++tried) {
    const size_t group = random.pick(movable);
    int64_t size = verdict.numbers.empty() ? 1 : random.pick(verdict.numbers);
    if (size > 0 && size <= kLargestSize && random.chance(0.5)) {
      size *= std::clamp<int64_t>(random.pick(verdict.numbers), 1, 16);
    }
    const size_t variable = groups_[group].members[0];
    const bool is_element = variables_[variable].least < 0;
    if (is_element && random.chance(0.3)) size = -1;
    if (verdict.held > 0 && verdict.wanted > 0 && choice[variable] > 0 && random.chance(0.7)) {
      // Cancels the factors by which the two counts differ, as far as this number can.
      const int64_t common = std::gcd(verdict.held, verdict.wanted);
      const int64_t missing = (is_element ? verdict.held : verdict.wanted) / common;
      const int64_t spare = (is_element ? verdict.wanted : verdict.held) / common;
      size = choice[variable] / std::gcd(choice[variable], spare) * std::min(missing, kLargestSize + 1);
    }
    if (size == 0 || size > kLargestSize) continue;
    Choice mended = changed(choice, {&group, 1}, size);
    Verdict again = judge(mended);
    if (again.progress < progress) continue;
    choice = std::move(mended);
    verdict = std::move(again);
    return;
  }
}

// A step may break an earlier node, if two extents have to change together.
bool Sizer::wander(Verdict& best) {
  const std::vector<size_t> suspects = groups_behind(best.node);
  Random random(fmt::format("{}", fmt::join(base_, " ")));
  Choice here = base_;
  Verdict current = best;
  while (!suspects.empty() && budget_ > 0) {
    if (current.progress < best.progress && random.chance(0.02)) {
      std::tie(here, current) = std::tie(base_, best);
    }
    const std::vector<size_t> movable =
        current.progress < best.progress ? groups_behind(current.node) : suspects;
    Choice next = here;
    do {
      const size_t group = random.pick(movable.empty() ? suspects : movable);
      const int64_t seen = current.numbers.empty() ? 0 : random.pick(current.numbers);
      const bool takes_seen = seen > 0 && seen <= kLargestSize && random.chance(0.6);
      next = changed(std::move(next), {&group, 1},
                     takes_seen ? seen : random.between(probe_ && random.chance(0.3) ? -1 : 1, 6));
    } while (random.chance(0.4));
    Verdict verdict = judge(next);
    if (verdict.progress < current.progress && random.chance(verdict.wanted > 0 ? 0.9 : 0.3)) {
      mend(next, verdict, current.progress, random);
    }
    if (verdict.progress > best.progress) {
      best = std::move(verdict);
      base_ = std::move(next);
      return true;
    }
    const bool is_no_worse =
        std::pair(verdict.progress, current.clashes) >= std::pair(current.progress, verdict.clashes);
    if (is_no_worse || random.chance(verdict.progress == current.progress ? 0.15 : 0.05)) {
      here = std::move(next);
      current = std::move(verdict);
    }
  }
  return false;
}

std::vector<Sizing> Sizer::several() {
  std::vector<Choice> choices{base_};
  const auto is_new = [&](const Choice& choice) { return std::ranges::count(choices, choice) == 0; };
  const auto each_alone = [&](int64_t size) {
    const size_t enough = choices.size() + kMostOfAKind;
    for (const size_t group : free_) {
      const Choice choice = changed(base_, {&group, 1}, size);
      if (choices.size() < enough && is_new(choice) && is_valid(choice)) choices.push_back(choice);
    }
  };
  // All at once if that is valid, as extents may depend on each other, and else as many as can be.
  const auto all_together = [&](const auto& resize) {
    Choice all = base_;
    const auto resized = [&](const Choice& choice, const size_t& group) {
      return changed(choice, {&group, 1}, resize(base_[groups_[group].members[0]]));
    };
    for (const size_t group : free_) all = resized(all, group);
    if (is_new(all) && !is_valid(all)) {
      all = base_;
      for (const size_t group : free_) {
        if (const Choice more = resized(all, group); is_valid(more)) all = more;
      }
    }
    if (is_new(all)) choices.push_back(all);
  };
  all_together([](int64_t) { return 1; });
  each_alone(0);
  all_together([](int64_t size) { return size < 8 ? 2 * size + 3 : size + size / 2; });
  each_alone(1);
  all_together([](int64_t) { return 0; });

  const size_t enough = choices.size() + kMostOfAKind;
  for (const Group& group : groups_) {
    for (const size_t member : std::span(group.members).first(std::min(group.members.size(), kMostOfAKind))) {
      for (const int64_t size : {base_[member] + 1, int64_t{1}}) {
        Choice choice = base_;
        choice[member] = size;
        if (group.members.size() == 1 || choices.size() == enough || !is_new(choice)) continue;
        if (is_valid(choice)) choices.push_back(choice);
      }
    }
  }
  std::vector<Sizing> sizings;
  for (const Choice& choice : choices) sizings.push_back(sizing_of(choice));
  return sizings;
}

}  // namespace rewrite

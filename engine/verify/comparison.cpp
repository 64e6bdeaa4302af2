#include "engine/verify/comparison.hpp"

#include <fmt/format.h>

#include "engine/onnx/calls.hpp"
#include "engine/semantics/rulebook.hpp"
#include "engine/support/activity.hpp"
#include "engine/support/printable.hpp"
#include "engine/verify/inputs.hpp"

namespace rewrite {
namespace {

using enum Agreement::Kind;

constexpr int64_t kMostMadeUpElements = 1 << 26;
constexpr int64_t kWorkOfANode = 2000;
constexpr size_t kMostGuesses = 200;
constexpr int64_t kMostWorkForGuesses = 100'000'000;

// All bodies of a node capture the same values.
const Body* first_body(const Node& node) {
  const auto found = std::ranges::find_if(node.attributes.items(), &Value::payload<Body>);
  return found == node.attributes.items().end() ? nullptr : found->payload<Body>();
}

std::span<const NodeId> own_operands(const Node& node) {
  const Body* body = first_body(node);
  return std::span(node.operands).first(node.operands.size() - (body ? body->captures : 0));
}

Value attribute_named(const Node& node, std::string_view name) {
  const std::optional<size_t> index = node.op->attribute_index(name);
  return index ? node.attribute(*index) : Value();
}

// Bodies aside, which rewriting changes.
bool has_attributes_of(const Node& node, const Node& other) {
  return std::ranges::all_of(other.op->attributes, [&](const std::string& name) {
    const Value own = attribute_named(node, name);
    const Value wanted = attribute_named(other, name);
    return (own.payload<Body>() && wanted.payload<Body>()) || onnx_io::is_same_attribute(own, wanted);
  });
}

bool holds_codes(const Held& held) {
  return held.is_rounded && held.value.tensor && Layers::are_codes(held.value.tensor->element());
}

std::string describe(const Run& run, NodeId id) {
  const std::string op = printable_name(run.graph().nodes[id].op->name);
  return run.label(id).empty() ? op : fmt::format("'{}', from {},", printable_name(run.label(id)), op);
}

Tensor ones(const Type& type) {
  Tensor tensor(type.element(), type.shape());
  for (int64_t index = 0; index < tensor.count(); ++index) tensor.set(index, int64_t{1});
  return tensor;
}

// Static types that fit what is known of a result. No rewrite can rest on more, so any of them will do that
// suits the ops which read it. Results tend to be like the first operand, a part of it, or indices into it.
std::vector<Type> likely_types(const Type& known, const Type& operand, std::span<const Shape> neighbours,
                               Sizes sizes) {
  const Shape like = operand.count() ? operand.shape() : Shape{2};
  std::vector<Shape> shapes{like, {like.rbegin(), like.rend()}, {std::ssize(like), 2}, {2}, {},
                            {1},  Shape(like.size(), 1)};
  shapes.insert(shapes.end(), neighbours.begin(), neighbours.end());
  if (known.has_rank()) {
    const Shape own = static_shape(known, sizes);
    shapes.insert(shapes.begin() + 1, own);
    for (const int64_t size : {1, 3, 4}) {
      Shape& other = shapes.emplace_back(own);
      for (size_t axis = 0; axis < own.size(); ++axis) {
        other[axis] = known.extents()[axis].is_known() ? own[axis] : size;
      }
    }
    if (std::ranges::all_of(known.extents(), &Extent::is_known)) shapes = {own};
  }
  std::vector<Type> types;
  for (const Element element :
       {known.element(), operand.element(), Element::kI64, Element::kF32, Element::kBool}) {
    for (const Shape& shape : shapes) {
      const Type type = Type::of_shape(element, shape);
      const bool fits = is_computable(element) && type.count().value_or(INT64_MAX) <= kMostMadeUpElements &&
                        join(known, type);
      if (fits && std::ranges::count(types, type) == 0) types.push_back(type);
    }
  }
  return types;
}

// The values for a body's own inputs, which line up with the last of its node's own operands. The last
// `sliced` lose their first axis, as those of a scan do, and the first may be a counter. Nothing if one
// cannot have a value of its type.
std::optional<std::vector<Held>> own_inputs(const Body& body, const Run& run, const Node& node, size_t sliced,
                                            bool counts_from_zero) {
  const std::span<const NodeId> operands = own_operands(node);
  const size_t count = body.graph.inputs.size() - body.captures;
  std::vector<Held> inputs;
  for (size_t place = 0; place < count; ++place) {
    const Node& input = body.graph.nodes[body.graph.inputs[place]];
    if (count - place > operands.size()) return std::nullopt;
    Held held = run[operands[operands.size() - (count - place)]];
    Random random(input.name);
    if (counts_from_zero && place == 0 && is_integer(input.type.element())) {
      held = Held::of(Tensor(input.type.element(), {}));
    } else if (held.type.is_absent() && is_computable(input.type.element())) {
      held = Held::of(sample(input.type.element(), {}, Flavor::kPositive, random));
    } else if (count - place <= sliced) {
      if (!held.type.count() || held.type.extents().empty() || !is_computable(held.type.element())) {
        return std::nullopt;
      }
      held = Held::of(sample_input(
          Type::of_shape(held.type.element(), std::span<const int64_t>(held.type.shape()).subspan(1)),
          random));
    }
    if (!join(input.type, held.type)) return std::nullopt;
    inputs.push_back(std::move(held));
  }
  return inputs;
}

std::vector<Held> with_captures(std::vector<Held> inputs, const Run& run, const Node& node) {
  for (const NodeId operand : std::span(node.operands).subspan(own_operands(node).size())) {
    inputs.push_back(run[operand]);
  }
  return inputs;
}

}  // namespace

Comparison::Comparison(Trial& trial, const Graph& before, std::span<const Held> inputs, const Sizes& sizes)
    : trial_(trial), before_(trial.context, before, inputs, sizes) {
  Activity running("running the input", before.nodes.size());
  for (NodeId id = 0; id < before.nodes.size(); ++id, running.advance()) {
    const Node& node = before.nodes[id];
    const Held& held = before_.evaluate(id);
    failed_node_ = id;
    if (held.is_invalid) {
      invalidity_ = fmt::format("{} fails: {}", describe(before_, id), held.value.problem);
      suspect_ = held.guessed;
      return;
    }
    if (node.is(Builtin::kInput)) continue;
    if (!node.name.empty()) named_[node.name] = id;
    // A node with bodies that has a meaning gives way to it, and may leave its name to another of its kind.
    const bool is_opened = first_body(node) && before_.outlook(id).has_meaning;
    if (first_body(node) ? !is_opened : !held.has_value()) candidates_[node.op->name].push_back(id);
    hides_failures_ = hides_failures_ || (first_body(node) && !held.has_value());
    if (!held.has_value()) stand_in(id);
    if (holds_codes(held)) layers_.add(*held.value.tensor);
    if (node.op->is_operation()) trial_.work += kWorkOfANode + held.type.count().value_or(0);
    if (trial_.work > trial_.most_work) {
      invalidity_ = "it is too much work";
      return;
    }
  }
}

Comparison Comparison::fitted(Trial& trial, const Graph& before, std::span<const Held> inputs,
                              const Sizes& sizes) {
  const int64_t most_work = trial.work + kMostWorkForGuesses;
  for (size_t guesses = 0;; ++guesses) {
    Comparison comparison(trial, before, inputs, sizes);
    const bool is_own =
        std::ranges::any_of(before.nodes, [&](const Node& node) { return &node == comparison.suspect_; });
    if (!is_own) return comparison;
    std::vector<Shape>& neighbours = trial.neighbours[comparison.suspect_];
    for (const Type& type : comparison.failed_operands()) {
      if (type.count() && std::ranges::count(neighbours, type.shape()) == 0) {
        neighbours.push_back(type.shape());
      }
    }
    size_t& rejections = trial.rejections[comparison.suspect_];
    rejections = guesses < kMostGuesses && trial.work < most_work ? rejections + 1 : SIZE_MAX;
  }
}

std::vector<Type> Comparison::failed_operands() const {
  std::vector<Type> types;
  for (const NodeId operand : before_.graph().nodes[failed_node_].operands) {
    types.push_back(before_[operand].type);
  }
  return types;
}

void Comparison::stand_in(NodeId id) {
  const Node& node = before_.graph().nodes[id];
  Held& held = before_[id];
  held.identity = ++trial_.identities;
  bool is_free = true;  // No rule can know more of it than its type.
  for (const NodeId operand : node.operands) {
    const Held& given = before_[operand];
    if (given.has_value()) continue;
    if (held.doubt.empty()) held.doubt = given.doubt;
    is_free = is_free && given.type.element() != Element::kUnknown && !is_computable(given.type.element());
  }
  if (node.op->index == kLocalOp && !onnx_io::is_of_the_standard(*node.op)) {
    held.doubt = fmt::format("no rule says what {} computes", printable_name(node.op->name));
  }
  const Definition* definition = trial_.context.rulebook().definition(*node.op);
  is_free = is_free || !definition || definition->legalizations.empty();

  if (!is_free) return;

  // What the file declares may be stale, but it is likelier to fit the next op than a guess.
  Type like;
  for (NodeId source = id; !like.count() && !before_.graph().nodes[source].operands.empty();) {
    source = before_.graph().nodes[source].operands[0];
    like = before_[source].type;
  }
  const std::vector<Type> types = likely_types(join(held.type, node.type).value_or(held.type), like,
                                               trial_.neighbours[&node], before_.sizes());
  const size_t rejections = trial_.rejections[&node];
  if (rejections >= 2 * types.size()) return;
  const Type& type = types[rejections % types.size()];
  Random random(fmt::format("{}", id));
  held.value = {rejections < types.size() ? sample_input(type, random) : ones(type)};
  held.type = type;
  held.guessed = &node;
}

Agreement Comparison::agreement(const Held& expected, const Held& actual) const {
  if (expected.identity != 0 && expected.identity == actual.identity) return {};
  if (expected.guessed && !actual.guessed && expected.has_value() && actual.has_value() &&
      difference(expected.value, actual.value, trial_.tolerance)) {
    return {kUnknown, fmt::format("it rests on {}, which cannot be computed and is gone",
                                  printable_name(expected.guessed->op->name))};
  }
  if (actual.is_invalid) return {kDifferent, "it has no value: " + actual.value.problem};
  if (!actual.has_value()) return {kUnknown, actual.value.problem};
  if (!expected.has_value()) return {kUnknown, expected.value.problem};
  Tolerance tolerance = trial_.tolerance;
  if (!expected.is_rounded) tolerance.steps = 0;
  // Runtimes keep half floats wide between ops as they please, so even an exact rewrite may round them
  // otherwise.
  if (is_half(expected.type.element()) && !trial_.is_end_to_end && tolerance.relative == 0) {
    tolerance = Tolerance::of(Fidelity::kRounding);
  }
  const std::optional<std::string> found = difference(expected.value, actual.value, tolerance);
  return found ? Agreement{kDifferent, *found} : Agreement{};
}

Comparison::Result Comparison::with(const Graph& after, std::span<const Held> inputs, bool trusts_names) {
  Result result;
  Run run(trial_.context, after, inputs, before_.sizes());
  Activity running("running the output", after.nodes.size());
  for (NodeId id = 0; id < after.nodes.size() && result.difference.empty(); ++id, running.advance()) {
    if (after.nodes[id].is(Builtin::kInput)) continue;
    const Held& held = run.evaluate(id);
    // The first graph may fail just as well, and then the trial shows nothing.
    if (held.is_invalid && hides_failures_) {
      result.outputs.assign(after.outputs.size(), {kUnknown, held.value.problem});
      return result;
    }
    if (!held.is_invalid && (!held.has_value() || first_body(after.nodes[id]))) match(run, id, result);
    if (result.difference.empty()) compare_named(run, id, trusts_names, result);
    align_codes(run[id]);
  }
  for (size_t index = 0; index < after.outputs.size() && result.difference.empty(); ++index) {
    const Graph::Output& output = before_.graph().outputs[index];
    const Held& expected = before_[output.node];
    Agreement found = agreement(expected, run[after.outputs[index].node]);
    if (found.kind == kDifferent) {
      const std::string name = output.name.empty() ? fmt::format("{}", index) : printable_name(output.name);
      result.difference = fmt::format("the output '{}' differs after rewriting: {}", name, found.reason);
    }
    result.outputs.push_back(expected.doubt.empty() ? std::move(found) : Agreement{kUnknown, expected.doubt});
  }
  return result;
}

bool Comparison::is_twin(NodeId candidate, const Run& after, NodeId id) const {
  const Node& first = before_.graph().nodes[candidate];
  const Node& second = after.graph().nodes[id];
  return first.results == second.results && has_attributes_of(first, second) &&
         has_attributes_of(second, first) &&
         std::ranges::equal(own_operands(first), own_operands(second), [&](NodeId expected, NodeId actual) {
           return agreement(before_[expected], after[actual]).kind == kSame;
         });
}

void Comparison::match(Run& after, NodeId id, Result& result) {
  const Node& node = after.graph().nodes[id];
  std::vector<NodeId>& candidates = candidates_[node.op->name];
  auto found = std::ranges::find_if(candidates, [&](NodeId candidate) {
    return before_.label(candidate) == after.label(id) && is_twin(candidate, after, id);
  });
  Agreement bodies = found == candidates.end() ? Agreement{kUnknown} : compare_bodies(*found, after, id);
  // A node may have lost its name, or taken that of one which is gone.
  if (bodies.kind != kSame) {
    const auto other = std::ranges::find_if(candidates, [&](const NodeId& candidate) {
      return &candidate != std::to_address(found) && is_twin(candidate, after, id) &&
             compare_bodies(candidate, after, id).kind == kSame;
    });
    if (other != candidates.end()) std::tie(found, bodies) = std::pair(other, Agreement());
  }
  Held& held = after[id];
  const bool is_first_gap = !held.has_value() && std::ranges::all_of(node.operands, [&](NodeId operand) {
    return after[operand].has_value() || after[operand].identity != 0;
  });
  if (found == candidates.end()) {
    if (is_first_gap) held.value.problem += fmt::format(", and {} is not as it was", describe(after, id));
    return;
  }
  const NodeId twin = *found;
  std::rotate(found, found + 1, candidates.end());

  if (first_body(node)) {
    if (bodies.kind == kDifferent) {
      result.difference = fmt::format("in {} {}", describe(after, id), bodies.reason);
      return;
    }
    result.bodies[std::string(after.label(id))] = bodies;
    if (bodies.kind == kUnknown) {
      failed_node_ = twin;
      return;
    }
  }
  if (held.has_value() || before_[twin].identity == 0) return;
  if (is_first_gap && node.op->is_operation()) trial_.matched_ops.insert(node.op->name);
  held = before_[twin];
}

Agreement Comparison::compare_bodies(NodeId twin, const Run& after, NodeId id) {
  const Node& first = before_.graph().nodes[twin];
  Agreement worst;
  for (const std::string& name : first.op->attributes) {
    const Value expected = attribute_named(first, name);
    const Value actual = attribute_named(after.graph().nodes[id], name);
    if (!expected.payload<Body>()) continue;
    const Agreement found = compare_body(*expected.payload<Body>(), *actual.payload<Body>(), twin, after, id);
    if (found.kind > worst.kind) {
      worst = {found.kind, fmt::format("in its {}, {}", printable_name(name), found.reason)};
    }
  }
  return worst;
}

Agreement Comparison::compare_body(const Body& first, const Body& second, NodeId twin, const Run& after,
                                   NodeId id) {
  const Node& holder = before_.graph().nodes[twin];
  const size_t count = first.graph.inputs.size() - first.captures;
  if (second.graph.inputs.size() - second.captures != count ||
      second.graph.outputs.size() != first.graph.outputs.size()) {
    return {kUnknown, "the inputs or outputs have changed"};
  }
  for (size_t way = 0; way <= 2 * count + (count > 0 ? 1 : 0); ++way) {
    const std::optional<std::vector<Held>> own = own_inputs(first, before_, holder, way / 2, way % 2 == 1);
    if (!own) continue;
    Comparison inner =
        Comparison::fitted(trial_, first.graph, with_captures(*own, before_, holder), before_.sizes());
    if (!inner.invalidity().empty()) continue;
    const Result result =
        inner.with(second.graph, with_captures(*own, after, after.graph().nodes[id]), false);
    if (!result.difference.empty()) return {kDifferent, result.difference};
    const auto gap = std::ranges::find(result.outputs, kUnknown, &Agreement::kind);
    if (gap != result.outputs.end()) return *gap;
    for (const auto& [label, found] : result.bodies) {
      if (found.kind == kUnknown) return found;
    }
    return {};
  }
  // A branch that fails on these inputs is not taken, and a node that has a value has run what it needs.
  if (count == 0 || before_[twin].identity == 0) return {};
  return {kUnknown, "no inputs were found on which it runs"};
}

void Comparison::compare_named(Run& after, NodeId id, bool trusts_names, Result& result) {
  const Node& node = after.graph().nodes[id];
  const auto twin = named_.find(node.name);
  Held& held = after[id];
  if (twin == named_.end() || node.is(Builtin::kConstant) || held.identity != 0) return;
  const Held& expected = before_[twin->second];
  const Agreement found = agreement(expected, held);
  if (found.kind == kDifferent && trusts_names && !trial_.is_end_to_end) {
    result.difference = fmt::format("{} differs after rewriting: {}", describe(after, id), found.reason);
  }
  if (found.kind != kSame) return;
  ++result.named_values;
  // Only rounding is taken away. A small value may be wholly wrong and yet agree, until a later op scales it
  // up.
  const Tolerance rounding{.relative = Tolerance::of(Fidelity::kRounding).relative, .floor = 0};
  if (!trial_.is_end_to_end && !difference(expected.value, held.value, rounding)) held.value = expected.value;
}

void Comparison::align_codes(Held& held) {
  if (!holds_codes(held)) return;
  if (const std::optional<Tensor> layer = layers_.nearest(*held.value.tensor, trial_.tolerance.steps)) {
    held.value.tensor = layer;
    trial_.is_layered = true;
  }
}

}  // namespace rewrite

#include "kernels/loops/expand.hpp"

#include <algorithm>

namespace rewrite::loops {
namespace {

using enum ScalarOp;

class Expander {
 public:
  Expander(Builder& builder, const Compute& compute, std::span<const Shape> shapes, const Ids& index,
           const Reader& read)
      : builder_(builder), compute_(compute), shapes_(shapes), read_(read), variables_(index) {
    for (size_t variable = index.size(); variable < compute.ranges.size(); ++variable) {
      variables_.push_back(builder.variable(compute.ranges[variable]));
    }
  }

  Expansion run() && {
    done_.reserve(compute_.nodes.size());
    for (const ScalarNode& node : compute_.nodes) {
      Expansion result = expand(node);
      // Nested branches could otherwise double the list at each level.
      constexpr size_t kMostDemands = 64;
      if (result.demands.size() > kMostDemands) result.demands = {{all_met(builder_, result.demands)}};
      if (result.demands.empty()) builder_.vouch_for(result.value);
      done_.push_back(std::move(result));
    }
    return std::move(done_.back());
  }

 private:
  void demand(Expansion& result, const Ids& options) const {
    const Expression& first = builder_[options.front()];
    if (first.is_constant() && first.integer != 0) return;
    if (std::ranges::find(result.demands, options) == result.demands.end()) result.demands.push_back(options);
  }

  Expansion expand(const ScalarNode& node) {
    if (node.op == kConstant) return {builder_.constant(node.type, node.integer, node.real)};
    if (node.op == kVariable) return {variables_[node.integer]};
    if (node.op == kSelect) return select(node);
    if (node.op >= kReduceSum && node.op <= kReduceMin) return reduce(node);

    Expansion result;
    Ids arguments;
    for (const uint32_t argument : node.arguments) {
      arguments.push_back(done_[argument].value);
      for (const Ids& options : done_[argument].demands) demand(result, options);
    }
    if (node.op == kLoad) {
      load(node, arguments, result);
    } else if (node.op == kCast) {
      result.value = builder_.cast(arguments[0], static_cast<Element>(node.integer), node.type);
    } else {
      if (divides_integers(node)) {
        const Id is_zero = builder_.apply(kEqual, {arguments[1], builder_.zero(node.type)});
        demand(result, {builder_.apply(kNot, {is_zero})});
      }
      result.value = builder_.apply(node.op, arguments);
    }
    return result;
  }

  void load(const ScalarNode& node, const Ids& index, Expansion& result) {
    const Shape& shape = shapes_[node.integer];
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      demand(result, {builder_.apply(kLessEqual, {builder_.integer(0), index[axis]})});
      demand(result, {builder_.apply(kLess, {index[axis], builder_.integer(shape[axis])})});
    }
    const Expansion element = read_(static_cast<uint32_t>(done_.size()), index);
    for (const Ids& options : element.demands) demand(result, options);
    result.value = builder_.cast(element.value, node.type, node.type);
  }

  Expansion select(const ScalarNode& node) {
    Expansion result = done_[node.arguments[0]];
    const Id condition = result.value;
    for (const bool outcome : {true, false}) {
      if (builder_[condition].is_constant() && (builder_[condition].integer != 0) != outcome) continue;
      for (Ids options : done_[node.arguments[outcome ? 1 : 2]].demands) {
        const auto is_implied = [&](Id claim) { return builder_.implies(condition, outcome, claim); };
        if (std::ranges::any_of(options, is_implied)) continue;
        if (!builder_[condition].is_constant()) {
          options.push_back(outcome ? builder_.apply(kNot, {condition}) : condition);
        }
        demand(result, options);
      }
    }
    result.value = builder_.select(condition, done_[node.arguments[1]].value, done_[node.arguments[2]].value);
    return result;
  }

  Expansion reduce(const ScalarNode& node) {
    const int64_t length =
        element_count(std::span(compute_.ranges).subspan(node.integer, node.count)).value_or(INT64_MAX);
    if (length == 0) {
      const Expression identity = identity_of({.op = node.op, .type = node.type});
      return {builder_.constant(node.type, identity.integer, identity.real)};
    }
    const Ids variables(variables_.begin() + node.integer, variables_.begin() + node.integer + node.count);
    const Expansion& body = done_[node.arguments[0]];
    const bool is_long = node.op == kReduceSum && node.type == Element::kF32 && length > kLongestNarrowSum;
    const Element type = is_long ? Element::kF64 : node.type;
    const Id total = builder_.reduce(node.op, variables, builder_.cast(body.value, type, type));
    Expansion result{builder_.cast(total, node.type, node.type)};
    if (!body.demands.empty()) {
      demand(result, {builder_.reduce(kReduceMin, variables, all_met(builder_, body.demands))});
    }
    return result;
  }

  Builder& builder_;
  const Compute& compute_;
  std::span<const Shape> shapes_;
  const Reader& read_;
  Ids variables_;                // What stands for each of the compute's.
  std::vector<Expansion> done_;  // For each of its nodes so far.
};

}  // namespace

Expansion expand(Builder& builder, const Compute& compute, std::span<const Shape> shapes, const Ids& index,
                 const Reader& read) {
  return Expander(builder, compute, shapes, index, read).run();
}

Id all_met(Builder& builder, const std::vector<Ids>& demands) {
  Id all = builder.truth(true);
  for (const Ids& options : demands) {
    Id any = builder.truth(false);
    for (const Id option : options) any = builder.apply(kMax, {any, option});
    all = builder.apply(kMin, {all, any});
  }
  return all;
}

Program program_of(const Compute& compute, std::span<const Tensor> operands) {
  std::vector<Shape> shapes;
  shapes.reserve(operands.size());
  for (const Tensor& operand : operands) shapes.push_back(operand.shape());

  Builder builder;
  const Ids axes = builder.variables(compute.shape);
  const Expansion element = expand(builder, compute, shapes, axes, [&](uint32_t load, const Ids& index) {
    const int64_t operand = compute.nodes[load].integer;
    const Tensor& tensor = operands[operand];
    return Expansion{
        builder.load(operand, tensor.element(), tensor.count(), builder.ravel(index, tensor.shape()))};
  });
  const Id valid = all_met(builder, element.demands);
  return std::move(builder).finish(axes, element.value, valid);
}

}  // namespace rewrite::loops

#include "tools/authoring/samples.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "engine/interpret/literal.hpp"

namespace rewrite {
namespace {

using Sizes = std::vector<std::pair<std::string, int64_t>>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double sample_real(Flavor flavor, Random& random) {
  constexpr double kEdges[] = {
      0.0, -0.0, 1, -1, kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN()};
  if (flavor == Flavor::kEdges && random.chance(0.4)) return random.pick(kEdges);
  if (flavor == Flavor::kRound)
    return static_cast<double>(random.between(-4, 4)) / (random.chance(0.8) ? 1 : 2);
  if (flavor == Flavor::kPositive || flavor == Flavor::kIndices) return 0.125 + 2 * random.fraction();
  return 8 * random.fraction() - 4;
}

int64_t sample_integer(Element element, Flavor flavor, Random& random) {
  if (element == Element::kBool) return random.between(0, 1);
  if (flavor == Flavor::kEdges && random.chance(0.4)) {
    return saturate(random.chance(0.5) ? kInfinity : -kInfinity, element);
  }
  if (flavor == Flavor::kRound) return random.between(is_signed(element) ? -2 : 0, 2);
  if (flavor == Flavor::kPositive) return random.between(1, 4);
  if (bits_of(element) == 8) return wrap(random.between(0, 255), element);
  return flavor == Flavor::kIndices ? random.between(0, 1) : random.between(is_signed(element) ? -9 : 0, 9);
}

int64_t size_of(const Extent& extent, Sizes& sizes) {
  if (!extent.is_known()) return 2;
  int64_t total = 0;
  for (const Monomial& monomial : extent.monomials()) {
    int64_t product = monomial.coefficient;
    for (const Symbol& symbol : monomial.symbols) {
      auto size = std::ranges::find(sizes, symbol.name, &Sizes::value_type::first);
      // Different sizes for different names, so that a mix-up shows.
      if (size == sizes.end()) size = sizes.emplace(size, symbol.name, 2 + std::ssize(sizes) % 5);
      product *= size->second;
    }
    total += product;
  }
  return total;
}

Value with_sizes(const Value& value, Sizes& sizes) {
  if (value.is(Value::Kind::kExtent)) return Value::integer(size_of(value.extent(), sizes));
  if (value.items().empty()) return value;
  std::vector<Value> items;
  for (const Value& item : value.items()) items.push_back(with_sizes(item, sizes));
  return Value::list(std::move(items));
}

double largest_finite(const Tensor& tensor) {
  double largest = 0;
  for (int64_t index = 0; index < tensor.count(); ++index) {
    if (std::isfinite(tensor.real(index))) largest = std::max(largest, std::abs(tensor.real(index)));
  }
  return largest;
}

// The first element that is out of tolerance.
std::optional<int64_t> first_difference(const Tensor& expected, const Tensor& actual, Tolerance tolerance) {
  const Element element = expected.element();
  const double narrow = element == Element::kBF16 ? 0.05 : element == Element::kF16 ? 0.01 : 0;
  const double bound = tolerance.relative == 0
                           ? 0
                           : std::max(tolerance.relative, narrow) * std::max(1.0, largest_finite(expected));
  const int64_t steps = is_integer(element) && bits_of(element) <= 16 ? tolerance.steps : 0;
  for (int64_t index = 0; index < expected.count(); ++index) {
    const double wanted = expected.real(index);
    const double found = actual.real(index);
    if (!is_float(element)) {
      if (expected.integer(index) != actual.integer(index) &&
          !(steps > 0 && std::abs(wanted - found) <= steps))
        return index;
    } else if (wanted != found && !(std::isnan(wanted) && std::isnan(found)) &&
               !(std::abs(wanted - found) <= bound)) {
      // Reordering a sum of infinities may turn one of them into NaN.
      if (bound == 0 || std::isfinite(wanted) || std::isfinite(found)) return index;
    }
  }
  return std::nullopt;
}

std::string element_text(const Tensor& tensor, int64_t index) {
  const bool is_narrow = is_float(tensor.element()) && tensor.element() != Element::kF64;
  return is_narrow ? fmt::format("{}", static_cast<float>(tensor.real(index)))
                   : element_value(tensor, index).text();
}

}  // namespace

Random::Random(std::string_view seed) {
  std::seed_seq sequence(seed.begin(), seed.end());
  engine_.seed(sequence);
}

Tensor sample(Element element, Shape shape, Flavor flavor, Random& random) {
  Tensor tensor(element, std::move(shape));
  for (int64_t index = 0; index < tensor.count(); ++index) {
    if (is_float(element)) {
      tensor.set(index, sample_real(flavor, random));
    } else {
      tensor.set(index, sample_integer(element, flavor, random));
    }
  }
  return tensor;
}

bool can_sample(const Graph& graph) {
  return std::ranges::all_of(graph.inputs, [&](NodeId input) {
    const Type& type = graph.nodes[input].type;
    return type.count() && is_computable(type.element());
  });
}

std::vector<Tensor> sample_inputs(const Graph& graph, Flavor flavor, Random& random) {
  std::vector<Tensor> inputs;
  for (const NodeId input : graph.inputs) {
    const Type& type = graph.nodes[input].type;
    inputs.push_back(sample(type.element(), type.shape(), flavor, random));
  }
  return inputs;
}

Graph with_static_extents(Graph graph, Sizes& sizes) {
  for (Node& node : graph.nodes) {
    node.attributes = with_sizes(node.attributes, sizes);
    if (!node.is(Builtin::kInput)) {
      node.type = {};
    } else if (node.type.has_rank()) {
      Shape shape;
      for (const Extent& extent : node.type.extents()) shape.push_back(size_of(extent, sizes));
      node.type = Type::of_shape(node.type.element(), shape);
    }
  }
  return graph;
}

std::vector<Evaluated> evaluate_outputs(const Context& context, const Graph& graph,
                                        std::span<const Tensor> inputs) {
  Graph numeric = graph;
  for (Node& node : numeric.nodes) {
    if (!node.is(Builtin::kExtents)) continue;
    const Type& type = node.attribute(1).type();
    if (std::optional<Tensor> numbers = make_tensor(type.element(), type.shape(), node.attribute(0))) {
      node = {.op = &context.builtin(Builtin::kConstant), .attributes = Value::list({Value::of(*numbers)})};
    }
  }
  const std::vector<Evaluated> values = evaluate_nodes(context, numeric, inputs);
  std::vector<Evaluated> outputs;
  for (const Graph::Output& output : graph.outputs) outputs.push_back(values[output.node]);
  return outputs;
}

Tolerance Tolerance::of(Fidelity fidelity) {
  if (fidelity == Fidelity::kExact) return {};
  return fidelity == Fidelity::kRounding ? Tolerance{1e-4, 1} : Tolerance{0.1, 25};
}

std::optional<std::string> difference(const Evaluated& expected, const Evaluated& actual,
                                      Tolerance tolerance) {
  if (!actual.problem.empty()) return "it has no value: " + actual.problem;
  if (expected.items.size() != actual.items.size() || expected.is_compound != actual.is_compound) {
    return fmt::format("it has {} items, not {}", actual.items.size(), expected.items.size());
  }
  for (size_t index = 0; index < expected.items.size(); ++index) {
    // An item that cannot be computed on the left promises nothing.
    if (!expected.items[index].problem.empty()) continue;
    if (auto found = difference(expected.items[index], actual.items[index], tolerance)) {
      return fmt::format("in item {}, {}", index, *found);
    }
  }
  if (!expected.tensor || !actual.tensor || *expected.tensor == *actual.tensor) return std::nullopt;

  const Tensor& wanted = *expected.tensor;
  const Tensor& found = *actual.tensor;
  if (wanted.type() != found.type())
    return fmt::format("its type is {}, not {}", found.type().text(), wanted.type().text());
  if (!is_computable(wanted.element())) return "its bytes differ";
  const std::optional<int64_t> index = first_difference(wanted, found, tolerance);
  if (!index) return std::nullopt;
  Shape position = wanted.shape();
  int64_t rest = *index;
  for (size_t axis = position.size(); axis-- > 0; rest /= wanted.shape()[axis])
    position[axis] = rest % wanted.shape()[axis];
  return fmt::format("{} is {}, not {}",
                     position.empty() ? "it" : fmt::format("element [{}]", fmt::join(position, ", ")),
                     element_text(found, *index), element_text(wanted, *index));
}

}  // namespace rewrite

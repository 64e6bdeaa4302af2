#include "engine/ir/compute.hpp"

#include <numeric>

#include "engine/support/hash.hpp"

namespace rewrite {

size_t ScalarNode::hash() const {
  const uint64_t own = mix(mix(static_cast<uint64_t>(op), integer), std::bit_cast<uint64_t>(real));
  return std::accumulate(arguments.begin(), arguments.end(), own, mix);
}

bool ScalarNode::operator==(const ScalarNode& other) const {
  return op == other.op && type == other.type && integer == other.integer && count == other.count &&
         std::bit_cast<uint64_t>(real) == std::bit_cast<uint64_t>(other.real) && arguments == other.arguments;
}

Element working_type(Element element) {
  if (is_float(element)) return element == Element::kF64 ? element : Element::kF32;
  return element == Element::kBool || element == Element::kU64 ? element : Element::kI64;
}

}  // namespace rewrite

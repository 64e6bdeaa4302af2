// An op with its attributes: all of a term but its operands.
#pragma once

#include <absl/container/inlined_vector.h>

#include "engine/ir/op.hpp"
#include "engine/ir/value.hpp"

namespace rewrite {

using Id = uint32_t;  // Of a term: a node or class of an e-graph, or a term of a draft.
inline constexpr Id kNoId = UINT32_MAX;

using Operands = absl::InlinedVector<Id, 4>;

struct Head {
  bool is(Builtin builtin) const { return op->builtin == builtin; }
  const Value& attribute(size_t index) const { return attributes.items()[index]; }
  bool operator==(const Head&) const = default;

  const Op* op = nullptr;
  Value attributes = Value::list({});
  uint32_t results = 1;
  uint32_t serial = 0;  // Tells apart the inputs of a graph, and the uses of a stateful op.
};

}  // namespace rewrite

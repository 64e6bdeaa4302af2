// One expression of a loop program as C. An integer is an int32_t wherever its bounds allow, since a DSP's
// registers are of that size, and arithmetic that might overflow is done without a sign.
#pragma once

#include "kernels/loops/program.hpp"

namespace rewrite::c {

// How tightly a piece of C binds, loosest first. The bit operators count as kCondition, so that they always
// get parentheses.
enum class Binding : uint8_t { kCondition, kOr, kAnd, kComparison, kSum, kProduct, kPrefix };

struct Phrase {
  std::string within(Binding least) const { return binding >= least ? text : "(" + text + ")"; }

  std::string text;
  Binding binding = Binding::kPrefix;
};

// A tensor that a program reads or writes.
struct Array {
  std::string name;
  Element element;
  int64_t count;
};

// As in the names of the runtime's functions.
std::string_view function_name(ScalarOp op);

std::string_view type_of(const loops::Expression& expression);

Phrase constant_phrase(const loops::Expression& constant);

Phrase load_phrase(const Array& array, const Phrase& offset);

// `arguments` are the phrases of the expression's own. Not for a variable or a reduction.
Phrase phrase_of(const loops::Program& program, loops::Id id, std::span<const Phrase> arguments,
                 std::span<const Array> operands);

// The statement that folds `value` into the reduction's running total.
std::string accumulation(const loops::Expression& reduction, const std::string& total, const Phrase& value);

std::string assignment(const Array& array, std::string_view offset, const Phrase& value);

}  // namespace rewrite::c

// What is built in has no doc comments, so they are here. docs/language.md says more.
#include "engine/semantics/builtins.hpp"
#include "tools/api/lsp/entities.hpp"

namespace rewrite::lsp {
namespace {

struct Note {
  std::string_view name;
  std::string_view parameters;
  std::string_view doc;
};

// clang-format off
constexpr Note kNotes[] = {
    {"len", "(xs)", "How many items a list, a tuple or a sequence has."},
    {"range", "([start,] stop[, step])", "The integers from `start` up to `stop`, which is left out."},
    {"zip", "(xs, *more)", "The lists' items, side by side."},
    {"sorted", "(xs)", "The items in rising order."},
    {"reversed", "(xs)", "The items from last to first."},
    {"indices_in", "(xs, vs)", "The first position in xs of each item of vs, or -1."},
    {"accumulate", "(xs)", "The running sums: `[1, 3, 6]` for `[1, 2, 3]`."},
    {"characters", "(s)", "The bytes of a string, as integers."},
    {"index", "(xs, v)", "Where `v` first occurs in the list."},
    {"sum", "(xs)", "The sum of a list."},
    {"prod", "(xs)", "The product of a list."},
    {"all", "(xs)", "Whether every item is true."},
    {"any", "(xs)", "Whether some item is true."},
    {"min", "(*xs)", "The least of a list, or of several numbers."},
    {"max", "(*xs)", "The greatest of a list, or of several numbers."},
    {"broadcast", "(*shapes)", "The shape that these broadcast to."},
    {"proved", "(c)", "Whether `c` is provably true."},
    {"assumed", "(c)", "Whether `c` is not provably false. In a legalization, the op fails unless `c` holds."},
    {"known", "(v)", "Whether `v` holds nothing unknown."},
    {"static", "(v)", "Whether `v` holds nothing unknown, nor any symbol."},
    {"type", "(x)", "The type of a term or a tensor attribute."},
    {"element", "(x)", "The element type of a term, a type or a tensor attribute."},
    {"shape", "(x)", "The extents of a term, a type or a tensor attribute."},
    {"rank", "(x)", "How many axes a term, a type or a tensor attribute has."},
    {"bytes", "(x)", "The size of a term, a type or a tensor attribute."},
    {"values", "(x)", "The elements, in row-major order."},
    {"value", "(x)", "The one value that all elements hold, else unknown."},
    {"peak", "(x)", "The largest magnitude among the elements of a constant, or NaN if one is NaN."},
    {"is_constant", "(x)", "Whether the term's value is known."},
    {"is_literal", "(x)", "Whether the term is a literal, or may be folded to one."},
    {"stored", "(x)", "The bytes of the literals that a constant comes from."},
    {"same", "(x, y)", "Whether two terms are known to be equal."},
    {"has_kernel", "(name)", "Whether the op of this name has a `kernel` declaration."},
    {"is_float", "(T)", "Whether the element type is a float."},
    {"is_integer", "(T)", "Whether the element type is an integer."},
    {"is_signed", "(T)", "Whether the element type has a sign."},
    {"bits", "(T)", "The width of the element type."},
    {"lowest", "(T)", "The least value of the element type. For a float it is `-inf`."},
    {"highest", "(T)", "The greatest value of the element type. For a float it is `inf`."},
    {"cast", "(v, T)", "A number or an element, converted."},
    {"tensor", "(type, elements)", "A literal, from lists, one number for all, or its bytes in hexadecimal."},
    {"eval", "(x)", "The value of a term, as a literal."},
    {"items", "(t)", "The terms in a tuple, or in a sequence of known length."},
    {"inline", "(body, *arguments)", "A list of the outputs of a graph attribute."},
    {"outline", "(parameters, results)", "A graph attribute made of terms, and then the terms that it captures."},
    {"shapes_in", "(body)", "The shape of each tensor in a graph attribute."},
    {"captures", "(body)", "How many of a graph's inputs are captured values. They come last."},
    {"origin", "(n)", "`[tensor, axis]` with the extent `n`, or `none`."},
    {"monomials", "(n)", "The extent as a list of `[coefficient, *symbols]`."},
    {"broadcast_parts", "(n)", "The extents that were broadcast together to give `n`, or `[n]`."},
    {"fail", "(reason)", "No match, or an ill-typed term."},
    {"users", "(x, pattern)", "As a left side: all the nodes that fit the pattern with one `x`. Its other variables become lists."},
    {"constant", "(; value)", "A literal."},
    {"extents", "(; value, type)", "A literal that holds symbolic extents."},
    {"tuple", "(*items)", "Several results as one value."},
    {"sequence", "(*items)", "A sequence of tensors."},
    {"commutative", "", "Patterns match the op's two operands in either order."},
    {"accumulating", "", "The op sums many terms, in an order that each runtime chooses."},
    {"stateful", "", "Two uses of the op are never merged, and it is never folded."},
    {"external", "", "An op of the ONNX file format, read and written as it is."},
    {"idiom", "", "An external op that is chosen whole, and written as its legalization for a runtime to fuse."},
};
// clang-format on

}  // namespace

Entity built_in_entity(std::string_view name, Entity::Kind kind) {
  const std::string_view keyword = kind == Entity::Kind::kOp      ? "op"
                                   : kind == Entity::Kind::kTrait ? "trait"
                                                                  : "fn";
  Note note{name};
  if (const Note* found = std::ranges::find(kNotes, name, &Note::name); found != std::end(kNotes)) {
    note = *found;
  } else if (name.starts_with("math.")) {
    const bool is_binary = std::ranges::find(builtin_functions(), name, &BuiltinFunction::name)->most == 2;
    note = {name, is_binary ? "(a, b)" : "(v)", "On numbers, and on elements inside `compute`."};
  }
  return {kind, std::string(name), fmt::format("{} {}{}", keyword, name, note.parameters),
          std::string(note.doc)};
}

}  // namespace rewrite::lsp

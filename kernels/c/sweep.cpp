// The loops of one reduction, for all the totals of a tile.
#include <fmt/format.h>

#include "kernels/c/packing.hpp"
#include "kernels/c/tile.hpp"

namespace rewrite::c {
namespace {

using loops::Expression;
using loops::Id;
using loops::Ids;
using loops::Spread;
using loops::Sweep;
using Scope = ScalarWriter::Scope;
using enum TileWriter::Loop;

constexpr int64_t kQuad = 4;

class SweepWriter {
 public:
  SweepWriter(TileWriter& tile, const Sweep& sweep)
      : tile_(tile),
        scalars_(tile.scalars()),
        program_(scalars_.program()),
        sweep_(sweep),
        whole_(program_[sweep.reduction]),
        is_dot_(sweep.product && sweep.product->is_dot),
        array_(scalars_.new_name("total")),
        total_(array_ + tile.subscripts(sweep)) {
    for (const Id load : sweep.packed) panels_.try_emplace(load, scalars_, tile.nest(), sweep, load);
    for (const Id guard : sweep.guards) {
      // The correction for a dot product's zero point counts on every step being taken.
      (is_dot_ || differs_by_row(guard) ? row_guards_ : shared_guards_).push_back(guard);
    }
  }

  void write() && {
    start();
    write_loops();
    finish();
  }

 private:
  bool differs_by_row(Id id) const { return program_[id].depends_on_any(tile_.nest().rows); }
  bool has_vectors() const { return sweep_.has_columns || sweep_.is_lengthwise; }
  Element sample_element() const {
    return scalars_.setting().operands[program_[sweep_.product->sample].integer].element;
  }

  void open_rows() {
    if (sweep_.has_rows) tile_.open_rows(kUnrolled);
  }

  void open_totals() {
    open_rows();
    if (sweep_.has_columns) tile_.open_vectors(kUnrolled, sweep_.spreads);
  }

  void start() {
    scalars_.add("{} {}{};", has_vectors() ? vector_type(whole_) : type_of(whole_), array_,
                 tile_.dimensions(sweep_));
    const Scope scope(scalars_);
    const Phrase identity = constant_phrase(identity_of(whole_));
    if (!is_dot_) {
      open_totals();
      return scalars_.add("{} = {};", total_, has_vectors() ? vector_splat(whole_, identity) : identity.text);
    }
    // sum((x - zero) * w) is sum((x + shift) * w) + (0 - zero - shift) * sum(w).
    scalars_.define(sweep_.product->sample, {"0"});
    const Phrase centered = scalars_.value(sweep_.product->centered);
    open_totals();
    scalars_.add("{} = {} * ((uint32_t){} - vector_shift_{});", total_,
                 panels_.at(sweep_.product->weight).load_sums(), centered.within(Binding::kPrefix),
                 name_of(sample_element()));
  }

  // The rest of the tile indexes its totals in rolled loops, and so it gets a copy of them.
  void finish() {
    if (tile_.dimensions(sweep_).empty() && !sweep_.is_lengthwise) return tile_.add_total(sweep_, array_);
    const std::string result = scalars_.new_name("result");
    scalars_.add("{} {}{};", sweep_.has_columns ? vector_type(whole_) : type_of(whole_), result,
                 tile_.dimensions(sweep_));
    {
      const Scope scope(scalars_);
      open_totals();
      scalars_.add("{}{} = {};", result, tile_.subscripts(sweep_), sweep_.is_lengthwise ? folded() : total_);
    }
    tile_.add_total(sweep_, result);
  }

  std::string folded() const {
    const ScalarOp step = step_of(whole_);
    const std::string fold = fmt::format("fold_{}", step == ScalarOp::kAdd ? "sum" : function_name(step));
    return fmt::format("{}({})", vector_function(fold, whole_), total_);
  }

  std::string condition(const Ids& guards) {
    std::vector<std::string> tests;
    for (const Id guard : guards) tests.push_back(scalars_.value(guard).within(Binding::kAnd));
    return fmt::format("{}", fmt::join(tests, " && "));
  }

  void open_guards(const Ids& guards) {
    if (!guards.empty()) scalars_.open(fmt::format("if ({})", condition(guards)));
  }

  // What is done as soon as this many loops are open.
  void enter(size_t depth) {
    Ids ready;
    std::ranges::copy_if(shared_guards_, std::back_inserter(ready), [&](Id guard) {
      return loops::depth_in(sweep_.variables, program_[guard]) == depth;
    });
    open_guards(ready);
    if (sweep_.padding_depth == depth) choose_sources();
  }

  void write_loops() {
    const Scope scope(scalars_);
    const Id last = sweep_.variables.back();
    for (size_t depth = 0; depth < sweep_.variables.size(); ++depth) {
      enter(depth);
      if (sweep_.variables[depth] != last) scalars_.open_loop(sweep_.variables[depth]);
    }
    if (!is_dot_) {
      scalars_.open_loop(last, sweep_.is_lengthwise ? "VECTOR_LANES" : "1");
      enter(sweep_.variables.size());
      return write_step(1);
    }
    const int64_t rest = program_[last].extent() % kQuad;
    const int64_t whole = program_[last].extent() - rest;
    if (whole > 0) {
      const Scope quads(scalars_);
      scalars_.open_loop(last, "4", whole);
      write_step(kQuad);
    }
    scalars_.define(last, {integer_literal(whole)});
    if (rest > 0) write_step(rest);
  }

  std::span<const Id> padded_variables() const {
    return std::span(sweep_.variables).subspan(*sweep_.padding_depth);
  }
  int64_t sample_stride(Id variable) const {
    return stride_of(program_, program_[sweep_.product->sample].arguments[0], variable).value();
  }
  std::string source() const { return sources_ + (sweep_.has_rows ? "[r]" : ""); }

  // Points each row at its samples, or at padding.
  void choose_sources() {
    const Expression& sample = program_[sweep_.product->sample];
    const Expression& centered = program_[sweep_.product->centered];
    Tensor padding(sample_element(), {trip_count(program_, padded_variables())});
    for (int64_t offset = 0; centered.is_sum() && offset < padding.count(); ++offset) {
      padding.set(offset, -centered.integer);
    }
    sources_ = scalars_.new_name("source");
    scalars_.add("const {}* {}{};", stored_type(sample_element()), sources_, sweep_.has_rows ? "[ROWS]" : "");

    const Scope scope(scalars_);
    open_rows();
    for (const Id variable : padded_variables()) scalars_.define(variable, {"0"});
    const std::string is_inside = condition(row_guards_);
    const Phrase offset = scalars_.value(sample.arguments[0]);
    scalars_.add("{} = {} ? &{}[{}] : {};", source(), is_inside, scalars_.operand(sample).name, offset.text,
                 scalars_.add_table("padding", std::move(padding)));
  }

  // The array that holds the row's sample, and its offset there.
  std::pair<Array, Phrase> sample_place() {
    const Expression& sample = program_[sweep_.product->sample];
    if (!sweep_.padding_depth) return {scalars_.operand(sample), scalars_.value(sample.arguments[0])};
    std::vector<std::string> terms;
    for (const Id variable : padded_variables()) {
      const std::string counter = scalars_.value(variable).text;
      const int64_t stride = sample_stride(variable);
      terms.push_back(stride == 1 ? counter : fmt::format("{} * {}", counter, stride));
    }
    return {{source(), sample_element(), 0}, {fmt::format("{}", fmt::join(terms, " + ")), Binding::kSum}};
  }

  // Loads the vectors that all the rows read, and gives their names.
  std::map<Id, std::string> share_vectors() {
    std::map<Id, std::string> shared;
    for (const Id id : loops::parts_of(program_, sweep_.term)) {
      const bool is_shared = sweep_.has_rows && sweep_.spreads[id] == Spread::kVector &&
                             !differs_by_row(id) && program_[id].op == ScalarOp::kLoad &&
                             !program_[id].guarded && is_factor(id);
      if (!is_shared && !panels_.contains(id)) continue;
      const std::string name = scalars_.new_name("w");
      shared[id] = name + tile_.vector_subscript();
      scalars_.add("{} {}{};", vector_type(program_[id]), name, tile_.vector_dimension());
      const Scope scope(scalars_);
      VectorWriter vectors = tile_.open_vectors(kUnrolled, sweep_.spreads);
      scalars_.add("{} = {};", shared[id], panels_.contains(id) ? panels_.at(id).load() : vectors.value(id));
    }
    return shared;
  }

  bool is_factor(Id id) const {
    const Expression& term = program_[sweep_.term];
    return term.op == ScalarOp::kMultiply && std::ranges::count(term.arguments, id) > 0;
  }

  // `length` values of the last variable, for every total.
  void write_step(int64_t length) {
    const Scope scope(scalars_);
    const std::map<Id, std::string> shared =
        sweep_.has_columns ? share_vectors() : std::map<Id, std::string>();
    open_rows();
    if (!sweep_.padding_depth) open_guards(row_guards_);

    if (is_dot_) {
      const auto [array, offset] = sample_place();
      const std::string quad = scalars_.new_name("quad");
      scalars_.add("const vector_int {} = vector_quad_{}(&{}[{}], {});", quad, name_of(array.element),
                   array.name, offset.text, length);
      tile_.open_vectors(kUnrolled, sweep_.spreads);
      return scalars_.add("{0} = vector_dot({1}, {2}, {0});", total_, quad,
                          shared.at(sweep_.product->weight));
    }
    if (sweep_.padding_depth) {
      const auto [array, offset] = sample_place();
      scalars_.define(sweep_.product->sample, load_phrase(array, offset));
    }
    if (!has_vectors()) return scalars_.add("{}", accumulation(whole_, total_, scalars_.value(sweep_.term)));
    VectorWriter vectors = sweep_.has_columns
                               ? tile_.open_vectors(kUnrolled, sweep_.spreads)
                               : VectorWriter(scalars_, sweep_.variables.back(), sweep_.spreads);
    for (const auto& [id, name] : shared) vectors.define(id, name);
    vectors.accumulate(whole_, total_, sweep_.term);
  }

  TileWriter& tile_;
  ScalarWriter& scalars_;
  const loops::Program& program_;
  const Sweep& sweep_;
  const Expression& whole_;
  bool is_dot_;
  std::string array_;  // Of the totals.
  std::string total_;  // The one that the loops are at.
  std::map<Id, Panels> panels_;
  Ids shared_guards_;
  Ids row_guards_;
  std::string sources_;
};

}  // namespace

void write_sweep(TileWriter& tile, const Sweep& sweep) {
  SweepWriter(tile, sweep).write();
}

}  // namespace rewrite::c

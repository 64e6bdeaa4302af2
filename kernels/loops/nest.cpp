// Works out the sweeps of a nest whose axes have been chosen.
#include "kernels/loops/nest.hpp"

#include <absl/container/flat_hash_set.h>

#include <cmath>

namespace rewrite::loops {
namespace {

using enum ScalarOp;

bool is_among(const Ids& ids, Id id) {
  return std::ranges::count(ids, id) > 0;
}

class Sweeper {
 public:
  Sweeper(const Program& program, const Setting& setting, const Nest& nest, Id reduction)
      : program_(program), setting_(setting), nest_(nest), whole_(program[reduction]) {
    sweep_.reduction = reduction;
    sweep_.variables = whole_.variables;
    sweep_.term = whole_.arguments[0];
    sweep_.has_rows = whole_.depends_on_any(nest.rows);
    sweep_.has_columns = nest.lanes && whole_.depends_on(*nest.lanes);
    sweep_.depth = sweep_.has_rows || sweep_.has_columns ? nest.outer.size() : depth_in(nest.outer, whole_);
  }

  // `totals` are those of earlier sweeps that have columns.
  Sweep run(const Ids& totals) && {
    if (sweep_.has_columns) {
      std::ranges::copy_if(parts_of(program_, sweep_.term), std::back_inserter(sweep_.packed),
                           [&](Id id) { return can_pack(id); });
      Ids given = totals;
      given.insert(given.end(), sweep_.packed.begin(), sweep_.packed.end());
      sweep_.spreads = spreads_along(program_, setting_, *nest_.lanes, given);
    }
    peel_guards();
    if (may_reorder()) std::ranges::stable_partition(sweep_.variables, [&](Id id) { return is_guarded(id); });
    if (sweep_.has_columns) {
      find_product();
    } else {
      try_lengthwise();
    }
    return std::move(sweep_);
  }

 private:
  bool may_reorder() const { return !setting_.is_exact || !is_float(whole_.type); }
  const Operand& operand_of(Id load) const { return setting_.operands[program_[load].integer]; }

  bool is_guarded(Id variable) const {
    return std::ranges::any_of(sweep_.guards, [&](Id guard) { return program_[guard].depends_on(variable); });
  }

  bool can_pack(Id id) const {
    const Expression& load = program_[id];
    if (load.op != kLoad || load.guarded || !load.depends_on(*nest_.lanes) ||
        load.depends_on_any(nest_.rows) || !load.depends_on_any(whole_.variables)) {
      return false;
    }
    const auto is_index = [&](Id part) {
      return program_[part].op != kLoad && !program_[part].is_reduction();
    };
    const Operand& operand = operand_of(id);
    return !operand.constant.is_absent() && fits_lane(operand.element) &&
           trip_count(program_, load.free) <= std::min<int64_t>(operand.count, INT32_MAX / 8) &&
           std::ranges::all_of(parts_of(program_, load.arguments[0]), is_index);
  }

  // Takes `c` out of `if c then term else identity`.
  void peel_guards() {
    while (program_[sweep_.term].op == kSelect) {
      const Ids& arguments = program_[sweep_.term].arguments;
      const bool adds_nothing = is_identity(whole_, program_[arguments[2]]);
      const bool varies = sweep_.has_columns && program_[arguments[0]].depends_on(*nest_.lanes);
      if (!adds_nothing || varies || program_[arguments[0]].guarded) return;
      add_guard(arguments[0]);
      sweep_.term = arguments[1];
    }
  }

  void add_guard(Id id) {
    const Ids& parts = program_[id].arguments;
    const bool is_conjunction = program_[id].op == kSelect && program_[parts[2]].is_constant() &&
                                program_[parts[2]].integer == 0 && !program_[parts[0]].guarded &&
                                !program_[parts[1]].guarded;
    constexpr size_t kMostGuards = 16;
    if (is_conjunction && sweep_.guards.size() < kMostGuards) {
      add_guard(parts[0]);
      add_guard(parts[1]);
    } else if (!is_among(sweep_.guards, id)) {
      sweep_.guards.push_back(id);
    }
  }

  void try_lengthwise() {
    const Id last = sweep_.variables.back();
    if (!may_reorder() || !fits_lane(whole_) || whole_.type == Element::kBool ||
        whole_.op == kReduceProduct || is_guarded(last) || program_[last].extent() < kMostLanes ||
        program_[last].extent() > INT32_MAX / 2) {
      return;
    }
    std::vector<Spread> spreads = spreads_along(program_, setting_, last, {});
    const auto is_lanewise = [&](Id id) { return spreads[id] == Spread::kLanewise; };
    sweep_.is_lengthwise = std::ranges::none_of(parts_of(program_, sweep_.term), is_lanewise);
    if (sweep_.is_lengthwise) sweep_.spreads = std::move(spreads);
  }

  void find_product() {
    const Expression& term = program_[sweep_.term];
    if (whole_.op != kReduceSum || term.op != kMultiply) return;
    const bool weight_is_first = is_among(sweep_.packed, term.arguments[0]);
    const Id weight = term.arguments[weight_is_first ? 0 : 1];
    const Id centered = term.arguments[weight_is_first ? 1 : 0];
    const std::optional<Id> sample = sample_in(centered);
    if (!sample || !is_among(sweep_.packed, weight) || program_[centered].depends_on(*nest_.lanes)) return;

    Sweep::Product product{*sample, centered, weight};
    const std::optional<size_t> depth = padding_depth(product);
    product.is_dot = is_dot(product) && (sweep_.guards.empty() || depth);
    const auto differs_by_row = [&](Id guard) { return program_[guard].depends_on_any(nest_.rows); };
    if (product.is_dot || (is_float(term.type) && std::ranges::any_of(sweep_.guards, differs_by_row))) {
      sweep_.padding_depth = depth;
    }
    if (product.is_dot || sweep_.padding_depth) sweep_.product = product;
  }

  // The load in `load` or `load - zero`, where the zero point is the same all over the tile.
  std::optional<Id> sample_in(Id centered) const {
    const Expression& whole = program_[centered];
    if (whole.op == kLoad) return centered;
    if (!whole.is_sum() || !fits_lane(whole)) return std::nullopt;
    Ids moving;
    std::ranges::copy_if(whole.arguments, std::back_inserter(moving),
                         [&](Id id) { return !program_[id].free.empty() || program_[id].guarded; });
    const bool is_sample =
        moving.size() == 1 && program_[moving[0]].op == kLoad && whole.coefficient_of(moving[0]) == 1;
    return is_sample ? std::optional(moving[0]) : std::nullopt;
  }

  bool is_dot(const Sweep::Product& product) const {
    const Element element = operand_of(product.sample).element;
    const auto moves_weight = [&](Id variable) { return program_[product.weight].depends_on(variable); };
    return (element == Element::kU8 || element == Element::kI8) &&
           operand_of(product.weight).element == Element::kI8 &&
           std::ranges::all_of(sweep_.variables, moves_weight) &&
           stride_of(program_, program_[product.sample].arguments[0], sweep_.variables.back()) == 1;
  }

  // Padding must stand for all that a row reads between two tests of its guards.
  std::optional<size_t> padding_depth(const Sweep::Product& product) const {
    size_t depth = 0;
    for (const Id guard : sweep_.guards) depth = std::max(depth, depth_in(sweep_.variables, program_[guard]));
    const Id offset = program_[product.sample].arguments[0];
    if (sweep_.guards.empty() || depth == sweep_.variables.size() || program_[offset].guarded) {
      return std::nullopt;
    }

    const Expression& centered = program_[product.centered];
    if (centered.is_sum() &&
        (centered.arguments.size() > 1 ||
         !Interval{-centered.integer, -centered.integer}.within(program_[product.sample].bounds))) {
      return std::nullopt;
    }
    constexpr int64_t kLongestPadding = 8192;
    const std::span inner = std::span(sweep_.variables).subspan(depth);
    const int64_t longest = std::min(kLongestPadding, trip_count(program_, inner));
    int64_t reach = 0;
    for (const Id variable : inner) {
      const int64_t stride = stride_of(program_, offset, variable).value_or(-1);
      if (stride < 0 || stride > longest || program_[variable].extent() > longest) return std::nullopt;
      reach += stride * program_[variable].bounds.high;
    }
    return reach < longest ? std::optional(depth) : std::nullopt;
  }

  const Program& program_;
  const Setting& setting_;
  const Nest& nest_;
  const Expression& whole_;
  Sweep sweep_;
};

// Whether a lane holds all that is read of the total. A cast to an i32 wraps, as a sum in a lane does.
bool total_fits_lane(const Program& program, const std::vector<int>& uses, Id reduction) {
  const Expression& total = program[reduction];
  if (total.op != kReduceSum || total.type != Element::kI64 || fits_lane(total)) {
    return fits_lane(total) && total.type != Element::kBool;
  }
  int wrapped = 0;
  for (Id id = reduction; id < uses.size(); ++id) {
    const Expression& cast = program[id];
    if (uses[id] == 0 || cast.op != kCast || cast.arguments[0] != reduction) continue;
    if (cast.type == Element::kI64 && fits_lane(cast)) ++wrapped;
  }
  return wrapped == uses[reduction];
}

bool is_finite(const Tensor& weights) {
  if (weights.element() == Element::kF32) {
    return std::ranges::all_of(std::span(weights.data<float>(), weights.count()),
                               [](float weight) { return std::isfinite(weight); });
  }
  for (int64_t offset = 0; offset < weights.count(); ++offset) {
    if (!std::isfinite(weights.real(offset))) return false;
  }
  return true;
}

}  // namespace

bool is_sweep(const Program& program, Id reduction) {
  const auto is_axis = [&](Id variable) { return is_among(program.axes, variable); };
  return !program.can_fail() && !program[reduction].guarded &&
         std::ranges::all_of(program[reduction].free, is_axis);
}

std::optional<Nest> arrange(const Program& program, const Setting& setting, const Ids& rows,
                            std::optional<Id> lanes) {
  Nest nest{.rows = rows, .lanes = lanes};
  std::ranges::copy_if(program.axes, std::back_inserter(nest.outer),
                       [&](Id axis) { return axis != lanes && !is_among(rows, axis); });
  const std::vector<int> uses = count_uses(program);
  Ids totals;
  for (Id id = 0; id < uses.size(); ++id) {
    const Expression& reduction = program[id];
    if (uses[id] == 0 || !reduction.is_reduction() || !is_sweep(program, id)) continue;
    if (!nest.sweeps.emplace_back(Sweeper(program, setting, nest, id).run(totals)).has_columns) continue;
    if (!total_fits_lane(program, uses, id)) return std::nullopt;
    totals.push_back(id);
  }
  if (lanes) nest.spreads = spreads_along(program, setting, *lanes, totals);
  return nest;
}

void check_padding(const Program& program, const Setting& setting, Nest& nest) {
  for (Sweep& sweep : nest.sweeps) {
    if (!sweep.product || sweep.product->is_dot) continue;
    if (is_finite(setting.operands[program[sweep.product->weight].integer].constant)) continue;
    sweep.product.reset();
    sweep.padding_depth.reset();
  }
}

size_t depth_in(const Ids& loops, const Expression& expression) {
  size_t depth = loops.size();
  while (depth > 0 && !expression.depends_on(loops[depth - 1])) --depth;
  return depth;
}

std::vector<Id> parts_of(const Program& program, Id root) {
  std::vector<Id> parts = {root};
  absl::flat_hash_set<Id> seen = {root};
  for (size_t next = 0; next < parts.size(); ++next) {
    if (program[parts[next]].is_reduction()) continue;
    for (const Id argument : program[parts[next]].arguments) {
      if (seen.insert(argument).second) parts.push_back(argument);
    }
  }
  std::ranges::sort(parts);
  return parts;
}

}  // namespace rewrite::loops

// Chooses a nest: tries each axis for the lanes, with each likely set of rows and each size of tile, and
// keeps the cheapest. The unit of cost is a simple instruction.
#include "kernels/loops/nest.hpp"

namespace rewrite::loops {
namespace {

using enum ScalarOp;

constexpr int kLongestSide = 8;       // Of a tile. Each row and each vector may need an address register.
constexpr double kLatency = 8;        // Of an addition of floats: what else could run while it does.
constexpr double kCodeCost = 16;      // Of each unrolled instruction, so that a small nest stays plain.
constexpr double kLargestStep = 256;  // Instructions in the unrolled body of a sweep.
constexpr Machine kTypical = kMachines[1];

double real(int64_t count) {
  return static_cast<double>(count);
}

int64_t pieces(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

// What is done once for a tile, for each of its rows, for each of its vectors, and for each of both.
struct Work {
  void add(bool by_row, bool by_vector, double cost) {
    parts[(by_row ? 1 : 0) + (by_vector ? 2 : 0)] += cost;
  }
  double in(Tile tile) const {
    return parts[0] + parts[1] * tile.rows + (parts[2] + parts[3] * tile.rows) * tile.vectors;
  }

  std::array<double, 4> parts = {};
};

class Estimate {
 public:
  Estimate(const Program& program, const Setting& setting, const Nest& nest, Machine machine)
      : program_(program), setting_(setting), nest_(nest), machine_(machine) {
    for (const Sweep& sweep : nest.sweeps) sweeps_.push_back(work_of(sweep));
    for (const Id id : parts_of(program, program.value)) ending_ += cost_of(id, nest.spreads);
    const bool is_scattered = nest.lanes && (nest.lanes != program.axes.back() || !fits_lane(setting.result));
    ending_ += is_scattered ? 2 * machine.lanes : 1;
    // Rows that are far apart share no line of the cache.
    if (!nest.lanes && !nest.rows.empty() && nest.rows.back() != program.axes.back()) ending_ += 1;
  }

  std::pair<Tile, double> best_tile() const {
    std::pair<Tile, double> best = {{}, cost_of(Tile{})};
    for (int rows = 1; rows <= std::min<int64_t>(kLongestSide, row_count()); ++rows) {
      for (int vectors = 1; vectors <= std::min<int64_t>(kLongestSide, vector_count()); ++vectors) {
        const Tile tile{rows, vectors};
        const auto fits = [&](const SweepWork& sweep) { return has_room(sweep, tile); };
        if (sweeps_.empty() || !std::ranges::all_of(sweeps_, fits)) continue;
        if (const double cost = cost_of(tile); cost < best.second) best = {tile, cost};
      }
    }
    return best;
  }

 private:
  struct SweepWork {
    const Sweep* sweep;
    double steps;
    Work all = {};   // Over all the steps.
    Work code = {};  // Each instruction once.
  };

  int64_t row_count() const { return trip_count(program_, nest_.rows); }
  int64_t vector_count() const {
    return nest_.lanes ? pieces(program_[*nest_.lanes].extent(), machine_.lanes) : 1;
  }

  double scalar_cost(Id id) const {
    const Expression& expression = program_[id];
    if (expression.op == kConstant || expression.op == kVariable) return 0;
    if (expression.is_sum()) return 0.25;
    if (expression.op == kLoad) return 0.5;
    if (expression.is_reduction()) {
      if (std::ranges::count(nest_.sweeps, id, &Sweep::reduction) > 0) return 0;
      return kLatency * real(trip_count(program_, expression.variables));
    }
    if ((expression.op >= kDivide && expression.op <= kModulo) || expression.op == kSqrt) return 4;
    return expression.op > kSqrt && expression.op <= kFmod ? 24 : 1;
  }

  double cost_of(Id id, const std::vector<Spread>& spreads) const {
    if (spreads.empty() || spreads[id] != Spread::kLanewise) return scalar_cost(id);
    return (scalar_cost(id) + (program_[id].op == kLoad ? 1 : 0.25)) * machine_.lanes;
  }

  SweepWork work_of(const Sweep& sweep) const {
    const bool is_dot = sweep.product && sweep.product->is_dot;
    const int64_t last = program_[sweep.variables.back()].extent();
    const int64_t step = is_dot ? 4 : sweep.is_lengthwise ? machine_.lanes : 1;
    SweepWork work{&sweep, real(trip_count(program_, sweep.variables) / last) * real(pieces(last, step))};
    // A guard that all the rows share, and that asks for a remainder, skips at least every other step.
    double share = 1;
    for (const Id guard : sweep.guards) {
      if (program_[guard].op == kEqual && !program_[guard].depends_on_any(nest_.rows) && !is_dot) share /= 2;
    }
    work.steps *= share;
    const auto add = [&](const Expression& expression, size_t depth, double cost) {
      const bool by_row = expression.depends_on_any(nest_.rows);
      const bool by_vector = nest_.lanes && expression.depends_on(*nest_.lanes);
      const double times = depth == sweep.variables.size()
                               ? work.steps
                               : real(trip_count(program_, std::span(sweep.variables).first(depth)));
      work.all.add(by_row, by_vector, cost * times);
      work.code.add(by_row, by_vector, cost);
    };
    const Expression& whole = program_[sweep.reduction];
    for (const Id id : parts_of(program_, whole.arguments[0])) {
      const bool is_address =
          program_[id].is_sum() && (sweep.spreads.empty() || sweep.spreads[id] != Spread::kVector);
      const bool is_peeled = id > sweep.term && program_[id].op == kSelect;
      const bool is_fused = id == sweep.term && program_[id].op == kMultiply;
      if (is_address || is_peeled || is_fused) continue;
      add(program_[id], depth_in(sweep.variables, program_[id]), cost_of(id, sweep.spreads));
    }
    for (const Id guard : sweep.guards) {
      const bool is_branch = !sweep.padding_depth && program_[guard].depends_on_any(nest_.rows);
      if (is_branch) add(program_[guard], sweep.variables.size(), 0.25);
    }
    add(whole, sweep.variables.size(), 1);
    add(whole, 0, sweep.is_lengthwise ? 2 * machine_.lanes : 1);
    add({}, sweep.variables.size(), 1);
    return work;
  }

  static Tile part_of(Tile tile, const Sweep& sweep) {
    return {sweep.has_rows ? tile.rows : 1, sweep.has_columns ? tile.vectors : 1};
  }

  bool has_room(const SweepWork& work, Tile whole) const {
    const Tile tile = part_of(whole, *work.sweep);
    // A small machine has no instruction for a dot product, and takes each factor apart.
    const bool is_split = work.sweep->product && work.sweep->product->is_dot && machine_.registers < 32;
    const int factors = ((tile.rows > 1 ? tile.vectors : 1) + 2) * (is_split ? 2 : 1);
    return tile.rows * tile.vectors + factors <= machine_.registers && work.code.in(tile) <= kLargestStep;
  }

  double cost_of(Tile tile) const {
    const double tiles = real(pieces(row_count(), tile.rows) * pieces(vector_count(), tile.vectors));
    double cost = real(trip_count(program_, nest_.outer)) * tiles * ending_ * tile.rows * tile.vectors;
    for (const SweepWork& work : sweeps_) {
      const Sweep& sweep = *work.sweep;
      const double times = real(trip_count(program_, std::span(nest_.outer).first(sweep.depth))) *
                           (sweep.has_rows || sweep.has_columns ? tiles : 1);
      // The processor overlaps short sweeps by itself.
      constexpr double kOverlappedSteps = 6;
      const bool is_slow = is_float(program_[sweep.reduction].type) || sweep.product;
      const double waiting = is_slow ? (work.steps - kOverlappedSteps) * kLatency : 0;
      cost += times * std::max(work.all.in(tile), waiting) + kCodeCost * work.code.in(tile);
    }
    return cost + (nest_.is_plain() ? 0 : kCodeCost * 4);
  }

  const Program& program_;
  const Setting& setting_;
  const Nest& nest_;
  Machine machine_;
  std::vector<SweepWork> sweeps_;
  double ending_ = 0;  // What follows the sweeps, for one vector of one row.
};

// No rows; one axis; or all the axes along which a load in a reduction could be shared.
std::vector<Ids> likely_rows(const Program& program, const Nest& plain, std::optional<Id> lanes) {
  std::vector<Ids> choices = {{}};
  if (plain.sweeps.empty()) return choices;
  const auto offer = [&](const auto& is_row) {
    Ids rows;
    std::ranges::copy_if(program.axes, std::back_inserter(rows),
                         [&](Id axis) { return axis != lanes && is_row(axis); });
    if (std::ranges::count(choices, rows) == 0) choices.push_back(rows);
  };
  // The first choice wins a tie, and the rows of a later axis lie closer together.
  for (size_t place = program.axes.size(); place-- > 0;) {
    offer([&](Id axis) { return axis == program.axes[place]; });
  }
  for (const Sweep& sweep : plain.sweeps) {
    for (const Id id : parts_of(program, sweep.term)) {
      if (program[id].op != kLoad || !lanes || !program[id].depends_on(*lanes)) continue;
      offer([&](Id axis) { return !program[id].depends_on(axis); });
    }
  }
  return choices;
}

// If what the columns read fits the cache, each row of tiles is finished before the next. Otherwise a block
// of rows stays there, and the columns pass over it one by one.
int64_t block_for(const Program& program, const Setting& setting, const Nest& nest) {
  constexpr double kCacheBytes = 256 << 10;
  double column_bytes = 0;
  double row_bytes = 1;
  for (const Sweep& sweep : nest.sweeps) {
    for (const Id id : sweep.has_columns ? parts_of(program, sweep.term) : std::vector<Id>()) {
      if (program[id].op != kLoad || !program[id].depends_on_any(sweep.variables)) continue;
      const Operand& operand = setting.operands[program[id].integer];
      const double size = real(byte_count(operand.element, 1));
      const double bytes = size * real(trip_count(program, sweep.variables));
      if (!program[id].depends_on_any(nest.rows)) {
        column_bytes += bytes * real(program[*nest.lanes].extent());
      } else {
        // The windows of neighbouring rows overlap.
        row_bytes += std::min(bytes, size * real(operand.count) / real(trip_count(program, nest.rows)));
      }
    }
  }
  if (column_bytes <= kCacheBytes / 2) return 1;
  return std::max<int64_t>(kLongestSide, static_cast<int64_t>(kCacheBytes / row_bytes / kLongestSide));
}

}  // namespace

Nest plan_nest(const Program& program, const Setting& setting) {
  // The counters of tiles have 32 bits.
  if (program.can_fail() || trip_count(program, program.axes) > INT32_MAX / 2) return {.outer = program.axes};

  const Nest plain = arrange(program, setting, {}, std::nullopt).value();
  Nest best = plain;
  double least_cost = Estimate(program, setting, plain, kTypical).best_tile().second;
  std::vector<std::optional<Id>> choices(program.axes.rbegin(), program.axes.rend());
  choices.emplace_back();
  for (const std::optional<Id> lanes : choices) {
    for (const Ids& rows : likely_rows(program, plain, lanes)) {
      std::optional<Nest> nest = arrange(program, setting, rows, lanes);
      if (!nest) continue;
      const double cost = Estimate(program, setting, *nest, kTypical).best_tile().second;
      if (cost >= least_cost) continue;
      least_cost = cost;
      best = std::move(*nest);
    }
  }
  check_padding(program, setting, best);
  for (size_t machine = 0; machine < kMachines.size(); ++machine) {
    best.tiles[machine] = Estimate(program, setting, best, kMachines[machine]).best_tile().first;
  }
  best.block = block_for(program, setting, best);
  return best;
}

}  // namespace rewrite::loops

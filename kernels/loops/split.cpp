#include "kernels/loops/split.hpp"

#include "kernels/loops/builder.hpp"

namespace rewrite::loops {
namespace {

struct Split {
  Id axis;
  int64_t divisor;
};

std::optional<Split> find_split(const Program& program, const std::vector<int>& uses) {
  for (Id id = 0; id < uses.size(); ++id) {
    const Expression& division = program[id];
    const bool divides = division.op == ScalarOp::kFloorDivide || division.op == ScalarOp::kModulo;
    if (uses[id] == 0 || !divides || division.type != Element::kI64) continue;
    const Expression& divisor = program[division.arguments[1]];
    if (!divisor.is_constant() || divisor.integer < 2) continue;
    for (const Id axis : program.axes) {
      const int64_t step = std::max<int64_t>(1, stride_of(program, division.arguments[0], axis).value_or(0));
      const int64_t period = divisor.integer / step;
      const int64_t extent = program[axis].extent();
      if (stride_of(program, division.arguments[0], axis) == step && divisor.integer % step == 0 &&
          period > 1 && period < extent && extent % period == 0) {
        return Split{axis, period};
      }
    }
  }
  return std::nullopt;
}

Program apply(const Program& program, const std::vector<int>& uses, Split split) {
  Builder builder;
  std::vector<Id> renamed(uses.size());
  const Shape extents = {program[split.axis].extent() / split.divisor, split.divisor};
  const Ids parts = builder.variables(extents);
  for (Id id = 0; id < uses.size(); ++id) {
    if (id == split.axis) {
      renamed[id] = builder.ravel(parts, extents);
    } else if (uses[id] > 0 || program[id].op == ScalarOp::kVariable) {
      renamed[id] = builder.copy(program[id], renamed);
    }
  }
  Ids axes;
  for (const Id axis : program.axes) {
    if (axis == split.axis) axes.push_back(parts.front());
    axes.push_back(axis == split.axis ? parts.back() : renamed[axis]);
  }
  return std::move(builder).finish(axes, renamed[program.value], renamed[program.valid]);
}

}  // namespace

Program split_divided_axes(Program program) {
  constexpr int kMostSplits = 6;
  for (int done = 0; done < kMostSplits; ++done) {
    const std::vector<int> uses = count_uses(program);
    const std::optional<Split> split = find_split(program, uses);
    if (!split) break;
    program = apply(program, uses, *split);
  }
  return program;
}

}  // namespace rewrite::loops

#include "kernels/loops/schedule.hpp"

#include <algorithm>
#include <utility>

namespace rewrite::loops {
namespace {

class Scheduler {
 public:
  explicit Scheduler(const Program& program)
      : program_(program), open_(program.axes.size() + 1), depths_(program.expressions.size(), kUnplaced) {
    for (size_t axis = 0; axis < program.axes.size(); ++axis) depths_[program.axes[axis]] = axis + 1;
  }

  std::vector<Block> run() && {
    place(program_.valid);
    place(program_.value);
    return std::move(open_);
  }

 private:
  static constexpr size_t kUnplaced = SIZE_MAX;

  void place(Id id) {
    if (depths_[id] != kUnplaced) return;
    const Expression& expression = program_[id];
    const Ids& arguments = expression.arguments;
    Statement statement{id};
    if (expression.is_reduction()) {
      for (const Id variable : expression.variables) depths_[variable] = open_.size();
      statement.blocks.push_back(block_for(arguments[0]));
    } else if (expression.op == ScalarOp::kSelect) {
      place(arguments[0]);
      if (needs_branch(arguments[1]) || needs_branch(arguments[2])) {
        const size_t outer = std::exchange(branch_depth_, open_.size());
        statement.blocks.push_back(block_for(arguments[1]));
        statement.blocks.push_back(block_for(arguments[2]));
        branch_depth_ = outer;
      }
    }
    if (statement.blocks.empty()) {
      for (const Id argument : arguments) place(argument);
    }

    size_t depth = expression.guarded ? branch_depth_ : 0;
    for (const Id variable : expression.free) depth = std::max(depth, depths_[variable]);
    depths_[id] = depth;
    open_[depth].push_back(std::move(statement));
  }

  bool needs_branch(Id id) const { return program_[id].guarded && depths_[id] == kUnplaced; }

  Block block_for(Id result) {
    open_.emplace_back();
    place(result);
    Block block = std::move(open_.back());
    open_.pop_back();
    for (const Statement& statement : block) depths_[statement.id] = kUnplaced;
    return block;
  }

  const Program& program_;
  std::vector<Block> open_;
  std::vector<size_t> depths_;  // The open block that holds each expression, or runs over each variable.
  size_t branch_depth_ = 0;     // The innermost open block that is a branch.
};

}  // namespace

std::vector<Block> schedule(const Program& program) {
  return Scheduler(program).run();
}

}  // namespace rewrite::loops

#include "kernels/loops/schedule.hpp"

#include <algorithm>

namespace rewrite::loops {
namespace {

class Scheduler {
 public:
  explicit Scheduler(const Program& program)
      : program_(program),
        uses_(count_uses(program)),
        open_(program.axes.size() + 1),
        depths_(uses_.size(), kUnplaced) {
    for (size_t axis = 0; axis < program.axes.size(); ++axis) depths_[program.axes[axis]] = axis + 1;
  }

  std::vector<Block> run() && {
    place(program_.valid, false);
    place(program_.value, false);
    return std::move(open_);
  }

  Block run(Id root, absl::FunctionRef<bool(Id)> is_known) && {
    for (Id id = 0; id < depths_.size(); ++id) depths_[id] = is_known(id) ? 0 : kUnplaced;
    open_.resize(1);
    place(root, false);
    return std::move(open_.front());
  }

 private:
  static constexpr size_t kUnplaced = SIZE_MAX;

  // `for_branch` says that its reader is in the innermost branch. Gives its depth.
  size_t place(Id id, bool for_branch) {
    if (depths_[id] != kUnplaced) return depths_[id];
    const Expression& expression = program_[id];
    const Ids& arguments = expression.arguments;
    // A program that can fail checks every load that strays. What has several readers is otherwise kept out
    // of branches, or a chain of selections would double the code at each link.
    const bool must_stay = expression.guarded && !program_.can_fail();
    const bool may_stay = must_stay || (for_branch && uses_[id] == 1);

    Statement statement{id};
    size_t depth = must_stay && !branches_.empty() ? branches_.back() : 0;
    if (expression.is_reduction()) {
      for (const Id variable : expression.variables) depths_[variable] = open_.size();
      depth = std::max(depth, add_block(statement, arguments[0], may_stay));
    } else if (expression.op == ScalarOp::kSelect) {
      depth = std::max(depth, place(arguments[0], may_stay));
      if (needs_branch(arguments[1]) || needs_branch(arguments[2])) {
        branches_.push_back(open_.size());
        for (const size_t branch : {1, 2}) {
          depth = std::max(depth, add_block(statement, arguments[branch], true));
        }
        branches_.pop_back();
      }
    }
    if (statement.blocks.empty()) {
      for (const Id argument : arguments) depth = std::max(depth, place(argument, may_stay));
    }
    // There is nothing to gain by leaving a branch without leaving a loop.
    while (may_stay && std::ranges::binary_search(branches_, depth + 1)) ++depth;
    open_[depth].push_back(std::move(statement));
    return depths_[id] = depth;
  }

  bool needs_branch(Id id) const { return program_[id].guarded && depths_[id] == kUnplaced; }

  // Gives the deepest of the outer blocks that the new one reads from.
  size_t add_block(Statement& owner, Id result, bool for_branch) {
    open_.emplace_back();
    place(result, for_branch);
    const Block& block = owner.blocks.emplace_back(std::move(open_.back()));
    open_.pop_back();
    for (const Statement& statement : block) depths_[statement.id] = kUnplaced;
    return std::max(open_depth(result), deepest_read(block));
  }

  size_t open_depth(Id id) const { return depths_[id] < open_.size() ? depths_[id] : 0; }

  size_t deepest_read(const Block& block) const {
    size_t depth = 0;
    for (const Statement& statement : block) {
      for (const Id argument : program_[statement.id].arguments) {
        depth = std::max(depth, open_depth(argument));
      }
      for (const Block& inner : statement.blocks) depth = std::max(depth, deepest_read(inner));
    }
    return depth;
  }

  const Program& program_;
  std::vector<int> uses_;
  std::vector<Block> open_;
  std::vector<size_t> depths_;    // The open block that holds each expression, or runs over each variable.
  std::vector<size_t> branches_;  // The open blocks that are branches.
};

}  // namespace

std::vector<Block> schedule(const Program& program) {
  return Scheduler(program).run();
}

Block schedule(const Program& program, Id root, absl::FunctionRef<bool(Id)> is_known) {
  return Scheduler(program).run(root, is_known);
}

}  // namespace rewrite::loops

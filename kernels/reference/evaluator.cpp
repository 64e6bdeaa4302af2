#include "kernels/reference/evaluator.hpp"

#include "kernels/loops/expand.hpp"
#include "kernels/reference/direct.hpp"
#include "kernels/reference/interpreter.hpp"
#include "kernels/reference/native.hpp"

namespace rewrite {
namespace {

bool can_read(const Compute& program, std::span<const Tensor> operands) {
  return std::ranges::all_of(program.nodes, [&](const ScalarNode& node) {
    if (node.op != ScalarOp::kLoad) return true;
    return node.integer < std::ssize(operands) && is_computable(operands[node.integer].element()) &&
           operands[node.integer].shape().size() == node.arguments.size();
  });
}

Shape integers(const Value& list) {
  Shape result;
  for (const Value& item : list.items()) result.push_back(item.integer());
  return result;
}

}  // namespace

std::optional<Tensor> ReferenceEvaluator::run(const Compute& program,
                                              std::span<const Tensor> operands) const {
  if (!is_computable(program.element) || !can_read(program, operands)) return std::nullopt;
  Tensor result(program.element, program.shape);
  if (result.count() == 0) return result;
  const bool is_valid = reference::suits_direct_evaluation(program, result.count())
                            ? reference::evaluate_directly(program, operands, result)
                            : reference::interpret(loops::program_of(program, operands), operands, result);
  return is_valid ? std::optional(std::move(result)) : std::nullopt;
}

std::optional<Tensor> ReferenceEvaluator::run_native(const Op& op, const Value& attributes,
                                                     std::span<const Tensor> operands,
                                                     const Type& result) const {
  // A user's op may share a name with one of these, and mean something else.
  if (op.span.file == nullptr || !op.span.file->standard || result.count().value_or(0) == 0)
    return std::nullopt;
  if (std::ranges::any_of(operands, [](const Tensor& operand) { return operand.count() == 0; }))
    return std::nullopt;
  const auto attribute = [&](std::string_view name) {
    return attributes.items()[op.attribute_index(name).value()];
  };

  if (op.name == "reshape" && result.count() == operands[0].count())
    return operands[0].reshaped(result.shape());
  if (op.name == "permute_dims")
    return reference::permute(operands[0], integers(attribute("axes")), result.shape());
  if (op.name == "matmul") return reference::matmul(operands[0], operands[1], result.shape());
  if (op.name == "conv1d" || op.name == "conv2d" || op.name == "conv3d") {
    const reference::Window window{integers(attribute("strides")), integers(attribute("pads")),
                                   integers(attribute("dilations")), attribute("groups").integer()};
    const size_t axes = result.extents().size() - 2;
    if (window.strides.size() != axes || window.dilations.size() != axes || window.pads.size() != 2 * axes)
      return std::nullopt;
    return reference::convolve(operands[0], operands[1], window, result.shape());
  }
  return std::nullopt;
}

}  // namespace rewrite

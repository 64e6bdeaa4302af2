#include "kernels/c/loop_routine.hpp"

#include "kernels/c/fusion.hpp"
#include "kernels/c/portable.hpp"
#include "kernels/c/text.hpp"

namespace rewrite::c {

Routine loop_routine(const Graph& graph, std::span<const NodeId> group, Fidelity fidelity, Module& model) {
  Fused fused = program_of(graph, model.sources, group);
  loops::Setting setting{.result = graph.nodes[group.back()].type.element(),
                         .is_exact = fidelity == Fidelity::kExact};
  for (const NodeId id : fused.operands) {
    const Type& type = graph.nodes[id].type;
    const Node& source = graph.nodes[model.sources[id]];
    const bool is_constant = source.is(Builtin::kConstant) && source.type.element() == type.element();
    setting.operands.push_back(
        {type.element(), type.count().value(), is_constant ? source.literal() : Tensor()});
  }

  Routine routine{.can_fail = fused.program.can_fail()};
  LoopBody body = portable_body(std::move(fused.program), setting);
  const auto pass = [&](std::string_view qualifier, Element element, std::string name, BufferId buffer) {
    routine.parameters.push_back(
        {fmt::format("{}{}*", qualifier, stored_type(element)), std::move(name), buffer});
  };
  for (const size_t operand : body.operands) {
    pass("const ", setting.operands[operand].element, fmt::format("x{}", operand),
         model.buffers_of(graph, fused.operands[operand]).front());
  }
  for (const LoopBody::Table& table : body.tables) {
    pass("const ", table.values.element(), table.name, model.add(table.values));
  }
  pass("", setting.result, "y", model.buffers_of(graph, group.back()).front());
  routine.body = std::move(body.text);
  for (const std::string& header : body.headers) model.require("c/runtime/" + header, {}, true);
  return routine;
}

}  // namespace rewrite::c

#include "kernels/c/loop_routine.hpp"

#include "kernels/c/fusion.hpp"
#include "kernels/c/portable.hpp"

namespace rewrite::c {

Routine loop_routine(const Graph& graph, std::span<const NodeId> group, Fidelity /*fidelity*/,
                     Module& model) {
  Fused fused = program_of(graph, model.sources, group);
  Routine routine{.can_fail = fused.program.can_fail()};
  const auto pass = [&](NodeId id, std::string_view qualifier, const std::string& name) {
    const Type& type = graph.nodes[id].type;
    routine.parameters.push_back({fmt::format("{}{}*", qualifier, stored_type(type.element())), name,
                                  model.buffers_of(graph, id).front()});
    return Array{name, type.element(), type.count().value()};
  };
  std::vector<Array> operands(fused.operands.size());
  const std::vector<int> uses = count_uses(fused.program);
  for (loops::Id id = 0; id < uses.size(); ++id) {
    const loops::Expression& load = fused.program[id];
    if (uses[id] == 0 || load.op != ScalarOp::kLoad || !operands[load.integer].name.empty()) continue;
    operands[load.integer] =
        pass(fused.operands[load.integer], "const ", fmt::format("x{}", routine.parameters.size()));
  }
  routine.body = portable_body(std::move(fused.program), operands, pass(group.back(), "", "y"));
  model.require("c/runtime/rewrite_scalar.h", {}, true);
  return routine;
}

}  // namespace rewrite::c

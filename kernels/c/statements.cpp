#include "kernels/c/statements.hpp"

#include <fmt/format.h>

namespace rewrite::c {
namespace {

using Copy = Statement::Copy;

class Planner {
 public:
  Planner(const Graph& graph, NodeId end, Module& model)
      : graph_(graph), end_(end), model_(model), results_(model.buffers_of(graph, end)) {}

  std::vector<std::pair<NodeId, Routine>> branch() {
    const Branch branch = Branch::ending_at(graph_, end_);
    return {routine(branch.begin, {.marker = Marker::kIf, .condition = buffer(branch.condition)},
                    computed(branch.captured)),
            routine(branch.middle, {.marker = Marker::kElse, .before = into_results(branch.if_true)}, {}),
            routine(end_, {.marker = Marker::kEndIf, .before = into_results(branch.if_false)}, {})};
  }

  // Between iterations the states are in the loop's results, and the body reads copies of them. So one state
  // may take the value that another had.
  std::vector<std::pair<NodeId, Routine>> loop() {
    const Loop loop = Loop::ending_at(graph_, end_);
    const std::vector<BufferId> inputs = model_.buffers_of(graph_, loop.begin);
    const size_t states = loop.initial.size();
    Statement first{.marker = Marker::kLoop,
                    .before = into_results(loop.initial),
                    .counter = fmt::format("i{}", loop.begin),
                    .iteration = inputs.front()};
    Statement last{.marker = Marker::kEndLoop, .before = into_results(loop.next), .counter = first.counter};
    std::vector<BufferId> kept = computed(loop.captured);  // What every iteration needs.

    if (const Node& trips = graph_.nodes[loop.trips]; trips.is(Builtin::kConstant)) {
      first.trips = trips.literal().integer(0);
    } else {
      first.trips = kept.emplace_back(buffer(loop.trips));
    }
    if (loop.is_conditional) first.condition = results_.front();
    for (size_t index = 0; index < states; ++index) {
      first.after.push_back({inputs[1 + index], results_[index], bytes(loop.initial[index])});
    }
    for (size_t index = 0; index < loop.scanned.size(); ++index) {
      const BufferId row = inputs[1 + states + index];
      first.after.push_back({row, kept.emplace_back(buffer(loop.scanned[index])), model_.buffers[row].bytes,
                             Copy::Row::kOfSource});
    }
    for (size_t index = 0; index < loop.given.size(); ++index) {
      last.before.push_back({kept.emplace_back(results_[states + index]), buffer(loop.given[index]),
                             bytes(loop.given[index]), Copy::Row::kOfTarget});
    }
    return {routine(loop.begin, std::move(first), kept), routine(end_, std::move(last), kept)};
  }

 private:
  BufferId buffer(NodeId id) { return model_.buffers_of(graph_, id).front(); }
  int64_t bytes(NodeId id) const { return bytes_of(graph_.nodes[id].type); }

  // A constant is stored only if a step reads it as it is.
  std::vector<BufferId> computed(Nodes nodes) {
    std::vector<BufferId> buffers;
    for (const NodeId id : nodes) {
      const Node& source = graph_.nodes[model_.sources[id]];
      if (source.type.is_tensor() && !source.is(Builtin::kConstant)) buffers.push_back(buffer(id));
    }
    return buffers;
  }

  std::vector<Copy> into_results(Nodes values) {
    std::vector<Copy> copies;
    for (const NodeId value : values) {
      copies.push_back({results_[copies.size()], buffer(value), bytes(value)});
    }
    return copies;
  }

  std::pair<NodeId, Routine> routine(NodeId marker, Statement statement, std::vector<BufferId> used) const {
    if (statement.condition) used.push_back(*statement.condition);
    for (const std::vector<Copy>* copies : {&statement.before, &statement.after}) {
      for (const Copy& copy : *copies) used.insert(used.end(), {copy.target, copy.source});
    }
    Routine routine{
        .step = {.ops = {graph_.nodes[marker].op->name}, .hook = "control flow", .results = {marker}}};
    if (statement.marker == Marker::kIf || statement.marker == Marker::kLoop) routine.step.nodes = {marker};
    for (const BufferId id : used) routine.parameters.push_back({.buffer = id});
    routine.statement = std::make_shared<const Statement>(std::move(statement));
    return {marker, std::move(routine)};
  }

  const Graph& graph_;
  NodeId end_;
  Module& model_;
  std::vector<BufferId> results_;
};

}  // namespace

std::vector<std::pair<NodeId, Routine>> control_routines(const Graph& graph, NodeId end, Module& model) {
  Planner planner(graph, end, model);
  return marker_of(graph.nodes[end]) == Marker::kEndIf ? planner.branch() : planner.loop();
}

void write_statement(const Statement& statement, const std::function<std::string(BufferId)>& address,
                     Lines& lines) {
  const auto write_copies = [&](std::span<const Copy> copies) {
    for (const Copy& copy : copies) {
      if (copy.bytes == 0) continue;
      const auto place = [&](BufferId buffer, Copy::Row side, std::string_view type) {
        if (copy.row != side) return address(buffer);
        return fmt::format("({}){} + {} * {}", type, address(buffer), statement.counter, copy.bytes);
      };
      lines.add("memcpy({}, {}, {});", place(copy.target, Copy::Row::kOfTarget, "char*"),
                place(copy.source, Copy::Row::kOfSource, "const char*"), copy.bytes);
    }
  };
  const std::string condition =
      statement.condition ? fmt::format("*(const unsigned char*){}", address(*statement.condition)) : "";

  write_copies(statement.before);
  if (statement.marker == Marker::kIf) {
    lines.open(fmt::format("if ({})", condition));
  } else if (statement.marker == Marker::kElse) {
    lines.reopen("else");
  } else if (statement.marker == Marker::kLoop) {
    const int64_t* known = std::get_if<int64_t>(&statement.trips);
    const std::string trips =
        known != nullptr ? integer_literal(*known)
                         : fmt::format("*(const int64_t*){}", address(std::get<BufferId>(statement.trips)));
    lines.open(fmt::format("for (int64_t {0} = 0; {0} < {1}{2}; ++{0})", statement.counter, trips,
                           condition.empty() ? "" : " && " + condition));
    lines.add("memcpy({0}, &{1}, sizeof {1});", address(statement.iteration), statement.counter);
  } else {
    lines.close();
  }
  write_copies(statement.after);
}

}  // namespace rewrite::c

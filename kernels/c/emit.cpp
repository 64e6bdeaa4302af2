// The whole C back end: lower, ask the hooks, fuse what is left, order the steps, place the buffers, write.
#include "kernels/c/emit.hpp"

#include <utility>

#include "engine/semantics/kernel_call.hpp"
#include "engine/support/files.hpp"
#include "kernels/c/fusion.hpp"
#include "kernels/c/joining.hpp"
#include "kernels/c/loop_routine.hpp"
#include "kernels/c/packed.hpp"
#include "kernels/c/preparation.hpp"
#include "kernels/c/sources.hpp"
#include "kernels/c/statements.hpp"

namespace rewrite::c {
namespace {

class Emitter {
 public:
  Emitter(const Context& context, const Graph& graph, const Hooks& hooks, const Options& options)
      : context_(context),
        hooks_(hooks),
        options_(options),
        lowered_(prepare(context, graph, hooks)),
        graph_(lowered_.graph),
        routines_(graph_.nodes.size()),
        stored_(graph_.nodes.size()) {
    model_.name = options.name;
    model_.labels = lowered_.labels;
    model_.held.resize(graph_.nodes.size());
    model_.parts = choose_parts(context, graph_, hooks);
  }

  Emitted run() && {
    for (size_t index = 0; index < graph_.inputs.size(); ++index) {
      const NodeId input = graph_.inputs[index];
      const int64_t bytes = bytes_of(graph_.nodes[input].type);
      model_.held[input] = {model_.add({Buffer::Kind::kInput, bytes, static_cast<int64_t>(index)})};
    }
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) visit(id);
    for (const Graph::Output& output : graph_.outputs) bind_output(output.node);
    for (const std::vector<NodeId>& group : fuse(graph_, model_.sources, stored_)) {
      if (!group.empty() && graph_.nodes[group.back()].type.count() > 0) write_portable(group);
    }
    order_routines();

    Emitted emitted{.name = options_.name, .graph = std::move(lowered_.graph)};
    emitted.given = std::move(lowered_.given);
    emitted.declined = std::move(lowered_.declined);
    emitted.arena_bytes = plan_arena(model_.buffers);
    emitted.files = {header_file(model_, emitted), source_file(model_, emitted)};
    std::string weights = std::move(model_.weights).take();
    emitted.constant_bytes = std::ssize(weights);
    for (File& file : weight_files(options_.name, std::move(weights), text_limit())) {
      emitted.files.push_back(std::move(file));
    }
    for (const auto& [path, span] : model_.required) copy_file(path, span, emitted.files);
    for (Routine& routine : model_.routines) emitted.steps.push_back(std::move(routine.step));
    return emitted;
  }

 private:
  int64_t text_limit() const {
    const Value& limit = context_.option("c.text_weights");
    if (!limit.is(Value::Kind::kInteger)) {
      throw Error("the option c.text_weights is a number of bytes, not {}", limit.text());
    }
    return limit.integer();
  }

  // Finds where the node's value lives, and runs its hook if it has one.
  void visit(NodeId id) {
    const Node& node = graph_.nodes[id];
    model_.sources.push_back(id);
    if (node.is(Builtin::kProject)) {
      const NodeId whole = model_.sources[node.operands[0]];
      const int64_t index = node.attribute(0).integer();
      if (graph_.nodes[whole].op->is_operation()) {
        model_.held[id] = {model_.buffers_of(graph_, whole).at(index)};
      } else {
        model_.sources[id] = model_.sources[graph_.nodes[whole].operands.at(index)];
      }
    }
    if (!node.op->is_operation() || node.is(Builtin::kCompute)) return;
    if (const std::optional<Marker> marker = marker_of(node)) return visit_marker(id, *marker);
    if (is_reinterpretation(node)) {
      model_.sources[id] = model_.sources[node.operands[0]];
      return;
    }

    const KernelCall declaration = select_kernel(context_, graph_, id).value();
    Answer answer = ask(hooks_.find(declaration), declaration, graph_, id, &model_);
    if (answer.alias) {
      model_.sources[id] = model_.sources[*answer.alias];
      return;
    }
    for (const NodeId operand : node.operands) stored_[model_.sources[operand]] = true;
    answer.routine.step = {.ops = {node.op->name},
                           .hook = declaration.hook,
                           .nodes = {id},
                           .results = {id},
                           .pitch = answer.pitch,
                           .tolerance = answer.tolerance};
    routines_[id] = std::move(answer.routine);
  }

  // What crosses the edge of a body is stored, so nothing is fused into a body or out of one.
  void visit_marker(NodeId id, Marker marker) {
    for (const NodeId operand : graph_.nodes[id].operands) stored_[model_.sources[operand]] = true;
    if (marker != Marker::kEndIf && marker != Marker::kEndLoop) return;
    for (auto& [place, routine] : control_routines(graph_, id, model_)) routines_[place] = std::move(routine);
  }

  // A step writes straight into the first output that wants its result.
  void bind_output(NodeId id) {
    stored_[model_.sources[id]] = true;
    const BufferId held = model_.buffers_of(graph_, id).front();
    if (Buffer& buffer = model_.buffers[held]; buffer.kind == Buffer::Kind::kArena) {
      buffer.kind = Buffer::Kind::kOutput;
      buffer.place = std::ssize(model_.outputs);
    }
    model_.outputs.push_back(held);
  }

  void write_portable(const std::vector<NodeId>& group) {
    Routine routine = loop_routine(graph_, group, options_.fidelity, model_);
    routine.step = describe(group);
    routines_[group.back()] = std::move(routine);
  }

  Step describe(const std::vector<NodeId>& group) const {
    Step step{.nodes = group, .results = {group.back()}};
    std::optional<NodeId> previous;
    for (const NodeId id : group) {
      const NodeId origin = origin_of(graph_.nodes[id]);
      if (std::exchange(previous, origin) == origin) continue;
      step.ops.push_back(lowered_.given.nodes[origin].op->name);
      if (const auto found = lowered_.declined.find(origin); found != lowered_.declined.end()) {
        step.declined = found->second;
      }
    }
    return step;
  }

  // Steps keep the graph's order, but one that reads only weights waits until its result is needed. Otherwise
  // a model that starts by dequantizing would hold all its weights in the arena at once.
  void order_routines() {
    absl::flat_hash_map<BufferId, NodeId> waiting;
    const auto run_waiting = [&](BufferId buffer) {
      if (const auto entry = waiting.extract(buffer)) append(entry.mapped());
    };
    for (NodeId id = 0; id < routines_.size(); ++id) {
      if (!routines_[id]) continue;
      if (reads_only_weights(id)) {
        waiting[model_.held[id].front()] = id;
        continue;
      }
      for (const Routine::Parameter& parameter : routines_[id]->parameters) run_waiting(parameter.buffer);
      append(id);
    }
    for (const BufferId output : model_.outputs) run_waiting(output);
  }

  bool reads_only_weights(NodeId id) const {
    const auto is_result_or_weights = [&](const Routine::Parameter& parameter) {
      return parameter.buffer == model_.held[id].front() ||
             model_.buffers[parameter.buffer].kind == Buffer::Kind::kWeights;
    };
    return routines_[id]->step.hook.empty() &&
           std::ranges::all_of(routines_[id]->parameters, is_result_or_weights);
  }

  void append(NodeId id) {
    std::vector<BufferId> touched = model_.buffers_of(graph_, id);
    for (const Routine::Parameter& parameter : routines_[id]->parameters) touched.push_back(parameter.buffer);
    for (BufferId buffer : touched) {
      if (model_.buffers[buffer].kind == Buffer::Kind::kPart) buffer = model_.buffers[buffer].whole;
      model_.buffers[buffer].first_step = std::min(model_.buffers[buffer].first_step, model_.routines.size());
      model_.buffers[buffer].last_step = model_.routines.size();
    }
    model_.routines.push_back(std::move(*routines_[id]));
  }

  void copy_file(const std::filesystem::path& path, Span declaration, std::vector<File>& files) const {
    try {
      File file{path.filename().string(), read_file(options_.kernel_folder / path), true};
      const auto other = std::ranges::find(files, file.name, &File::name);
      if (other != files.end() && other->bytes != file.bytes) {
        throw Error("the output would hold two files named '{}'", file.name);
      }
      if (file.name.find_first_of("\"\\\r\n") != std::string::npos) {
        throw Error("C cannot include a file named {}", string_literal(file.name));
      }
      if (other == files.end()) files.push_back(std::move(file));
    } catch (const Error& error) {
      if (declaration.file == nullptr) throw;
      throw SourceError(declaration, error.what());
    }
  }

  const Context& context_;
  const Hooks& hooks_;
  const Options& options_;
  Prepared lowered_;
  const Graph& graph_;
  Module model_;
  std::vector<std::optional<Routine>> routines_;  // For each node that ends a step.
  std::vector<bool> stored_;                      // Whether a hook or the caller reads it.
};

}  // namespace

Emitted emit(const Context& context, const Graph& graph, const Hooks& hooks, const Options& options) {
  check_name(options.name);
  return Emitter(context, graph, hooks, options).run();
}

}  // namespace rewrite::c

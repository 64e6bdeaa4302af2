#include "engine/onnx/writer.hpp"

#include "engine/onnx/attributes.hpp"
#include "engine/onnx/functions.hpp"
#include "engine/onnx/glue.hpp"
#include "engine/onnx/inheritance.hpp"
#include "engine/onnx/interface.hpp"
#include "engine/onnx/ops.hpp"
#include "engine/onnx/repairs.hpp"
#include "engine/onnx/text_form.hpp"

namespace rewrite::onnx_io {
namespace {

using Attribute = onnx::AttributeProto;
using Nodes = Repeated<onnx::NodeProto>;

struct Writing {
  const Context& context;
  Document& document;
  Functions functions;
  Declarer declarer;
};

const Body* first_body(const Value& attributes) {
  for (const Value& value : attributes.items()) {
    if (const Body* body = (value.items().empty() ? value : value.items().front()).payload<Body>()) {
      return body;
    }
  }
  return nullptr;
}

const Attribute* find_attribute(const onnx::NodeProto* node, std::string_view name, int likely_place) {
  if (!node) return nullptr;
  if (likely_place < node->attribute_size() && node->attribute(likely_place).name() == name) {
    return &node->attribute(likely_place);
  }
  const auto found = std::ranges::find(node->attribute(), name, &Attribute::name);
  return found == node->attribute().end() ? nullptr : &*found;
}

// The message that the node was read from, unless it has since become another op.
const onnx::NodeProto* original_of(const Node& node) {
  const auto* origin = origin_as<onnx::NodeProto>(node.origin);
  if (!origin || !node.op->external) return nullptr;
  const bool is_same = node.op->index == kLocalOp || origin->message.op_type() == op_type_of(*node.op);
  return is_same ? &origin->message : nullptr;
}

class GraphWriter {
 public:
  GraphWriter(Writing& writing, const Graph& graph, Place place, const Naming* outer = nullptr,
              std::span<const std::string> captured = {})
      : writing_(writing),
        graph_(graph),
        place_(place),
        naming_(graph, place, outer, captured),
        captures_(captured.size()),
        is_written_(graph.nodes.size()) {}

  void write(onnx::GraphProto& message, std::span<const Partition> partitions) {
    if (const auto* origin = origin_as<onnx::GraphProto>(graph_.origin)) message = origin->message;
    message.set_name(graph_.name.empty() ? "graph" : graph_.name);
    message_ = &message;
    nodes_ = message.mutable_node();
    for (const NodeId id : std::span(graph_.inputs).first(graph_.inputs.size() - captures_)) {
      write_stored(graph_.nodes[id].origin.get(), naming_.value(id));
    }
    write_nodes(partitions);
    name_nodes();
    writing_.declarer.declare(message, graph_, naming_, place_, captures_);
    keep_annotations(message, graph_, naming_, writing_.document);
  }

  void write(onnx::FunctionProto& function) {
    nodes_ = function.mutable_node();
    write_nodes({});
    for (const NodeId id : graph_.inputs) function.add_input(naming_.value(id));
    for (size_t index = 0; index < graph_.outputs.size(); ++index) function.add_output(naming_.output(index));
  }

 private:
  void write_nodes(std::span<const Partition> partitions) {
    absl::flat_hash_map<NodeId, size_t> starts;
    for (size_t index = 0; index < partitions.size(); ++index) {
      starts[partitions[index].nodes.front()] = index;
    }
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      if (const auto start = starts.find(id); start != starts.end()) {
        write_partition(partitions[start->second], start->second);
      } else if (!is_written_[id]) {
        write_node(id, *nodes_);
      }
    }
    absl::flat_hash_set<std::string_view> copies;
    for (size_t index = 0; index < graph_.outputs.size(); ++index) {
      const NodeId id = graph_.outputs[index].node;
      const Node& node = graph_.nodes[id];
      const std::string& name = naming_.output(index);
      if (name == naming_.value(id) || !copies.insert(name).second) {
        use(id);
      } else if (node.is(Builtin::kConstant) && node.literal().bytes().size() < kSmallestWeight) {
        write_literal(node, name);
      } else {
        add_copy(*nodes_, use(id), name);
      }
    }
  }

  // A literal is written when it is first read, as a function may hold all its uses.
  const std::string& use(NodeId id) {
    const Node& node = graph_.nodes[id];
    if (node.results > 1) throw Error("ONNX cannot pass on the results of {} as one value", node.op->name);
    if (node.is(Builtin::kConstant) && !is_written_[id]) {
      is_written_[id] = true;
      write_literal(node, naming_.value(id));
    }
    return naming_.value(id);
  }

  void write_literal(const Node& node, const std::string& name) {
    if (!message_) return add_constant(*nodes_, node.literal(), name, writing_.document.opset());
    const auto* origin = origin_as<onnx::TensorProto>(node.origin);
    const Tensor* before = origin ? origin->source->tensor(origin->message) : nullptr;
    const bool survives = before && *before == node.literal();
    const onnx::TensorProto start = survives ? origin->message : inherited_tensor(node);
    writing_.document.add_initializer(*message_, node.literal(), start).set_name(name);
  }

  // Writes the initializer that the payload is the origin of, if it is one.
  bool write_stored(const Payload* payload, const std::string& name) {
    if (const auto* dense = dynamic_cast<const Origin<onnx::TensorProto>*>(payload)) {
      const Tensor* tensor = dense->source->tensor(dense->message);
      (tensor ? writing_.document.add_initializer(*message_, *tensor, dense->message)
              : *message_->add_initializer() = dense->message)
          .set_name(name);
      return true;
    }
    const auto* sparse = dynamic_cast<const Origin<onnx::SparseTensorProto>*>(payload);
    if (sparse) (*message_->add_sparse_initializer() = sparse->message).mutable_values()->set_name(name);
    return sparse;
  }

  void write_node(NodeId id, Nodes& nodes) {
    const Node& node = graph_.nodes[id];
    switch (node.op->builtin) {
      case Builtin::kInput:
      case Builtin::kAbsent:
      case Builtin::kConstant:
      case Builtin::kProject:
        return;
      case Builtin::kNo:
        break;
      default:
        throw Error("cannot write {} in ONNX: it needs an export rule", node.op->name);
    }
    is_written_[id] = true;
    if (!node.op->external) return write_call(id, nodes);
    if (const BoundCall* call = BoundCall::of(node)) return write_bound_call(id, call->message(), nodes);
    if (message_ && node.op->attributes.size() == 1 &&
        write_stored(node.attribute(0).payload<Payload>(), naming_.value(id))) {
      return;
    }
    write_external(id, nodes);
  }

  void write_call(NodeId id, Nodes& nodes) {
    const Functions::Call call = writing_.functions.call(graph_, id);
    for (const NodeId argument : call.arguments) use(argument);
    onnx::NodeProto& message = *nodes.Add();
    message = inherited_node(graph_.nodes[id]);
    message.set_domain(call.function->domain());
    message.set_op_type(call.function->name());
    for (const NodeId argument : call.arguments) message.add_input(naming_.value(argument));
    for (const std::string& name : naming_.results(id)) message.add_output(name);
    note_reads(call.arguments);
  }

  void write_bound_call(NodeId id, const onnx::NodeProto& original, Nodes& nodes) {
    const Node& node = graph_.nodes[id];
    for (const NodeId operand : node.operands) use(operand);
    note_reads(node.operands);
    onnx::NodeProto& message = *nodes.Add() = original;
    message.set_op_type(writing_.functions.callee(node).name());
    message.clear_input();
    message.clear_output();
    for (const NodeId operand : node.operands) message.add_input(naming_.value(operand));
    while (message.input_size() > original.input_size()) message.mutable_input()->RemoveLast();
    for (const std::string& name : naming_.results(id)) message.add_output(name);
    follow_sharded_tensors(message, original);
  }

  void write_external(NodeId id, Nodes& nodes) {
    const Node& node = graph_.nodes[id];
    for (const NodeId operand : node.operands) use(operand);
    note_reads(node.operands);
    onnx::NodeProto& message = *nodes.Add();
    const onnx::NodeProto* original = original_of(node);
    if (original) {
      message = *original;
      message.clear_input();
      message.clear_output();
      message.clear_attribute();
    } else {
      message = inherited_node(node);
      message.set_op_type(std::string(op_type_of(*node.op)));
      if (const std::string domain = domain_of(*node.op); !domain.empty()) message.set_domain(domain);
    }

    const Body* body = first_body(node.attributes);
    size_t count = node.operands.size() - (body ? body->captures : 0);
    std::vector<std::string> captured;
    for (const NodeId operand : std::span(node.operands).subspan(count)) {
      captured.push_back(naming_.value(operand));
    }
    // Before a run of operands, even an empty one, omitted ones must be spelled out.
    while (!node.op->is_variadic() && count > 0 && naming_.value(node.operands[count - 1]).empty()) --count;
    for (const NodeId operand : std::span(node.operands).first(count)) {
      message.add_input(naming_.value(operand));
    }
    for (const std::string& name : naming_.results(id)) message.add_output(name);
    // The number of outputs may mean something to an op that we do not know.
    if (original && node.op->index == kLocalOp) {
      while (message.output_size() < original->output_size()) message.add_output("");
    }
    if (original) follow_sharded_tensors(message, *original);
    write_attributes(node, message, original, captured);
  }

  void write_attributes(const Node& node, onnx::NodeProto& message, const onnx::NodeProto* original,
                        std::span<const std::string> captured) {
    for (size_t index = 0; index < node.op->attributes.size(); ++index) {
      const std::string& name = node.op->attributes[index];
      const Value& value = node.attribute(index);
      const Value default_value =
          node.op->index == kLocalOp ? Value() : writing_.context.defaults(*node.op).items()[index];
      if (value.is_none() || value == default_value) continue;
      const Attribute* before = find_attribute(original, name, static_cast<int>(index));
      Attribute& attribute = *message.add_attribute();
      const auto write_body = [&](const Value& body, onnx::GraphProto& graph) {
        const Graph& inner = body.payload<Body>()->graph;
        const std::optional<Graph> repair = repaired(writing_.context, inner, Place::kBody);
        GraphWriter(writing_, repair ? *repair : inner, Place::kBody, &naming_, captured).write(graph, {});
      };
      if (value.payload<Body>()) {
        attribute.set_type(Attribute::GRAPH);
        write_body(value, *attribute.mutable_g());
      } else if (first_body(value)) {
        attribute.set_type(Attribute::GRAPHS);
        for (const Value& body : value.items()) write_body(body, *attribute.add_graphs());
      } else {
        try {
          write_attribute(attribute, value, default_value, before);
        } catch (const Error& error) {
          throw Error("cannot write the attribute {} of {}: {}", quote(name), node.op->name, error.what());
        }
      }
      attribute.set_name(name);
      if (before && before->has_doc_string()) attribute.set_doc_string(before->doc_string());
    }
  }

  void note_reads(std::span<const NodeId> values) {
    if (reads_) reads_->insert(reads_->end(), values.begin(), values.end());
  }

  // The function's values have the names that they would have outside it. Weights stay outside, as arguments.
  void write_partition(const Partition& partition, size_t index) {
    onnx::FunctionProto function;
    function.set_domain(partition.device + ".partition");
    reads_.emplace();
    for (const NodeId id : partition.nodes) write_node(id, *function.mutable_node());
    absl::flat_hash_set<std::string_view> known = {""};
    for (const NodeId id : partition.nodes) known.insert(naming_.value(id));
    for (const auto& values : {partition.inputs, *std::exchange(reads_, std::nullopt)}) {
      for (const NodeId id : values) {
        if (known.insert(naming_.value(id)).second) function.add_input(use(id));
      }
    }
    for (const NodeId id : partition.outputs) function.add_output(naming_.value(id));

    const auto& added = writing_.functions.add(std::move(function), fmt::format("partition_{}", index));
    onnx::NodeProto& call = *nodes_->Add();
    call.set_domain(added.domain());
    call.set_op_type(added.name());
    *call.mutable_input() = added.input();
    *call.mutable_output() = added.output();
  }

  // Where nodes have names, new ones get them too. Runtimes refuse two alike, which inlining can bring
  // together.
  void name_nodes() {
    Scope scope;
    std::vector<onnx::NodeProto*> unnamed;
    for (onnx::NodeProto& node : *nodes_) {
      if (!scope.claim(node.name())) unnamed.push_back(&node);
    }
    if (std::ranges::all_of(*nodes_, [](const auto& node) { return node.name().empty(); })) return;
    for (onnx::NodeProto* node : unnamed) node->set_name(scope.fresh(node->op_type()));
  }

  Writing& writing_;
  const Graph& graph_;
  Place place_;
  Naming naming_;
  size_t captures_;
  std::vector<bool> is_written_;
  onnx::GraphProto* message_ = nullptr;  // Null in a function.
  Nodes* nodes_ = nullptr;
  std::optional<std::vector<NodeId>> reads_;  // What the partition that is being written has read so far.
};

}  // namespace

void write_graph(const Context& context, const Graph& graph, std::span<const Partition> partitions,
                 Export exported, Document& document) {
  Writing writing{context, document,
                  Functions(context, graph, document, exported,
                            [&writing](const Graph& body, onnx::FunctionProto& function) {
                              GraphWriter(writing, body, Place::kFunction).write(function);
                            }),
                  Declarer(context, graph)};
  if (!context.option("onnx.partition_functions").is_true()) partitions = {};
  const std::optional<Graph> repair = repaired(context, graph, Place::kMain, partitions);
  GraphWriter(writing, repair ? *repair : graph, Place::kMain)
      .write(*document.model().mutable_graph(), partitions);
  declare_output_ranks(context, *document.model().mutable_graph());
}

}  // namespace rewrite::onnx_io

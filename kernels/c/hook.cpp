#include "kernels/c/hook.hpp"

#include <fmt/format.h>

#include "kernels/c/module.hpp"

namespace rewrite::c {
namespace {

class RecordedCall : public Call {
 public:
  RecordedCall(const KernelCall& declaration, const Graph& graph, NodeId id, Module* model)
      : declaration_(declaration), graph_(graph), id_(id), model_(model) {}

  Answer finish() && {
    if (answer_.routine.can_fail) lines_.append("return 0;");
    answer_.routine.body = lines_.text();
    return std::move(answer_);
  }

  const Node& node() const override { return graph_.nodes[id_]; }
  const KernelCall& declaration() const override { return declaration_; }

  Type type(const Value& tensor) const override {
    if (tensor.is_none()) return Type::absent();
    if (tensor.is(Value::Kind::kTensor)) return tensor.tensor().type();
    if (tensor.is(Value::Kind::kTerm)) return graph_.nodes[tensor.id()].type;
    throw mistake(fmt::format("needs a tensor, not {}", tensor.text()));
  }

  const Tensor* literal(const Value& tensor) const override {
    if (tensor.is(Value::Kind::kTensor)) return &tensor.tensor();
    if (!type(tensor).is_tensor()) return nullptr;
    const Node& operand = graph_.nodes[tensor.id()];
    return operand.is(Builtin::kConstant) ? &operand.literal() : nullptr;
  }

  std::string pointer(const Value& tensor) override {
    const Type given = type(tensor);
    if (given.is_absent()) return "NULL";
    if (!given.is_tensor()) throw mistake(fmt::format("needs a tensor, not {}", given.text()));
    const auto buffer = [&] {
      if (tensor.is(Value::Kind::kTensor)) return model_->add(tensor.tensor());
      return model_->buffers_of(graph_, tensor.id()).front();
    };
    return parameter(fmt::format("const {}*", stored_type(given.element())), fmt::format("x{}", operands_++),
                     buffer);
  }

  std::string result(size_t index) override {
    const std::span<const Type> results = result_types(node());
    if (index >= results.size()) throw mistake(fmt::format("needs an op with {} results", index + 1));
    return parameter(fmt::format("{}*", stored_type(results[index].element())),
                     results.size() == 1 ? "y" : fmt::format("y{}", index),
                     [&] { return model_->buffers_of(graph_, id_)[index]; });
  }

  int64_t pitch() override {
    answer_.takes_pitch = true;
    if (model_ != nullptr) {
      const auto part = model_->parts.find(id_);
      if (part != model_->parts.end() && part->second.slot.rows > 1) {
        return answer_.pitch = part->second.slot.pitch;
      }
    }
    return byte_count(node().type.element(), node().type.shape().empty() ? 1 : node().type.shape().back());
  }

  bool holds(const Value& operand, const Slot& slot) override {
    answer_.slots.emplace_back(operand.id(), slot);
    return model_ != nullptr && model_->parts.contains(operand.id());
  }

  void tolerate(int64_t steps) override { answer_.tolerance = steps; }

  std::string constant(std::span<const std::byte> bytes) override {
    if (model_ == nullptr) return "NULL";
    return fmt::format("(const void*)({}_weights + {})", model_->name, model_->weights.add(bytes));
  }

  std::string scratch(int64_t bytes) override {
    if (bytes < 0 || bytes > INT64_MAX / 4) {
      throw mistake(fmt::format("cannot have {} bytes of scratch memory", bytes));
    }
    return parameter("uint8_t*", fmt::format("scratch{}", scratches_++),
                     [&] { return model_->add(Buffer{.bytes = bytes}); });
  }

  void require(const std::filesystem::path& file, bool include) override {
    if (model_ != nullptr) model_->require(file, declaration_.span, include);
  }

  void write(std::string_view statements) override { lines_.append(statements); }

  void may_fail() override { answer_.routine.can_fail = true; }

  void alias(const Value& operand) override {
    const Type given = type(operand);
    if (!operand.is(Value::Kind::kTerm) || !given.is_tensor() || given.element() != node().type.element() ||
        given.count() != node().type.count()) {
      throw mistake(
          fmt::format("needs an operand with as many elements as {}, of the same type", node().type.text()));
    }
    answer_.alias = operand.id();
  }

  void decline(std::string reason) override { answer_.declined = std::move(reason); }

 private:
  std::string parameter(std::string type, std::string name, const std::function<BufferId()>& buffer) {
    if (model_ == nullptr) return name;
    const BufferId id = buffer();
    for (const Routine::Parameter& earlier : answer_.routine.parameters) {
      if (earlier.buffer == id) return earlier.name;
    }
    answer_.routine.parameters.push_back({std::move(type), name, id});
    return name;
  }

  const KernelCall& declaration_;
  const Graph& graph_;
  NodeId id_;
  Module* model_;
  Answer answer_;
  Lines lines_{1};
  int operands_ = 0;
  int scratches_ = 0;
};

}  // namespace

const Value& Call::argument(size_t index) const {
  if (index < declaration().arguments.size()) return declaration().arguments[index];
  throw mistake(fmt::format("needs argument {}", index + 1));
}

const Value& Call::named(std::string_view name) const {
  if (const Value* value = declaration().find(name)) return *value;
  throw mistake(fmt::format("needs the argument '{}'", name));
}

const Value& Call::attribute(std::string_view name) const {
  if (const std::optional<size_t> index = node().op->attribute_index(name)) return node().attribute(*index);
  throw mistake(fmt::format("needs an op with the attribute '{}'", name));
}

Value Call::operand(size_t index) const {
  if (index < node().operands.size()) return Value::term(node().operands[index]);
  throw mistake(fmt::format("needs an op with {} operands", index + 1));
}

SourceError Call::mistake(std::string_view what, std::string_view hint) const {
  return {declaration().span, fmt::format("the hook '{}' {}", declaration().hook, what), hint};
}

const Hook& Hooks::find(const KernelCall& declaration) const {
  if (const auto found = hooks_.find(declaration.hook); found != hooks_.end()) return found->second;
  std::vector<std::string_view> names;
  for (const auto& entry : hooks_) names.push_back(entry.first);
  throw SourceError(declaration.span, fmt::format("no hook named '{}'", declaration.hook),
                    fmt::format("the hooks are {}", fmt::join(names, ", ")));
}

Answer ask(const Hook& hook, const KernelCall& declaration, const Graph& graph, NodeId node, Module* model) {
  RecordedCall call(declaration, graph, node, model);
  hook(call);
  return std::move(call).finish();
}

}  // namespace rewrite::c

#include "engine/onnx/ops.hpp"

#include "engine/onnx/attributes.hpp"

namespace rewrite::onnx_io {
namespace {

bool operands_fit(const Op& op, const Repeated<std::string>& names, bool has_captures) {
  const auto count = static_cast<size_t>(names.size());
  if (has_captures && !op.is_variadic()) return false;
  for (size_t place = 0; place < std::max(count, op.fixed_operands()); ++place) {
    const bool is_given = place < count && !names[static_cast<int>(place)].empty();
    const bool is_fixed = place < op.fixed_operands();
    if (is_fixed ? !is_given && !op.operands[place].optional : is_given != op.is_variadic()) return false;
  }
  return true;
}

// The values in the op's order, if it has a place for each and lacks none.
std::optional<Value> arrange(const Context& context, const Op& op, const onnx::NodeProto& message,
                             std::span<const Value> values) {
  Value arranged = context.defaults(op);
  if (!values.empty()) {
    std::vector<Value> items(arranged.items().begin(), arranged.items().end());
    for (int given = 0; given < message.attribute_size(); ++given) {
      const std::optional<size_t> place = op.attribute_index(message.attribute(given).name());
      const std::optional<Value> value = place ? conform(values[given], items[*place]) : std::nullopt;
      if (!value) return std::nullopt;
      items[*place] = *value;
    }
    arranged = Value::list(std::move(items));
  }
  if (std::ranges::any_of(arranged.items(), &Value::is_missing)) return std::nullopt;
  return arranged;
}

}  // namespace

std::string op_name(const onnx::NodeProto& node) {
  return fmt::format("{}.{}", node.domain().empty() ? "onnx" : node.domain(), node.op_type());
}

std::string domain_of(const Op& op) {
  const size_t dot = op.name.rfind('.');
  if (dot == std::string::npos) return op.external ? "" : "rewrite";
  const std::string domain = op.name.substr(0, dot);
  return op.external && domain == "onnx" ? "" : domain;
}

std::string_view op_type_of(const Op& op) {
  return std::string_view(op.name).substr(op.name.rfind('.') + 1);
}

const Op* LibraryOps::find(const onnx::NodeProto& message) {
  const auto [entry, is_new] = found_.try_emplace({message.domain(), message.op_type()});
  if (!is_new) return entry->second;
  if (message.op_type().empty()) throw Error("a node has no op type");
  if (message.domain().empty() && !source_.opset()) {
    throw Error("{} is of the default operator set, which the model does not import", mention(message));
  }
  if (source_.has_disputed_imports()) return nullptr;
  // The name would not lead back to this domain and op type.
  if (message.domain() == "onnx" || message.op_type().find('.') != std::string::npos) return nullptr;
  // A later opset may have changed the meaning of any op.
  if (message.domain().empty() && source_.opset() > context_.option("onnx.newest_opset").integer()) {
    return nullptr;
  }
  const Op* op = context_.find_op(op_name(message));
  if (op && op->external && !source_.defines(message)) entry->second = op;
  return entry->second;
}

std::optional<Head> LibraryOps::head_for(const onnx::NodeProto& message, std::span<const Value> values,
                                         bool has_captures) {
  const Op* op = find(message);
  if (!op || !operands_fit(*op, message.input(), has_captures)) return std::nullopt;
  std::optional<Value> attributes = arrange(context_, *op, message, values);
  return attributes ? std::optional(Head{op, std::move(*attributes)}) : std::nullopt;
}

}  // namespace rewrite::onnx_io

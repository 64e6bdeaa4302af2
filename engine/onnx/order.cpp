#include "engine/onnx/order.hpp"

#include "engine/support/dependency_order.hpp"
#include "engine/support/error.hpp"

namespace rewrite::onnx_io {
namespace {

using NameSet = absl::flat_hash_set<std::string_view>;

void add_free_names(const Source& source, const onnx::GraphProto& graph,
                    std::vector<std::string_view>& names) {
  NameSet defined = {""};
  for (const auto& input : graph.input()) defined.insert(input.name());
  for (const auto& tensor : graph.initializer()) defined.insert(tensor.name());
  for (const auto& tensor : graph.sparse_initializer()) defined.insert(tensor.values().name());
  for (const auto& node : graph.node()) defined.insert(node.output().begin(), node.output().end());
  const auto read = [&](std::string_view name) {
    if (!defined.contains(name)) names.push_back(name);
  };
  for (const onnx::NodeProto& node : graph.node()) {
    for (const std::string& name : node.input()) read(name);
    for (const std::string_view name : captured_names(source, node)) read(name);
  }
  for (const auto& output : graph.output()) read(output.name());
}

}  // namespace

std::vector<std::string_view> captured_names(const Source& source, const onnx::NodeProto& node) {
  std::vector<std::string_view> names;
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.has_g()) add_free_names(source, source.contents(attribute.g()), names);
    for (const auto& graph : attribute.graphs()) add_free_names(source, source.contents(graph), names);
  }
  NameSet seen;
  std::erase_if(names, [&](std::string_view name) { return !seen.insert(name).second; });
  return names;
}

std::vector<size_t> topological_order(const Source& source, const Repeated<onnx::NodeProto>& nodes) {
  absl::flat_hash_map<std::string_view, int> makers(nodes.size());
  for (int place = 0; place < nodes.size(); ++place) {
    for (const std::string& name : nodes[place].output()) {
      if (!name.empty() && !makers.emplace(name, place).second) {
        throw Error("{} is defined twice", quote(name));
      }
    }
  }

  return dependency_order(nodes.size(), [&](size_t place, Need need) {
    const onnx::NodeProto& node = nodes[static_cast<int>(place)];
    const auto wait_for = [&](std::string_view name) {
      const auto maker = makers.find(name);
      if (maker == makers.end() || need(maker->second)) return;
      throw Error("the graph has a cycle: {} depends on itself through {}", quote(name), mention(node));
    };
    for (const std::string& name : node.input()) wait_for(name);
    for (const std::string_view name : captured_names(source, node)) wait_for(name);
  });
}

}  // namespace rewrite::onnx_io

#include "engine/extract/serialized.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>
#include <vector>

#include "engine/extract/solver.hpp"
#include "engine/support/error.hpp"

namespace rewrite::extract {
namespace {

using Json = nlohmann::json;

Json parse(std::string_view text) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    throw Error("the e-graph is not valid JSON: {}", error.what());
  }
}

// The names point into the JSON document.
struct NamedProblem {
  Problem problem;
  std::vector<std::string_view> node_names;
  std::vector<std::string_view> class_names;
};

class Reader {
 public:
  NamedProblem read(const Json& graph) && {
    if (!graph.contains("nodes") || !graph["nodes"].is_object()) {
      throw Error("the e-graph has no object 'nodes'");
    }
    if (!graph.contains("root_eclasses") || !graph["root_eclasses"].is_array()) {
      throw Error("the e-graph has no list 'root_eclasses'");
    }
    const auto& nodes = graph["nodes"].get_ref<const Json::object_t&>();
    for (const auto& [name, node] : nodes) declare(name, node);
    for (const auto& [name, node] : nodes) add(name, node);
    for (const Json& root : graph["root_eclasses"]) {
      if (!root.is_string()) {
        throw Error("a root must be a class id in quotes, but one is of type {}", root.type_name());
      }
      const auto found = classes_.find(text(root));
      if (found == classes_.end()) throw Error("root class '{}' has no node", text(root));
      result_.problem.roots.push_back(found->second);
    }
    return std::move(result_);
  }

 private:
  static std::string_view text(const Json& value) { return value.get_ref<const std::string&>(); }

  void declare(std::string_view name, const Json& node) {
    if (!node.contains("eclass") || !node["eclass"].is_string()) {
      throw Error("node '{}' has no string 'eclass'", name);
    }
    const auto [entry, fresh] = classes_.try_emplace(text(node["eclass"]), result_.problem.class_count);
    if (fresh) {
      ++result_.problem.class_count;
      result_.class_names.push_back(entry->first);
    }
    owners_.emplace(name, entry->second);
  }

  void add(std::string_view name, const Json& node) {
    double cost = 1;
    if (node.contains("cost")) {
      if (!node["cost"].is_number() || node["cost"].get<double>() < 0) {
        throw Error("the cost of node '{}' must be a number that is not negative", name);
      }
      cost = node["cost"].get<double>();
    }
    std::vector<uint32_t> operands;
    if (node.contains("children")) {
      if (!node["children"].is_array()) throw Error("the children of node '{}' must be a list", name);
      for (const Json& child : node["children"]) {
        if (!child.is_string()) throw Error("the children of node '{}' must be node ids in quotes", name);
        const auto found = owners_.find(text(child));
        if (found == owners_.end()) {
          throw Error("node '{}' has the child '{}', which is no node", name, text(child));
        }
        operands.push_back(found->second);
      }
    }
    if (node.contains("subsumed") && node["subsumed"] == true) return;
    result_.problem.add(owners_.at(name), cost, operands);
    result_.node_names.push_back(name);
  }

  NamedProblem result_;
  std::unordered_map<std::string_view, uint32_t> classes_;  // By class name.
  std::unordered_map<std::string_view, uint32_t> owners_;   // By node name.
};

}  // namespace

std::string solve_serialized(std::string_view json) {
  const Json graph = parse(json);
  const auto [problem, node_names, class_names] = Reader().read(graph);
  const Solution solution = solve(problem);
  if (!std::isfinite(solution.cost)) throw Error("the costs are too large to add up");

  Json choices = Json::object();
  std::vector<uint32_t> waiting = problem.roots;
  while (!waiting.empty()) {
    const uint32_t id = waiting.back();
    waiting.pop_back();
    const uint32_t choice = solution.choices[id];
    if (choice == kNoChoice) throw Error("root class '{}' has no term without a cycle", class_names[id]);
    if (!choices.emplace(class_names[id], node_names[choice]).second) continue;
    const auto first = problem.operands.begin() + problem.candidates[choice].first_operand;
    waiting.insert(waiting.end(), first, first + problem.candidates[choice].operand_count);
  }
  return fmt::format(R"({{"cost": {}, "choices": {}}})", solution.cost, choices.dump());
}

}  // namespace rewrite::extract

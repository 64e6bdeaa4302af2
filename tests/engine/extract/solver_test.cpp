#include "engine/extract/solver.hpp"

#include <numeric>

#include "engine/extract/serialized.hpp"
#include "tests/catch.hpp"
#include "tests/engine/extract/problems.hpp"

namespace rewrite::extract {
namespace {

// Solves, and checks that the solution is acyclic and costs what it says.
double solved_cost(const Problem& problem) {
  const Solution solution = solve(problem);
  REQUIRE(cost_of(problem, solution.choices, problem.roots) == solution.cost);
  return solution.cost;
}

double least_cost(const Problem& problem) {
  double least = INFINITY;
  for_each_selection(problem, [&](const auto& choices) {
    least = std::min(least, cost_of(problem, choices, problem.roots));
  });
  return least;
}

TEST_CASE("an empty problem is solved") {
  CHECK(solve({}).cost == 0);
}

TEST_CASE("a class without an acyclic form has no choice") {
  Builder problem;
  const uint32_t first = problem.node(1, {1});
  problem.node(1, {first});
  problem.node(1, {2});
  problem.node(INFINITY);
  problem.roots = {first, problem.node(1)};
  CHECK(solve(problem).choices == std::vector<uint32_t>{kNoChoice, kNoChoice, kNoChoice, kNoChoice, 4});
}

TEST_CASE("a tie goes to the first seed, then to the earlier candidate") {
  Builder problem;
  const uint32_t root = problem.node(3);
  const uint32_t second = problem.form(root, 3);
  const uint32_t part = problem.node(1);
  const uint32_t composed = problem.form(root, 2, {part});
  problem.roots = {root};
  CHECK(solve(problem).choices[root] == 0);
  problem.seeds = {{second}};
  CHECK(solve(problem).choices[root] == second);
  problem.seeds = {{composed, composed - 1}, {second}};
  CHECK(solve(problem).choices[root] == composed);
}

TEST_CASE("a huge penalty does not hide small costs") {
  Builder problem;
  const uint32_t root = problem.node(1e300);
  for (double cost : {1e100, 2e-3, 1e-3}) problem.form(root, cost);
  problem.roots = {root};
  CHECK(solved_cost(problem) == 1e-3);
}

// With 200 groups side by side and interleaved, the sweep has too few states and local search must act.
TEST_CASE("slices become one split together") {
  const uint32_t groups = GENERATE(1, 200);
  Builder problem;
  const uint32_t input = problem.node(0);
  for (uint32_t group = 0; group < groups; ++group) problem.node(3, {input});
  for (uint32_t slice = 0; slice < 2 * groups; ++slice) {
    problem.roots.push_back(problem.node(2, {input}));
    problem.form(problem.roots.back(), 0, {1 + slice % groups});
  }
  CHECK(solved_cost(problem) == 3 * groups);
}

TEST_CASE("a shared producer is freed when all its readers switch") {
  const uint32_t groups = GENERATE(1, 200);
  const double producer = GENERATE(2, 4);
  Builder problem;
  for (uint32_t group = 0; group < groups; ++group) problem.node(producer);
  for (uint32_t reader = 0; reader < 3 * groups; ++reader) {
    problem.roots.push_back(problem.node(1, {reader % groups}));
    problem.form(problem.roots.back(), 2);
  }
  CHECK(solved_cost(problem) == groups * std::min(producer + 3, 6.0));
}

TEST_CASE("a long stretch moves to the device and an island stays") {
  Network network(2, 100);
  network.residual_block({10, 9});
  network.then({10, INFINITY});
  for (int block = 0; block < 70; ++block) network.residual_block({10, 9});
  CHECK(solved_cost(network.problem()) == 30 + 10 + 100 + 70 * 27 + 100);
}

TEST_CASE("a stage changes layout though only some of its ops gain") {
  Network network(2, 50);
  for (int block = 0; block < 20; ++block) {
    const uint32_t start = network.last();
    network.then({20, 10});
    network.then({1, 2});
    network.join({1, 1}, start);
  }
  CHECK(solved_cost(network.problem()) == 50 + 20 * 13 + 50);
}

TEST_CASE("a residual chain 100,000 deep is solved") {
  Network network(2, 1000);
  for (int block = 0; block < 33'334; ++block) network.residual_block({2, 1});
  CHECK(solved_cost(network.problem()) == 100'002 + 2000);
}

TEST_CASE("an extent that any layer can supply does not stop a stretch from moving") {
  Network network(2, 100);
  for (int block = 0; block < 100; ++block) network.residual_block({10, 9});
  const Builder plain = network.problem();
  Builder problem;
  problem.class_count = plain.class_count + 1;
  problem.roots = plain.roots;
  const uint32_t extent = plain.class_count;
  for (const Problem::Candidate& candidate : plain.candidates) {
    const auto first = plain.operands.begin() + candidate.first_operand;
    std::vector<uint32_t> operands(first, first + candidate.operand_count);
    if (operands.size() == 2) operands.push_back(extent);
    problem.form(candidate.owner, candidate.cost, operands);
  }
  for (uint32_t id = 0; id < extent; id += 2) problem.form(extent, 1, {id});
  CHECK(solved_cost(problem) == 1 + 100 + 300 * 9 + 100);
}

TEST_CASE("random networks cost no more than their best placement") {
  const uint32_t places = GENERATE(2, 3, 4);
  std::mt19937 random(places);
  for (int trial = 0; trial < 40; ++trial) {
    CAPTURE(places, trial);
    Network network(places, static_cast<double>(random() % 20));
    for (uint32_t op = 0; op < 12 / places + 3; ++op) {
      std::vector<double> costs(places);
      for (double& cost : costs) cost = static_cast<double>(random() % 20);
      random() % 2 == 0 ? network.then(costs) : network.join(costs, random() % (op + 1));
    }
    CHECK(solved_cost(network.problem()) <= network.best_placement());
  }
}

TEST_CASE("small problems without cycles are solved exactly") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    CAPTURE(trial);
    const Builder problem = random_problem(random, 8, false);
    REQUIRE(solved_cost(problem) == least_cost(problem));
  }
}

TEST_CASE("small problems with cycles are nearly always solved exactly") {
  std::mt19937 random(2);
  int misses = 0;
  for (int trial = 0; trial < 300; ++trial) {
    CAPTURE(trial);
    const Builder problem = random_problem(random, 7, true);
    std::vector<bool> solvable(problem.class_count);
    for_each_selection(problem, [&](const auto& choices) {
      for (uint32_t id = 0; id < problem.class_count; ++id) {
        solvable[id] = solvable[id] || std::isfinite(cost_of(problem, choices, {id}));
      }
    });
    const Solution solution = solve(problem);
    for (uint32_t id = 0; id < problem.class_count; ++id) {
      REQUIRE((solution.choices[id] != kNoChoice) == solvable[id]);
      REQUIRE(std::isfinite(cost_of(problem, solution.choices, {id})) == solvable[id]);
    }
    misses += cost_of(problem, solution.choices, problem.roots) > least_cost(problem);
  }
  CHECK(misses <= 3);
}

TEST_CASE("a solution is acyclic and no dearer than a seed") {
  std::mt19937 random(3);
  for (int trial = 0; trial < 30; ++trial) {
    CAPTURE(trial);
    Builder problem = random_problem(random, 300, true);
    problem.roots.resize(problem.class_count);
    std::iota(problem.roots.begin(), problem.roots.end(), 0);
    std::vector<uint32_t> planted;
    for (uint32_t id : problem.roots) {
      planted.push_back(
          problem.form(id, 2, std::vector<uint32_t>(id == 0 ? 0 : 1, random() % std::max(id, 1U))));
    }
    std::vector<uint32_t> everything(problem.candidates.size());
    std::iota(everything.begin(), everything.end(), 0);
    problem.seeds = {everything, {}, planted};
    REQUIRE(solved_cost(problem) <= 2 * 300);
  }
}

TEST_CASE("a serialized e-graph gets a choice for each class that is needed") {
  CHECK(solve_serialized("\xEF\xBB\xBF"
                         R"({"root_eclasses": ["r\""], "nodes": {
      "dear": {"eclass": "r\"", "cost": 3},
      "gone": {"eclass": "r\"", "cost": 0, "subsumed": true},
      "pair": {"eclass": "r\"", "cost": 1.5, "children": ["x", "x"]},
      "spare": {"eclass": "s"},
      "x": {"eclass": "c"}}})") == R"({"cost": 2.5, "choices": {"c":"x","r\"":"pair"}})");
}

TEST_CASE("a bad serialized e-graph is refused with the cause") {
  auto with_node = [](const std::string& node) {
    return R"({"root_eclasses": ["c"], "nodes": {"n": )" + node + "}}";
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{", "not valid JSON"},
      {std::string(100'000, '[') + std::string(100'000, ']'), "no object 'nodes'"},
      {R"({"nodes": {}})", "no list 'root_eclasses'"},
      {R"({"nodes": {}, "root_eclasses": [1]})", "a root must be a class id in quotes"},
      {with_node("7"), "node 'n' has no string 'eclass'"},
      {with_node(R"({"eclass": "d"})"), "root class 'c' has no node"},
      {with_node(R"({"eclass": "c", "cost": -1})"), "the cost of node 'n'"},
      {with_node(R"({"eclass": "c", "children": "n"})"), "must be a list"},
      {with_node(R"({"eclass": "c", "children": [1]})"), "must be node ids"},
      {with_node(R"({"eclass": "c", "children": ["m"]})"), "the child 'm', which is no node"},
      {with_node(R"({"eclass": "c", "children": ["n"]})"), "root class 'c' has no term without a cycle"},
  };
  for (const auto& [json, cause] : cases) {
    std::string message;
    try {
      solve_serialized(json);
    } catch (const std::runtime_error& error) {
      message = error.what();
    }
    CAPTURE(message);
    CHECK(message.find(cause) != std::string::npos);
  }
}

}  // namespace
}  // namespace rewrite::extract

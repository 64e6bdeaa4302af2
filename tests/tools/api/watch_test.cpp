// Following a run and stopping it, through the public header alone.
#include <rewrite/rewrite.hpp>
#include <set>

#include "tests/catch.hpp"

namespace {

constexpr const char* kGraph = R"(graph main(x: f32[n, 4]) {
  w = tensor(f32[4], [1, 2, 3, 4])
  return relu(relu(x * exp(w)))
})";

std::string verified_output(const rewrite::RuleSet& rules) {
  const rewrite::Result result = rules.parse(kGraph, rewrite::Format::kIr).run();
  return result.verify().passed ? result.bytes(rewrite::Format::kIr) : "";
}

}  // namespace

TEST_CASE("a watcher hears of each stage, and that the last has ended") {
  const rewrite::RuleSet rules(REWRITE_SOURCE_DIR);
  std::set<std::string> heard;
  std::string last;
  bool has_overshot = false;
  const auto listen = [&](const rewrite::Progress& progress) {
    last = progress.activity;
    has_overshot |= progress.done > progress.total;
    if (progress.done == progress.total) heard.insert(last);
  };
  rewrite::watch({.progress = listen}, [&] { verified_output(rules); });
  for (const char* activity : {"reading", "loading", "phase simplify", "extracting", "folding constants",
                               "verifying: trial 2: running the output"}) {
    CAPTURE(activity);
    CHECK(heard.contains(activity));
  }
  CHECK(!has_overshot);
  CHECK(last.empty());
}

TEST_CASE("a run can be stopped anywhere, and its rules still serve") {
  const std::string expected = verified_output(rewrite::RuleSet(REWRITE_SOURCE_DIR));
  REQUIRE(!expected.empty());
  const rewrite::RuleSet rules(REWRITE_SOURCE_DIR);
  std::string output;
  int stops = 0;
  for (int patience = 1; output.empty(); patience += 1 + patience / 4) {
    std::stop_source stop;
    int reports = 0;
    const auto count = [&](const rewrite::Progress&) {
      if (++reports == patience) stop.request_stop();
    };
    try {
      rewrite::watch({stop.get_token(), count}, [&] { output = verified_output(rules); });
      REQUIRE(!output.empty());
    } catch (const rewrite::Stopped&) {
      ++stops;
    }
  }
  CHECK(stops > 10);
  CHECK(output == expected);
}

// Random computes as C, compiled with warnings as errors and traps for undefined behaviour, against the
// evaluator.
#include "kernels/c/portable.hpp"

#include <cstdlib>
#include <cstring>

#include "engine/support/files.hpp"
#include "kernels/c/text.hpp"
#include "kernels/loops/expand.hpp"
#include "kernels/reference/evaluator.hpp"
#include "tests/catch.hpp"
#include "tests/kernels/random_compute.hpp"
#include "tests/kernels/workbench.hpp"

namespace rewrite::c {
namespace {

// `case_SEED` prints a byte that says whether it failed, and then its result.
std::string case_source(int seed, const testing::RandomCompute& random, int64_t count) {
  Lines lines;
  lines.open(fmt::format("static int compute_{}({}* y)", seed, stored_type(random.compute.element)));
  std::vector<Array> arrays;
  for (const Tensor& operand : random.operands) {
    arrays.push_back({fmt::format("x{}", arrays.size()), operand.element(), operand.count()});
    if (operand.count() == 0) continue;
    lines.add("{0} {1}[{2}];\nmemcpy({1}, {3}, sizeof {1});", stored_type(operand.element()),
              arrays.back().name, operand.count(),
              string_literal({operand.data<char>(), operand.bytes().size()}));
  }
  lines.append(portable_body(loops::program_of(random.compute, random.operands), arrays,
                             {"y", random.compute.element, count}));
  lines.add("return 0;");
  lines.close();
  lines.add(
      "static void case_{0}(void) {{ static {1} y[{2}];\n"
      "putchar(compute_{0}(y)); fwrite(y, sizeof y, 1, stdout); }}",
      seed, stored_type(random.compute.element), count);
  return lines.text();
}

std::string output_of(const std::string& source) {
  const testing::ScratchFolder scratch;
  const std::string& folder = scratch.path();
  write_file(folder + "/cases.c", source);
  // Without built-ins, the compiler leaves math functions to the library that the evaluator calls too.
  const std::string command = fmt::format(
      "cd '{}' && cc -std=c11 -pedantic -Wall -Werror -Wno-overlength-strings -Wno-tautological-compare "
      "-Wno-bool-compare -fno-builtin -ffp-contract=off "
      "-fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error "
      "-I '{}/kernels/c/runtime' cases.c -lm -o cases && ./cases > output",
      folder, REWRITE_SOURCE_DIR);
  CAPTURE(command);
  REQUIRE(std::system(command.c_str()) == 0);
  return read_file(folder + "/output");
}

TEST_CASE("portable C computes what the evaluator does, and fails where it fails") {
  constexpr int kSeeds = 400;
  std::string source = "#include <stdio.h>\n#include \"rewrite_scalar.h\"\n";
  std::string calls;
  std::vector<int> seeds;
  for (int seed = 0; seed < kSeeds; ++seed) {
    if (element_count(testing::RandomCompute(seed).compute.shape) > 0) seeds.push_back(seed);
  }
  for (const int seed : seeds) {
    const testing::RandomCompute random(seed);
    source += case_source(seed, random, element_count(random.compute.shape).value());
    calls += fmt::format("case_{}();\n", seed);
  }
  REQUIRE(source.find("strip + lane") != std::string::npos);
  const std::string output = output_of(source + "int main(void) {\n" + calls + "}\n");

  size_t position = 0;
  for (const int seed : seeds) {
    const testing::RandomCompute random(seed);
    Tensor actual(random.compute.element, random.compute.shape);
    CAPTURE(seed, case_source(seed, random, actual.count()));
    REQUIRE(position + actual.bytes().size() < output.size());
    const bool failed = output[position++] != 0;
    std::memcpy(actual.writable<char>(), output.data() + position, actual.bytes().size());
    position += actual.bytes().size();
    const std::optional<Tensor> expected = ReferenceEvaluator().run(random.compute, random.operands);
    REQUIRE(failed != expected.has_value());
    if (expected) REQUIRE(testing::first_difference(actual, *expected).value_or(-1) == -1);
  }
}

TEST_CASE("a name cannot end its string or its comment") {
  CHECK(string_literal("a\"b\\") == R"("a\042b\134")");
  CHECK(string_literal("*/ x /*\n") == R"("\052/ x /\052\012")");
  CHECK(string_literal(std::string{'\0', '1', '?'}) == R"("\0001\077")");
}

}  // namespace
}  // namespace rewrite::c

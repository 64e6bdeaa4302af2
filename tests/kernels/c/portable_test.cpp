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
#include "tests/kernels/random_layer.hpp"
#include "tests/kernels/workbench.hpp"

namespace rewrite::c {
namespace {

// Each array is just as long as its tensor, so that a sanitizer sees any access beyond it.
void declare(Lines& lines, const std::string& name, const Tensor& tensor) {
  lines.add("static {0} {1}[{2}];\nmemcpy({1}, {3}, sizeof {1});", stored_type(tensor.element()), name,
            tensor.count(), string_literal({tensor.data<char>(), tensor.bytes().size()}));
}

// Many computes in one program. For each, it prints a byte that says whether it failed, and then its result.
class Cases {
 public:
  // Most operands are given as constants, which may be packed.
  void add(int seed, const testing::RandomCompute& random, bool is_exact = true) {
    const Compute& compute = random.compute;
    const int64_t count = element_count(compute.shape).value();
    if (count == 0) return;
    loops::Setting setting{.result = compute.element, .is_exact = is_exact};
    for (const Tensor& operand : random.operands) {
      const bool is_constant = (seed + setting.operands.size()) % 5 != 0;
      setting.operands.push_back({operand.element(), operand.count(), is_constant ? operand : Tensor()});
    }
    const LoopBody body = portable_body(loops::program_of(compute, random.operands), setting);
    headers_.insert(body.headers.begin(), body.headers.end());

    Lines lines;
    lines.open(fmt::format("static int compute_{}({}* y)", seed, stored_type(compute.element)));
    for (const size_t operand : body.operands) {
      declare(lines, fmt::format("x{}", operand), random.operands[operand]);
    }
    for (const LoopBody::Table& table : body.tables) declare(lines, table.name, table.values);
    lines.append(body.text + "return 0;");
    lines.close();
    lines.add(
        "static void case_{0}(void) {{ static {1} y[{2}];\nputchar(compute_{0}(y)); fwrite(y, sizeof y, 1, "
        "stdout); }}",
        seed, stored_type(compute.element), count);
    functions_ += lines.text();
    cases_.push_back({seed, body.text, Tensor(compute.element, compute.shape),
                      ReferenceEvaluator().run(compute, random.operands)});
  }

  bool mention(std::string_view text) const { return functions_.find(text) != std::string::npos; }

  void check(std::string_view flags) {
    const std::string output = output_with(flags);
    size_t position = 0;
    for (Case& one : cases_) {
      CAPTURE(flags, one.seed, one.source);
      const size_t size = one.actual.bytes().size();
      REQUIRE(position + size < output.size());
      const bool failed = output[position++] != 0;
      std::memcpy(one.actual.writable<char>(), output.data() + position, size);
      position += size;
      REQUIRE(failed != one.expected.has_value());
      if (one.expected) REQUIRE(testing::first_difference(one.actual, *one.expected).value_or(-1) == -1);
    }
  }

 private:
  struct Case {
    int seed;
    std::string source;
    Tensor actual;
    std::optional<Tensor> expected;
  };

  std::string output_with(std::string_view flags) const {
    std::string source = "#include <stdio.h>\n";
    for (const std::string& header : headers_) source += fmt::format("#include \"{}\"\n", header);
    source += functions_ + "int main(void) {\n";
    for (const Case& one : cases_) source += fmt::format("case_{}();\n", one.seed);

    const testing::ScratchFolder scratch;
    const std::string& folder = scratch.path();
    write_file(folder + "/cases.c", source + "}\n");
    // Without built-ins, the compiler leaves math functions to the library that the evaluator calls too.
    const std::string command = fmt::format(
        "cd '{}' && cc -std=c11 -pedantic -Wall -Werror -Wno-overlength-strings -Wno-tautological-compare "
        "-Wno-bool-compare -fno-builtin -ffp-contract=off {} -I '{}/kernels/c/runtime' cases.c -lm -o cases "
        "&& "
        "./cases > output",
        folder, flags, REWRITE_SOURCE_DIR);
    CAPTURE(command);
    REQUIRE(std::system(command.c_str()) == 0);
    return read_file(folder + "/output");
  }

  std::vector<Case> cases_;
  std::set<std::string> headers_;
  std::string functions_;
};

constexpr std::string_view kTraps =
    "-fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error";

TEST_CASE("portable C computes what the evaluator does, and fails where it fails") {
  Cases cases;
  for (int seed = 0; seed < 400; ++seed) cases.add(seed, testing::RandomCompute(seed));
  cases.check(kTraps);
}

TEST_CASE("tiles and vectors of each length compute what the evaluator does") {
  Cases cases;
  for (int seed = 0; seed < 100; ++seed) {
    const bool is_exact = seed % 4 != 0;
    cases.add(seed, testing::RandomLayer(seed, is_exact), is_exact);
  }
  for (const char* feature :
       {"vector_dot(", "vector_multiply_add(", "vector_multiply_add_i16(", "vector_panel(", "vector_count(",
        "vector_halve(", "vector_fold_", "padding", "VECTOR_LANE("}) {
    CAPTURE(feature);
    CHECK(cases.mention(feature));
  }
  cases.check(fmt::format("-DVECTOR_LANES=1 {}", kTraps));
  cases.check("-fsanitize=address");
#ifdef __x86_64__
  cases.check("-march=native");
  if (__builtin_cpu_supports("avx512bw")) cases.check("-march=haswell");
#endif
}

TEST_CASE("a name cannot end its string or its comment") {
  CHECK(string_literal("a\"b\\") == R"("a\042b\134")");
  CHECK(string_literal("*/ x /*\n") == R"("\052/ x /\052\012")");
  CHECK(string_literal(std::string{'\0', '1', '?'}) == R"("\0001\077")");
}

}  // namespace
}  // namespace rewrite::c

// Whole graphs as C, built and run against the evaluator.
#include "kernels/c/emit.hpp"

#include <fmt/format.h>

#include <cstring>

#include "kernels/c/buffers.hpp"
#include "kernels/c/summary.hpp"
#include "tests/catch.hpp"
#include "tests/kernels/random_compute.hpp"
#include "tests/kernels/workbench.hpp"

namespace rewrite::c {
namespace {

// Prints the outputs one after another. The arena starts as rubbish.
std::string main_source(const Graph& graph, std::span<const Tensor> inputs) {
  Lines lines;
  lines.add("#include <stdio.h>\n#include <string.h>\n#include \"model.h\"");
  lines.open("int main(void)");
  lines.add("static _Alignas(128) char arena[MODEL_ARENA_BYTES];\nmemset(arena, 0x7F, sizeof arena);");
  lines.add("const void* inputs[MODEL_INPUTS];\nvoid* outputs[MODEL_OUTPUTS];");
  for (size_t index = 0; index < inputs.size(); ++index) {
    lines.add("static _Alignas(128) const char x{0}[] = {1};\ninputs[{0}] = x{0};", index,
              string_literal({inputs[index].data<char>(), inputs[index].bytes().size()}));
  }
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    lines.add("static _Alignas(128) char y{0}[MODEL_OUTPUT_{0}_BYTES + 1];\noutputs[{0}] = y{0};", index);
  }
  lines.add("if (model_run(inputs, outputs, arena) != 0) return 1;");
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    lines.add("fwrite(y{0}, 1, sizeof y{0} - 1, stdout);", index);
  }
  lines.close();
  return lines.text();
}

Emitted emit_and_check(const testing::Workbench& bench, const std::string& text,
                       const Hooks& hooks = portable_hooks()) {
  CAPTURE(text);
  const Graph graph = bench.graph("graph main" + text);
  const std::vector<Tensor> inputs = testing::random_inputs(graph);
  Emitted emitted = emit(bench.context, graph, hooks, {.kernel_folder = REWRITE_SOURCE_DIR "/kernels"});

  const testing::ScratchFolder folder;
  write_folder(emitted, folder.path());
  write_file(folder.path() + "/main.c", main_source(graph, inputs));
  const std::string command = fmt::format(
      "cd '{}' && cc -std=c11 -Wall -Wextra -Werror -fno-builtin -ffp-contract=off *.c -lm && "
      "./a.out > output",
      folder.path());
  REQUIRE(std::system(command.c_str()) == 0);

  const std::string output = read_file(folder.path() + "/output");
  size_t position = 0;
  for (const Tensor& expected : testing::outputs_of(bench.context, graph, inputs)) {
    Tensor actual(expected.element(), expected.shape());
    REQUIRE(position + actual.bytes().size() <= output.size());
    std::memcpy(actual.writable<char>(), output.data() + position, actual.bytes().size());
    position += actual.bytes().size();
    CHECK(testing::first_difference(actual, expected).value_or(-1) == -1);
  }
  return emitted;
}

// "conv2d add | relu"
std::string steps_of(const Emitted& emitted) {
  std::vector<std::string> steps;
  for (const Step& step : emitted.steps) steps.push_back(fmt::format("{}", fmt::join(step.ops, " ")));
  return fmt::format("{}", fmt::join(steps, " | "));
}

TEST_CASE("computes are fused only where no element would be computed twice") {
  const testing::Workbench bench;
  for (const auto& [text, steps] : std::vector<std::pair<std::string, std::string>>{
           {"(x: f32[1, 3, 6, 5], w: f32[11, 3, 3, 3], b: f32[11, 1, 1]) {"
            "  y = conv2d(exp(x), w, pads = [1, 1, 1, 1]) + b  return y * sigmoid(y) }",
            "exp | conv2d add sigmoid multiply"},
           {"(x: f32[4, 4]) { y = exp(x)  return y + permute_dims(y, axes = [1, 0]) }",
            "exp | permute_dims add"},
           {"(x: f32[4, 5], b: f32[5]) { return x + exp(b) }", "exp | add"},
           {"(x: f32[4, 5]) { y = exp(x)  return -y, y }", "exp | negative"},
           {"(x: f32[6, 4], b: f32[4]) { return permute_dims(reshape(x + b, [2, 4, 3]), axes = [2, 0, 1]) }",
            "add permute_dims"},
           {"(x: f32[3, 2, 5]) { return -reshape(permute_dims(x, axes = [1, 0, 2]), [5, 6]) }",
            "permute_dims negative"},
           {"(x: f32[9, 10]) { return reduce_sum(abs(x), axes = [1]) }", "abs reduce_sum"},
           {"(x: f32[4, 6]) { return reshape(reshape(x, [24]), [2, 12]) }", ""},
           {"(x: f32[0, 3], y: f32[2, 3]) { return concat(-x, y, axis = 0), -x }", "concat"},
       }) {
    CHECK(steps_of(emit_and_check(bench, text)) == steps);
  }
}

TEST_CASE("a reduction is not fused into a reader that would keep it from being tiled") {
  const testing::Workbench bench;
  for (const auto& [text, steps] : std::vector<std::pair<std::string, std::string>>{
           {"(x: f32[1, 3, 6, 4], w: f32[8, 3, 1, 1]) {"
            "  q = qnn.quantize(relu(conv2d(x, w)), 0.5, tensor(u8[], 0))"
            "  return max_pool2d(astype(q, dtype = f32), pool_size = [2, 2], strides = [2, 2]) }",
            "conv2d relu qnn.quantize | astype max_pool2d"},
           {"(x: f32[9, 7], i: i64[3]) { return take(matmul(x, reshape(x, [7, 9])), i) }", "matmul | take"},
           {"(x: f32[20, 7], i: i64[1]) { return take(matmul(x, reshape(x, [7, 20])), i) }", "matmul take"},
       }) {
    CHECK(steps_of(emit_and_check(bench, text)) == steps);
  }
}

TEST_CASE("the heavier ops compute what the evaluator does") {
  emit_and_check(testing::Workbench(),
                 R"((x: f32[2, 4, 9, 10], w: f32[4, 2, 3, 3], d: f32[4, 1, 3, 3], h: f16[5, 12]) {
    return conv2d(x, w, groups = 2, strides = [2, 1], pads = [0, 1, 2, 1]), conv2d(x, d, groups = 4, pads = [1, 1, 1, 1]),
           conv2d_transpose(x, w, strides = [2, 2]), softmax(x, axis = 2), argmax(x, axis = 3), cumsum(x, axis = 3),
           avg_pool2d(x, pool_size = [3, 3], pads = [1, 1, 1, 1]), max_pool2d(x, pool_size = [3, 3], pads = [1, 1, 1, 1]),
           pad(x, 0, pads = [0, 0, 3, 1, 0, 0, 2, 4], mode = "reflect"), tril(h * h + h, 1), gelu(h),
           reduce_sum(tile(x, [1, 1, 7, 7]), axes = [0, 1, 2, 3]), qnn.quantize(x, 0.01, tensor(u8[], 100)) })");
}

TEST_CASE("a long chain of selections gives code of linear size") {
  constexpr int kLinks = 100;
  std::string text = "(x: f32[6], mask: bool[8], i: i64[8]) { h0 = pad(x, 0, pads = [1, 1]) ";
  text += GENERATE("", "+ take(x, i)");
  for (int link = 0; link < kLinks; ++link) {
    text += fmt::format("\nh{0} = where(mask, sin(h{1}), cos(h{1}))", link + 1, link);
  }
  const Emitted emitted = emit_and_check(testing::Workbench(), text + fmt::format(" return h{} }}", kLinks));
  CHECK(emitted.files[1].bytes.size() < 300 * kLinks);
}

TEST_CASE("weights are expanded one at a time, and equal ones are stored once") {
  std::string text = "(x0: f32[1, 64]) {";
  for (int layer = 0; layer < 6; ++layer) {
    text += fmt::format("\nw{} = qnn.dequantize(tensor(i8[64, 64], {}), 0.25, tensor(i8[], 0))", layer,
                        layer % 2);
  }
  for (int layer = 0; layer < 6; ++layer) {
    text += fmt::format("\nx{0} = matmul(x{1}, w{1})", layer + 1, layer);
  }
  const Emitted emitted = emit_and_check(testing::Workbench(), text + " return x6 }");
  CHECK(emitted.constant_bytes == 2 * 64 * 64);
  CHECK(emitted.arena_bytes < 2 * 64 * 64 * 4);
}

TEST_CASE("a registered hook gets constants and scratch memory, and may decline") {
  const testing::Workbench bench(R"(kernel negative(x: f32[N]) => hook "acme.negate"(x, count = N))");
  Hooks hooks = portable_hooks();
  hooks.add("acme.negate", [](Call& call) {
    const int64_t count = call.named("count").integer();
    const std::string factor = call.constant(std::vector<float>{-1});
    if (count < 4) return call.decline("it is short");
    call.write(fmt::format("float* copy = memcpy({}, {}, {});", call.scratch(4 * count),
                           call.pointer(call.argument(0)), 4 * count));
    call.write(fmt::format("for (int i = 0; i < {}; ++i) {}[i] = copy[i] * *(const float*){};", count,
                           call.result(), factor));
  });
  CHECK(summary(emit_and_check(bench, "(x: f32[40], y: f32[3]) { return exp(-exp(x)), -y }", hooks)) ==
        "4 steps, 128 bytes of weights, an arena of 768 bytes\n"
        "  1 step in acme.negate: 1 negative\n"
        "  3 steps in portable C: 2 exp, 1 negative\n"
        "  left to portable C by acme.negate: it is short\n");
}

TEST_CASE("buffers that are in use together never overlap") {
  std::mt19937 random(2);
  std::vector<Buffer> buffers(1000);
  int64_t total = 0;
  for (Buffer& buffer : buffers) {
    buffer.bytes = static_cast<int64_t>(random() % 5000);
    buffer.first_step = random() % 700;
    buffer.last_step = buffer.first_step + random() % (random() % 20 == 0 ? 400 : 5);
    total += buffer.bytes;
  }
  const int64_t size = plan_arena(buffers);
  CHECK(size < total / 5);
  int faults = 0;
  for (const Buffer& a : buffers) {
    faults += a.place % kAlignment != 0 || a.place + a.bytes > size ? 1 : 0;
    for (const Buffer& b : buffers) {
      const bool meet = &a != &b && a.first_step <= b.last_step && b.first_step <= a.last_step;
      faults += meet && std::max(a.place, b.place) < std::min(a.place + a.bytes, b.place + b.bytes) ? 1 : 0;
    }
  }
  CHECK(faults == 0);
}

}  // namespace
}  // namespace rewrite::c

// Runs the compiler and the emulator in a temporary folder.
// kernels/hvx/simulator/harness.c defines the trace.
#include "tools/api/simulation/emulator.hpp"

#include <iomanip>
#include <sstream>

#include "engine/support/files.hpp"
#include "kernels/c/module.hpp"
#include "tools/api/authoring/process.hpp"

namespace rewrite {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCompilerAdvice =
    "install it with `pip install ziglang==0.15.2` and pass --cc \"python-zig cc\", "
    "or name another with --cc";
constexpr std::string_view kEmulatorAdvice =
    "install it with `apt install qemu-user`, or name another with --emulator";

std::vector<std::string> words_of(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; stream >> std::quoted(word);) words.push_back(word);
  return words;
}

void build(const c::Emitted& emitted, const Toolchain& toolchain, const fs::path& harness,
           const fs::path& folder) {
  c::write_folder(emitted, folder);
  std::vector<std::string> command = words_of(toolchain.compiler + " " + toolchain.flags);
  command.insert(command.end(), {"-DMODEL_TRACE=probe", "-I", folder, "-o", folder / "program", harness});
  for (const c::File& file : emitted.files) {
    if (file.name.ends_with(".c")) command.push_back(folder / file.name);
  }
  command.emplace_back("-lm");
  run_program(command, "Hexagon compiler", kCompilerAdvice);
}

std::vector<StepTrace> read_trace(const c::Emitted& emitted, std::string_view bytes) {
  const auto take = [&](void* destination, size_t count) {
    if (bytes.size() < count) throw Error("the emulated program left an incomplete trace");
    bytes.remove_prefix(bytes.copy(static_cast<char*>(destination), count));
  };
  std::vector<StepTrace> traces(emitted.steps.size());
  while (!bytes.empty()) {
    uint32_t step = 0;
    uint32_t packets = 0;
    take(&step, sizeof step);
    take(&packets, sizeof packets);
    StepTrace& trace = traces.at(step);
    trace.packets += packets;
    const std::span<const Type> types = c::result_types(emitted.graph.nodes[emitted.steps[step].results[0]]);
    const Type& type = types[trace.results.size() % types.size()];
    Tensor& result = trace.results.emplace_back(type.element(), type.shape());
    const size_t pitch = emitted.steps[step].pitch;
    const size_t row = pitch == 0 ? result.bytes().size() : byte_count(type.element(), type.shape().back());
    std::vector<std::byte> between(pitch == 0 ? 0 : pitch - row);
    for (size_t at = 0; at < result.bytes().size(); at += row) {
      if (at > 0) take(between.data(), between.size());
      take(result.writable<std::byte>() + at, row);
    }
  }
  return traces;
}

}  // namespace

std::vector<StepTrace> emulate(const c::Emitted& emitted, std::span<const Tensor> inputs,
                               const Toolchain& toolchain, const fs::path& kernel_folder) {
  const TemporaryFolder temporary;
  const fs::path& folder = temporary.path();
  build(emitted, toolchain, kernel_folder / "hvx/simulator/harness.c", folder);

  std::vector<std::string> command = words_of(toolchain.emulator);
  command.insert(command.end(),
                 {folder / "program", folder / "inputs", folder / "trace", fmt::format("{}", inputs.size())});
  std::string given;
  for (const Tensor& input : inputs) {
    given.append(input.data<char>(), input.bytes().size());
    command.push_back(fmt::format("{}", input.bytes().size()));
  }
  for (const Graph::Output& output : emitted.graph.outputs) {
    const Type& type = emitted.graph.nodes[output.node].type;
    command.push_back(fmt::format("{}", c::bytes_of(type)));
  }
  write_file(folder / "inputs", given);
  run_program(command, "emulator", kEmulatorAdvice);
  return read_trace(emitted, read_file(folder / "trace"));
}

}  // namespace rewrite

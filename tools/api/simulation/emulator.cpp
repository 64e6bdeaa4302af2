// Runs the compiler and the emulator in a temporary folder.
// kernels/hvx/simulator/harness.c defines the trace.
#include "tools/api/simulation/emulator.hpp"

#include <fstream>
#include <future>
#include <iomanip>
#include <sstream>
#include <utility>

#include "engine/support/activity.hpp"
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
  const Activity compiling("compiling");
  c::write_folder(emitted, folder);
  std::vector<std::string> command = words_of(toolchain.compiler + " " + toolchain.flags);
  command.insert(command.end(), {"-DMODEL_TRACE=probe", "-I", folder, "-o", folder / "program", harness});
  for (const c::File& file : emitted.files) {
    if (file.name.ends_with(".c")) command.push_back(folder / file.name);
  }
  command.emplace_back("-lm");
  run_program(command, "Hexagon compiler", kCompilerAdvice);
}

// Unless `pitch` is 0, it is the distance between the rows in the file. False if the file ends too soon.
bool read_rows(std::istream& file, size_t pitch, Tensor& tensor) {
  const size_t size = tensor.bytes().size();
  const size_t row = pitch == 0 ? size : byte_count(tensor.element(), tensor.shape().back());
  for (size_t at = 0; at < size; at += row) {
    if (at > 0) file.ignore(static_cast<std::streamsize>(pitch - row));
    file.read(tensor.writable<char>() + at, static_cast<std::streamsize>(row));
  }
  return !file.fail();
}

// Reads the trace while the program writes it, and so knows how far that has come.
class TraceReader {
 public:
  TraceReader(const c::Emitted& emitted, fs::path path)
      : emitted_(emitted),
        path_(std::move(path)),
        traces_(emitted.steps.size()),
        emulating_("emulating", emitted.steps.size()) {}

  // Takes each whole record that the file has gained.
  void catch_up() {
    std::ifstream file(path_, std::ios::binary);
    file.seekg(taken_);
    struct {
      uint32_t step;
      uint32_t packets;
    } header{};
    while (file.read(reinterpret_cast<char*>(&header), sizeof header)) {
      StepTrace& trace = traces_.at(header.step);
      const c::Step& step = emitted_.steps[header.step];
      const std::span<const Type> types = c::result_types(emitted_.graph.nodes[step.results[0]]);
      const Type& type = types[trace.results.size() % types.size()];
      Tensor result(type.element(), type.shape());
      if (!read_rows(file, step.pitch, result)) return;
      if (trace.results.empty()) emulating_.advance();
      trace.packets += header.packets;
      trace.results.push_back(std::move(result));
      taken_ = file.tellg();
    }
  }

  std::vector<StepTrace> finish() && {
    catch_up();
    std::error_code missing;
    if (std::cmp_not_equal(fs::file_size(path_, missing), taken_)) {
      throw Error("the emulated program left an incomplete trace");
    }
    return std::move(traces_);
  }

 private:
  const c::Emitted& emitted_;
  fs::path path_;
  std::streamoff taken_ = 0;
  std::vector<StepTrace> traces_;
  Activity emulating_;
};

std::vector<StepTrace> run_emulator(const std::vector<std::string>& command, TraceReader reader) {
  constexpr std::chrono::milliseconds kInterval{100};
  std::future<void> finished =
      std::async(std::launch::async, [&] { run_program(command, "emulator", kEmulatorAdvice); });
  while (finished.wait_for(kInterval) != std::future_status::ready) reader.catch_up();
  finished.get();
  return std::move(reader).finish();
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
  return run_emulator(command, TraceReader(emitted, folder / "trace"));
}

}  // namespace rewrite

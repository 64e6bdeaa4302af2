// Runs the compiler and the emulator in a temporary folder. kernels/hvx/simulator/harness.c defines the
// trace.
#include "tools/rewrite-run/simulate_emulator.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <iomanip>
#include <sstream>

#include "engine/support/files.hpp"

namespace rewrite::cli {
namespace {

namespace fs = std::filesystem;
using Command = std::vector<std::string>;

constexpr std::string_view kCompilerAdvice =
    "install it with `pip install ziglang==0.15.2` and pass --cc \"python-zig cc\", or name another with "
    "--cc";
constexpr std::string_view kEmulatorAdvice =
    "install it with `apt install qemu-user`, or name another with --emulator";

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = fs::temp_directory_path() / "rewrite-run-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      throw Error("cannot make the folder {}: {}", name, std::strerror(errno));
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

Command words_of(const std::string& text) {
  Command words;
  std::istringstream stream(text);
  for (std::string word; stream >> std::quoted(word);) words.push_back(word);
  return words;
}

void run(Command command, std::string_view role, std::string_view advice) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  if (const int error = posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ)) {
    throw Error("cannot run the {} '{}' ({}); {}", role, command[0], std::strerror(error), advice);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status))
    throw Error("the {} '{}' ended by a signal: {}", role, command[0], strsignal(WTERMSIG(status)));
  if (status != 0) throw Error("the {} '{}' failed with status {}", role, command[0], WEXITSTATUS(status));
}

void build(const c::Emitted& emitted, const Toolchain& toolchain, const fs::path& harness,
           const fs::path& folder) {
  c::write_folder(emitted, folder);
  Command command = words_of(toolchain.compiler + " " + toolchain.flags);
  command.insert(command.end(), {"-DMODEL_TRACE=probe", "-I", folder, "-o", folder / "program", harness});
  for (const c::File& file : emitted.files) {
    if (file.name.ends_with(".c")) command.push_back(folder / file.name);
  }
  command.emplace_back("-lm");
  run(command, "Hexagon compiler", kCompilerAdvice);
}

std::vector<StepTrace> read_trace(const c::Emitted& emitted, std::string_view bytes) {
  const auto take = [&](void* destination, size_t count) {
    if (bytes.size() < count) throw Error("the emulated program left an incomplete trace");
    bytes.remove_prefix(bytes.copy(static_cast<char*>(destination), count));
  };
  std::vector<StepTrace> traces;
  for (const c::Step& step : emitted.steps) {
    StepTrace& trace = traces.emplace_back();
    for (const NodeId id : step.results) {
      uint32_t packets = 0;
      take(&packets, sizeof packets);
      trace.packets += packets;
      const Type& type = emitted.graph.nodes[id].type;
      Tensor& result = trace.results.emplace_back(type.element(), type.shape());
      take(result.writable<std::byte>(), result.bytes().size());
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

  Command command = words_of(toolchain.emulator);
  command.insert(command.end(),
                 {folder / "program", folder / "inputs", folder / "trace", fmt::format("{}", inputs.size())});
  std::string given;
  for (const Tensor& input : inputs) {
    given.append(input.data<char>(), input.bytes().size());
    command.push_back(fmt::format("{}", input.bytes().size()));
  }
  for (const Graph::Output& output : emitted.graph.outputs) {
    const Type& type = emitted.graph.nodes[output.node].type;
    command.push_back(fmt::format("{}", type.count().value() * bits_of(type.element()) / 8));
  }
  write_file(folder / "inputs", given);
  run(command, "emulator", kEmulatorAdvice);
  return read_trace(emitted, read_file(folder / "trace"));
}

}  // namespace rewrite::cli

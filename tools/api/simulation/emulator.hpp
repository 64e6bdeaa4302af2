// Builds emitted C for Hexagon and runs it under an emulator, recording what each step gives and costs.
#pragma once

#include "kernels/c/emit.hpp"

namespace rewrite {

// Each is a list of words. Double quotes keep a word with spaces whole, and no shell is involved.
struct Toolchain {
  std::string compiler = "zig cc";
  // LLVM 20's vector combiner takes groups of loads in the order of their addresses in the compiler's memory,
  // so with it the same C gives different code, and other counts of packets, from run to run.
  std::string flags =
      "-target hexagon-linux-musl -mcpu=hexagonv66+hvxv66+hvx_length128b -O2 "
      "-mllvm -hexagon-vector-combine=false";
  std::string emulator = "qemu-hexagon -cpu v67";
};

struct StepTrace {
  int64_t packets = 0;  // In all its runs: one in a loop runs many times, and one in a branch may not.
  std::vector<Tensor> results;  // Those of its first run, then those of the next.
};

// One trace for each step. The model must have the default name. Throws if a tool is missing or fails.
std::vector<StepTrace> emulate(const c::Emitted& emitted, std::span<const Tensor> inputs,
                               const Toolchain& toolchain, const std::filesystem::path& kernel_folder);

}  // namespace rewrite

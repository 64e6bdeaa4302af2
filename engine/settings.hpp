// How one run is to go.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace rewrite {

enum class Fidelity : uint8_t { kExact, kRounding, kApproximate };
inline constexpr std::array<std::string_view, 3> kFidelityNames{"exact", "rounding", "approximate"};

struct Settings {
  std::string target = "onnx";
  std::optional<Fidelity> fidelity;  // By default, the target's.
  size_t max_iterations = 64;        // Of each phase.
  std::optional<size_t> max_nodes;   // By default, it grows with the input.
  bool back_off = false;  // Rests a rule that floods the e-graph, so that the others get their turn.
  // Runs only mandatory phases and accepts only external ops: for writing a legalization in the file's own
  // ops.
  bool export_only = false;
};

}  // namespace rewrite

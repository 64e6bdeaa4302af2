// What the HVX hooks share: reading a node's operands in the kernels' terms, and writing C for those kernels.
#pragma once

#include <fmt/format.h>

#include "kernels/c/hook.hpp"
#include "kernels/hvx/window.hpp"

namespace rewrite::hvx {

// Thrown to leave a node to portable C.
struct Declined {
  std::string reason;
};

// One node that is being emitted. Operands go by position, and what the kernels cannot take is Declined.
class Site {
 public:
  explicit Site(c::Call& call) : call_(call) {}

  c::Call& call() const { return call_; }

  int operand_count() const { return static_cast<int>(call_.node().operands.size()); }
  bool has_operand(int operand) const {
    return operand < operand_count() && !call_.type(call_.operand(operand)).is_absent();
  }
  Element element(int operand) const { return call_.type(call_.operand(operand)).element(); }
  int width(int operand) const { return bits_of(element(operand)) / 8; }  // Of an element, in bytes.
  std::vector<int> shape(int operand) const { return extents_of(call_.type(call_.operand(operand))); }
  std::vector<int> result_shape() const { return extents_of(call_.node().type); }
  const Tensor& literal(int operand) const;
  int flip(int operand, int bits = 8) const;
  // From a scale at this position and a zero point at the next.
  Quantization quantization(int scale, int bits = 8) const;
  // The same for a kernel that can take any scale, such as the 10^36 of a quantized attention mask.
  Quantization relative_quantization(int scale, int bits = 8) const;

  bool has_attribute(std::string_view name) const {
    return call_.node().op->attribute_index(name).has_value();
  }
  int integer(std::string_view attribute) const;
  std::vector<int> integers(std::string_view attribute) const;
  // Axis 0 or 1 of a window over operand 0, a channel-last image, by the node's strides, pads and dilations.
  Axis window_axis(int axis, int taps) const;

  // C expressions for bytes.
  std::string input(int operand) {
    return as_bytes(call_.pointer(call_.operand(operand)), element(operand), "const ");
  }
  std::string output() { return as_bytes(call_.result(), call_.node().type.element(), ""); }
  // These three are as in c::Call.
  int pitch() { return static_cast<int>(call_.pitch()); }
  bool holds(int operand, const c::Slot& slot) { return call_.holds(call_.operand(operand), slot); }
  void tolerate(int steps) { call_.tolerate(steps); }
  std::string scratch(int64_t bytes) { return call_.scratch(bytes); }
  // Scratch memory that holds nothing from one kernel call to the next, so the node's calls can share it.
  std::string workspace(int64_t bytes);
  template <typename Item>
  std::string constant(const std::vector<Item>& items) {
    return call_.constant(items);
  }

  // Brings c/hvx_NAME.c into the output.
  void use(std::string_view name);
  void use16(std::string_view name);  // The same for a 16-bit kernel, which needs one more header.
  // Brings c/hvx_NAME.h into the output. The model includes it, unless it is for kernels alone.
  void use_header(std::string_view name, bool include = true) {
    call_.require(fmt::format("hvx/c/hvx_{}.h", name), include);
  }
  template <typename... Arguments>
  void write(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    call_.write(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  // Defines a constant, with a line for each field.
  void define(std::string_view type, std::string_view name, const std::vector<std::string>& fields);
  // Writes the statements once, or in a loop over `i` if `count` is above 1.
  void repeat(int count, const std::vector<std::string>& statements);

 private:
  static std::vector<int> extents_of(const Type& type);
  static std::string as_bytes(const std::string& pointer, Element element, std::string_view qualifier);

  c::Call& call_;
  std::string workspace_;  // The largest so far.
  int64_t workspace_bytes_ = -1;
};

int product(std::span<const int> extents);

// The pointer to item `i` of `count`, for use in Site::repeat.
std::string item(const std::string& pointer, int count, int item_bytes);
std::string offset(const std::string& pointer, int bytes);

// A pointer to the operand at the result's shape. Each run of broadcast axes is one copy into scratch memory.
std::string broadcast(Site& site, int operand);

// C initializers.
std::string initializer(const hvx_output& output);

}  // namespace rewrite::hvx

// Reading operands and writing C for the HVX hooks.
#include "kernels/hvx/hooks/site.hpp"

#include <cmath>
#include <numeric>

namespace rewrite::hvx {
namespace {

// The kernels count in 32 bits, and padding or packing may make a tensor several times larger.
constexpr int64_t kMostElements = int64_t{1} << 26;

int small_integer(const Value& value) {
  if (value.integer() < 0 || value.integer() > kMostElements) throw Declined{"an attribute is out of range"};
  return static_cast<int>(value.integer());
}

}  // namespace

std::vector<int> Site::extents_of(const Type& type) {
  const int64_t count = type.count().value_or(0);
  if (count == 0) throw Declined{"a tensor is empty"};
  if (count > kMostElements) throw Declined{"a tensor has over 2^26 elements"};
  const Shape shape = type.shape();
  return {shape.begin(), shape.end()};
}

const Tensor& Site::literal(int operand) const {
  const Tensor* tensor = call_.literal(call_.operand(operand));
  if (tensor == nullptr) throw Declined{"a parameter is known only at run time"};
  return *tensor;
}

int Site::flip(int operand, int bits) const {
  const Element type = element(operand);
  if (!is_integer(type) || bits_of(type) != bits) {
    throw Declined{fmt::format("the codes are not {}-bit", bits)};
  }
  return is_signed(type) ? 1 << (bits - 1) : 0;
}

Quantization Site::quantization(int scale, int bits) const {
  const Quantization quantization = relative_quantization(scale, bits);
  if (!is_usable_scale(quantization.scale)) throw Declined{"a scale is not between 2^-90 and 2^90"};
  return quantization;
}

Quantization Site::relative_quantization(int scale, int bits) const {
  if (literal(scale).count() != 1 || literal(scale + 1).count() != 1) {
    throw Declined{"an activation has a scale or a zero point for each channel"};
  }
  const Quantization quantization{
      .scale = static_cast<float>(literal(scale).real(0)),
      .zero_point = static_cast<int>(literal(scale + 1).integer(0)) + flip(scale + 1, bits),
      .flip = flip(scale + 1, bits)};
  if (!(quantization.scale > 0) || std::isinf(255 * quantization.scale)) {
    throw Declined{"a scale is not positive, or too large for f32"};
  }
  return quantization;
}

int Site::integer(std::string_view attribute) const {
  return small_integer(call_.attribute(attribute));
}

std::vector<int> Site::integers(std::string_view attribute) const {
  std::vector<int> numbers;
  for (const Value& value : call_.attribute(attribute).items()) numbers.push_back(small_integer(value));
  return numbers;
}

Axis Site::window_axis(int axis, int taps) const {
  const int outputs = result_shape().at(1 + axis);
  // A lone window takes no step, and nothing else bounds its stride, which could overflow a count of bytes.
  return {.size = shape(0).at(1 + axis),
          .outputs = outputs,
          .taps = taps,
          .stride = outputs == 1 ? 1 : integers("strides").at(axis),
          .dilation = has_attribute("dilations") ? integers("dilations").at(axis) : 1,
          .before = integers("pads").at(axis),
          .after = integers("pads").at(2 + axis)};
}

std::string Site::as_bytes(const std::string& pointer, Element element, std::string_view qualifier) {
  const bool is_other_code = element == Element::kI8 || (is_integer(element) && bits_of(element) == 16);
  return is_other_code ? fmt::format("({}uint8_t*){}", qualifier, pointer) : pointer;
}

std::string Site::workspace(int64_t bytes) {
  if (bytes > workspace_bytes_) {
    workspace_ = scratch(bytes);
    workspace_bytes_ = bytes;
  }
  return workspace_;
}

void Site::use(std::string_view name) {
  call_.require("hvx/c/hvx_kernels.h");
  call_.require("hvx/c/hvx_operators.h");
  call_.require("hvx/c/hvx_vector.h", false);
  call_.require("hvx/c/hvx_requantize.h", false);
  call_.require(fmt::format("hvx/c/hvx_{}.c", name));
}

void Site::use16(std::string_view name) {
  use(name);
  use_header("kernels16");
}

void Site::define(std::string_view type, std::string_view name, const std::vector<std::string>& fields) {
  write("static const {} {} = {{\n    {}}};", type, name, fmt::join(fields, ",\n    "));
}

void Site::repeat(int count, const std::vector<std::string>& statements) {
  if (count == 1) return write("{}", fmt::join(statements, "\n"));
  write("for (int i = 0; i < {}; ++i) {{\n  {}\n}}", count, fmt::join(statements, "\n  "));
}

int product(std::span<const int> extents) {
  return std::reduce(extents.begin(), extents.end(), 1, std::multiplies());
}

std::string item(const std::string& pointer, int count, int item_bytes) {
  return count == 1 ? pointer : fmt::format("{} + i * {}", pointer, item_bytes);
}

std::string offset(const std::string& pointer, int bytes) {
  return bytes == 0 ? pointer : fmt::format("{} + {}", pointer, bytes);
}

std::string broadcast(Site& site, int operand) {
  const std::vector<int> wanted = site.result_shape();
  std::vector<int> shape = site.shape(operand);
  shape.insert(shape.begin(), wanted.size() - shape.size(), 1);
  const int width = site.width(operand);
  std::string pointer = site.input(operand);
  for (size_t end = shape.size(); end > 0; --end) {
    if (shape[end - 1] == wanted[end - 1]) continue;
    const int inner = product(std::span(shape).subspan(end));
    int times = 1;
    size_t begin = end;
    for (; begin > 0 && shape[begin - 1] == 1; --begin) {
      shape[begin - 1] = wanted[begin - 1];
      times *= wanted[begin - 1];
    }
    const std::string repeated = site.scratch(int64_t{width} * product(shape));
    site.use("copy");
    site.write("hvx_repeat({}, {}, {}, {}, {});", pointer, repeated, product(shape) / times / inner, times,
               width * inner);
    pointer = repeated;
  }
  return pointer;
}

std::string initializer(const hvx_output& output) {
  return fmt::format("{{.zero_point = {}, .flip = {}, .precise = {}}}", output.zero_point, output.flip,
                     output.precise);
}

}  // namespace rewrite::hvx

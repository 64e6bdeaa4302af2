// Matrix products and convolutions. Both copy a few columns of the right operand into a panel, and multiply
// all rows of the left operand by it. The lanes of a vector are columns, which leaves each sum in its own
// order.
#include <Eigen/Core>
#include <algorithm>
#include <numeric>

#include "engine/support/parallel.hpp"
#include "kernels/loops/program.hpp"
#include "kernels/reference/native.hpp"

namespace rewrite::reference {
namespace {

// Two 16-byte vectors of columns, times four rows, leave room in 16 registers for the operands.
template <typename Real>
constexpr int64_t kPanelWidth = 32 / sizeof(Real);
template <typename Real>
using PanelRow = Eigen::Array<Real, kPanelWidth<Real>, 1>;
template <typename Real>
using Panel = std::span<PanelRow<Real>>;

// `batches` products of [rows, depth] and [depth, columns].
struct Product {
  int64_t batches;
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

int64_t product_of(std::span<const int64_t> extents) {
  return std::reduce(extents.begin(), extents.end(), int64_t{1}, std::multiplies());
}

// The sums are a parameter pack so that the compiler keeps each in registers.
template <typename Real, int64_t... kRow>
void multiply_rows(const Real* left, Panel<Real> panel, Real* out, int64_t stride, int64_t width) {
  const auto depth = static_cast<int64_t>(panel.size());
  [&](auto... sum) {
    for (int64_t k = 0; k < depth; ++k) ((sum += panel[k] * left[kRow * depth + k]), ...);
    (std::copy_n(PanelRow<Real>(sum).data(), width, out + kRow * stride), ...);
  }((static_cast<void>(kRow), PanelRow<Real>(PanelRow<Real>::Zero()))...);
}

// `left_of(batch)` is a left operand. `pack(batch, column, width, panel)` fills in a panel of the right one.
template <typename Real, typename Left, typename Pack>
void multiply(const Product& product, const Left& left_of, const Pack& pack, Real* result) {
  constexpr int64_t kWidth = kPanelWidth<Real>;
  constexpr int64_t kTaskProducts = 1 << 19;
  const int64_t across = (product.columns + kWidth - 1) / kWidth;
  const int64_t panels = product.batches * across;
  const int64_t per_task = std::max<int64_t>(1, kTaskProducts / (product.rows * product.depth * kWidth));
  parallel_for((panels + per_task - 1) / per_task, [&](size_t task) {
    std::vector<PanelRow<Real>> panel(product.depth, PanelRow<Real>::Zero());
    const int64_t first = static_cast<int64_t>(task) * per_task;
    for (int64_t index = first; index < std::min(panels, first + per_task); ++index) {
      const int64_t batch = index / across;
      const int64_t column = index % across * kWidth;
      const int64_t width = std::min(kWidth, product.columns - column);
      pack(batch, column, width, Panel<Real>(panel));
      for (int64_t row = 0; row < product.rows;) {
        const Real* const left = left_of(batch) + row * product.depth;
        Real* const out = result + (batch * product.rows + row) * product.columns + column;
        if (product.rows - row >= 4) {
          multiply_rows<Real, 0, 1, 2, 3>(left, panel, out, product.columns, width);
          row += 4;
        } else {
          multiply_rows<Real, 0>(left, panel, out, product.columns, width);
          row += 1;
        }
      }
    }
  });
}

// The matrix of `operand` that broadcasting pairs with this one of the result.
template <typename Real>
const Real* matrix_of(const Tensor& operand, const Shape& result, int64_t batch) {
  const Shape& shape = operand.shape();
  int64_t stride = product_of(std::span(shape).last(2));
  int64_t offset = 0;
  for (size_t back = 3; back <= shape.size(); ++back) {
    const int64_t extent = shape[shape.size() - back];
    offset += batch % extent * stride;
    batch /= result[result.size() - back];
    stride *= extent;
  }
  return operand.data<Real>() + offset;
}

template <typename Real>
Tensor matmul_of(const Tensor& a, const Tensor& b, const Shape& shape) {
  Tensor result(a.element(), shape);
  const int64_t rows = shape[shape.size() - 2];
  const int64_t columns = shape.back();
  const auto pack = [&](int64_t batch, int64_t column, int64_t width, Panel<Real> panel) {
    const Real* const source = matrix_of<Real>(b, shape, batch) + column;
    for (size_t k = 0; k < panel.size(); ++k) std::copy_n(source + k * columns, width, panel[k].data());
  };
  multiply(
      {result.count() / rows / columns, rows, a.shape().back(), columns},
      [&](int64_t batch) { return matrix_of<Real>(a, shape, batch); }, pack, result.writable<Real>());
  return result;
}

// Where a tap of the window at `position` lies in one channel of the input, or -1 in the padding.
int64_t tap_offset(const Shape& input, const Shape& filter, const Shape& output, const Window& window,
                   int64_t position, int64_t tap) {
  int64_t offset = 0;
  int64_t stride = 1;
  for (size_t axis = input.size(); axis-- > 2;) {
    const int64_t at = position % output[axis] * window.strides[axis - 2] +
                       tap % filter[axis] * window.dilations[axis - 2] - window.pads[axis - 2];
    if (at < 0 || at >= input[axis]) return -1;
    offset += at * stride;
    stride *= input[axis];
    position /= output[axis];
    tap /= filter[axis];
  }
  return offset;
}

template <typename Real>
std::optional<Tensor> convolution_of(const Tensor& x, const Tensor& weights, const Window& window,
                                     const Shape& shape) {
  // The legalization skips the padding, where a product of 0 and infinity would give NaN.
  const Eigen::Map<const Eigen::ArrayX<Real>> all_weights(weights.data<Real>(), weights.count());
  if (std::ranges::count(window.pads, 0) < std::ssize(window.pads) && !all_weights.allFinite()) {
    return std::nullopt;
  }

  const int64_t channels = weights.shape()[1];
  const int64_t taps = product_of(std::span(weights.shape()).subspan(2));
  const int64_t plane = product_of(std::span(x.shape()).subspan(2));
  const Product product{shape[0] * window.groups, shape[1] / window.groups, channels * taps,
                        product_of(std::span(shape).subspan(2))};
  const auto filters = [&](int64_t batch) {
    return weights.data<Real>() + batch % window.groups * product.rows * product.depth;
  };
  const auto pack = [&](int64_t batch, int64_t column, int64_t width, Panel<Real> panel) {
    const Real* const image = x.data<Real>() + batch * channels * plane;
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t lane = 0; lane < width; ++lane) {
        const int64_t offset = tap_offset(x.shape(), weights.shape(), shape, window, column + lane, tap);
        for (int64_t channel = 0; channel < channels; ++channel) {
          panel[channel * taps + tap][lane] = offset < 0 ? 0 : image[channel * plane + offset];
        }
      }
    }
  };
  Tensor result(x.element(), shape);
  multiply(product, filters, pack, result.writable<Real>());
  return result;
}

// Each element of `x` is spread over the window that a convolution of the result would read for it.
template <typename Real>
Tensor transposed_convolution_of(const Tensor& x, const Tensor& weights, const Window& window,
                                 const Shape& shape) {
  const int64_t channels = x.shape()[1] / window.groups;
  const int64_t filters = weights.shape()[1];
  const int64_t taps = product_of(std::span(weights.shape()).subspan(2));
  const int64_t plane = product_of(std::span(x.shape()).subspan(2));
  const int64_t result_plane = product_of(std::span(shape).subspan(2));
  std::vector<int64_t> offsets(taps * plane);
  for (int64_t index = 0; index < taps * plane; ++index) {
    offsets[index] = tap_offset(shape, weights.shape(), x.shape(), window, index % plane, index / plane);
  }
  Tensor result(x.element(), shape);
  parallel_for(shape[0] * shape[1], [&](size_t task) {
    const auto index = static_cast<int64_t>(task);
    Real* const out = result.writable<Real>() + index * result_plane;
    for (int64_t channel = index / filters * channels, end = channel + channels; channel < end; ++channel) {
      const Real* const image = x.data<Real>() + channel * plane;
      const Real* const filter =
          weights.data<Real>() + (channel % x.shape()[1] * filters + index % filters) * taps;
      for (int64_t tap = taps - 1; tap >= 0; --tap) {
        for (int64_t position = 0; position < plane; ++position) {
          const int64_t offset = offsets[tap * plane + position];
          if (offset >= 0) out[offset] += image[position] * filter[tap];
        }
      }
    }
  });
  return result;
}

}  // namespace

std::optional<Tensor> matmul(const Tensor& a, const Tensor& b, const Shape& shape) {
  if (a.element() == Element::kF32 && a.shape().back() <= loops::kLongestNarrowSum) {
    return matmul_of<float>(a, b, shape);
  }
  if (a.element() == Element::kF64) return matmul_of<double>(a, b, shape);
  return std::nullopt;
}

std::optional<Tensor> convolve(const Tensor& x, const Tensor& weights, const Window& window,
                               const Shape& shape) {
  const int64_t depth = weights.count() / weights.shape().front();
  if (x.element() == Element::kF32 && depth <= loops::kLongestNarrowSum) {
    return convolution_of<float>(x, weights, window, shape);
  }
  if (x.element() == Element::kF64) return convolution_of<double>(x, weights, window, shape);
  return std::nullopt;
}

std::optional<Tensor> convolve_transposed(const Tensor& x, const Tensor& weights, const Window& window,
                                          const Shape& shape) {
  const int64_t depth = weights.count() / weights.shape()[1] / window.groups;
  if (x.element() == Element::kF32 && depth <= loops::kLongestNarrowSum) {
    return transposed_convolution_of<float>(x, weights, window, shape);
  }
  if (x.element() == Element::kF64) return transposed_convolution_of<double>(x, weights, window, shape);
  return std::nullopt;
}

}  // namespace rewrite::reference

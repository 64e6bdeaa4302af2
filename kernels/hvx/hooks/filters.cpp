#include "kernels/hvx/hooks/filters.hpp"

namespace rewrite::hvx {

std::vector<Filter> read_filters(const Site& site) {
  const int outputs = site.shape(kWeights).front();
  const int size = product(site.shape(kWeights)) / outputs;
  const int flip = site.flip(kWeights);
  const uint8_t* bytes = site.literal(kWeights).data<uint8_t>();
  std::vector<Filter> filters(outputs);
  for (int i = 0; i < outputs; ++i) {
    const auto parameter = [&](int operand) {
      const Tensor& tensor = site.literal(operand);
      if (tensor.count() != 1 && tensor.count() != outputs) {
        throw Declined{"a parameter does not fit the weights"};
      }
      return tensor.real(tensor.count() == 1 ? 0 : i);
    };
    filters[i] = {.codes = std::vector<uint8_t>(size),
                  .zero_point = static_cast<int>(parameter(kWeightZero)) + flip,
                  .scale = static_cast<float>(parameter(kWeightScale)),
                  .bias = static_cast<float>(parameter(kBias))};
    for (uint8_t& code : filters[i].codes) code = *bytes++ ^ flip;
  }
  return filters;
}

void check_geometry(const Convolution& convolution) {
  const Axis& rows = convolution.rows;
  const Axis& columns = convolution.columns;
  if (rows.reach() * (static_cast<double>(columns.reach()) * convolution.channels + 8) > 0x1p27) {
    throw Declined{"the padded image is too large"};
  }
  if (rows.used() == 0 || columns.used() == 0) throw Declined{"every window lies wholly in the padding"};
}

}  // namespace rewrite::hvx

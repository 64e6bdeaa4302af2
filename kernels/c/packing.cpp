#include "kernels/c/packing.hpp"

#include <fmt/format.h>

#include <cstring>

#include "kernels/c/vectors.hpp"
#include "kernels/reference/batches.hpp"

namespace rewrite::c {
namespace {

using loops::Id;
using loops::Ids;
using loops::kMostLanes;

// What the load reads for each value of these variables, in row-major order.
Tensor values_of(loops::Program program, const loops::Setting& setting, Id load, const Ids& variables) {
  program.axes = variables;
  program.value = load;
  std::vector<Tensor> operands;
  operands.reserve(setting.operands.size());
  for (const loops::Operand& operand : setting.operands) operands.push_back(operand.constant);
  Tensor values(setting.operands[program[load].integer].element, {trip_count(program, variables)});
  reference::run_in_batches(program, operands, values);
  return values;
}

}  // namespace

Panels::Panels(ScalarWriter& scalars, const loops::Nest& nest, const loops::Sweep& sweep, Id load)
    : scalars_(scalars),
      lanes_(nest.lanes.value()),
      element_(scalars.setting().operands[scalars.program()[load].integer].element),
      quad_(sweep.product && sweep.product->is_dot ? 4 : 1),
      columns_(scalars.program()[lanes_].extent()),
      width_(std::min(columns_, kMostLanes)),
      panels_((columns_ + width_ - 1) / width_) {
  const loops::Program& program = scalars.program();
  const auto is_read = [&](Id variable) { return program[load].depends_on(variable); };
  std::ranges::copy_if(nest.outer, std::back_inserter(outside_), is_read);
  std::ranges::copy_if(sweep.variables, std::back_inserter(inside_), is_read);
  const int64_t last = program[inside_.back()].extent();
  last_steps_ = (last + quad_ - 1) / quad_;
  steps_ = trip_count(program, inside_) / last * last_steps_;

  Ids order = outside_;
  order.insert(order.end(), inside_.begin(), inside_.end());
  order.push_back(lanes_);
  const Tensor values = values_of(program, scalars.setting(), load, order);
  table_ = scalars.add_table("weights", packed(values));
  if (quad_ > 1) sums_ = scalars.add_table("sums", sums(values));
}

// A table goes on past a narrow panel, so that a whole vector can be loaded from anywhere in it.
Tensor Panels::packed(const Tensor& values) const {
  const int64_t groups = trip_count(scalars_.program(), outside_);
  const int64_t last = scalars_.program()[inside_.back()].extent();
  const int64_t lines = values.count() / groups / columns_;
  const int64_t size = byte_count(element_, 1);
  Tensor table(quad_ > 1 ? Element::kI32 : element_,
               {groups * panels_ * steps_ * width_ + kMostLanes - width_});
  auto* const to = table.writable<char>();
  const auto* from = values.data<char>();
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t line = 0; line < lines; ++line, from += columns_ * size) {
      const int64_t step = line / last * last_steps_ + line % last / quad_;
      for (int64_t panel = 0; panel < panels_; ++panel) {
        char* const start = to + ((group * panels_ + panel) * steps_ + step) * width_ * quad_ * size;
        const int64_t count = std::min(width_, columns_ - panel * width_);
        if (quad_ == 1) {
          std::memcpy(start, from + panel * width_ * size, count * size);
          continue;
        }
        char* const byte = start + line % last % quad_;
        for (int64_t lane = 0; lane < count; ++lane) byte[lane * quad_] = from[panel * width_ + lane];
      }
    }
  }
  return table;
}

Tensor Panels::sums(const Tensor& values) const {
  const int64_t groups = trip_count(scalars_.program(), outside_);
  const int64_t lines = values.count() / groups / columns_;
  Tensor table(Element::kI32, {groups * panels_ * width_ + kMostLanes - width_});
  const auto* weight = values.data<int8_t>();
  for (int64_t line = 0; line < groups * lines; ++line) {
    auto* const sums = table.writable<int32_t>() + line / lines * panels_ * width_;
    for (int64_t column = 0; column < columns_; ++column) sums[column] += *weight++;
  }
  return table;
}

std::string Panels::offset(int64_t steps, std::vector<std::string> terms) const {
  const std::string column = scalars_.value(lanes_).text;
  terms.push_back(panels_ == 1 || steps == 1 ? column
                                             : fmt::format("vector_panel({}, {})", column, steps * width_));
  int64_t stride = panels_ * steps * width_;
  for (size_t place = outside_.size(); place-- > 0;) {
    terms.push_back(fmt::format("{} * {}", scalars_.value(outside_[place]).text, stride));
    stride *= scalars_.program()[outside_[place]].extent();
  }
  return fmt::format("{}", fmt::join(terms.rbegin(), terms.rend(), " + "));
}

std::string Panels::load() const {
  const std::string last = scalars_.value(inside_.back()).text;
  std::vector<std::string> terms = {width_ % quad_ == 0 ? fmt::format("{} * {}", last, width_ / quad_)
                                                        : fmt::format("{} / {} * {}", last, quad_, width_)};
  int64_t stride = last_steps_ * width_;
  for (size_t place = inside_.size() - 1; place-- > 0;) {
    terms.push_back(fmt::format("{} * {}", scalars_.value(inside_[place]).text, stride));
    stride *= scalars_.program()[inside_[place]].extent();
  }
  return vector_load(quad_ > 1 ? Element::kI32 : element_,
                     fmt::format("&{}[{}]", table_, offset(steps_, terms)), "VECTOR_LANES");
}

std::string Panels::load_sums() const {
  return vector_load(Element::kI32, fmt::format("&{}[{}]", sums_, offset(1, {})), "VECTOR_LANES");
}

}  // namespace rewrite::c

// Analysis and packing of look-up tables.
#include "kernels/hvx/table.hpp"

#include <algorithm>
#include <cmath>

namespace rewrite::hvx {
namespace {

TablePlan cut_flat_ends(std::span<const uint8_t, 256> table, int flip) {
  const auto entry = [&](int code) { return table[code ^ flip]; };
  TablePlan plan{.flip = flip, .entries = {}};
  while (plan.first < 255 && entry(plan.first + 1) == entry(0)) ++plan.first;
  while (plan.last > plan.first && entry(plan.last - 1) == entry(255)) --plan.last;
  plan.offset = (entry(plan.first) - plan.first) & 0xFF;
  for (int code = plan.first; code <= plan.last; ++code) {
    plan.entries[code - plan.first] = entry(code);
    if (plan.offset != ((entry(code) - code) & 0xFF)) plan.offset.reset();
  }
  return plan;
}

}  // namespace

TablePlan plan_table(std::span<const uint8_t, 256> table) {
  TablePlan best{.entries = {}};
  std::ranges::copy(table, best.entries.begin());
  for (const int flip : {0, 0x80}) {
    const TablePlan plan = cut_flat_ends(table, flip);
    if (plan.segments() < best.segments()) best = plan;
  }
  return best;
}

std::vector<uint8_t> byte_planes(std::span<const uint32_t, 256> table) {
  std::vector<uint8_t> planes;
  for (const int shift : {0, 8, 16, 24}) {
    for (const uint32_t word : table) planes.push_back(static_cast<uint8_t>(word >> shift));
  }
  return planes;
}

std::vector<uint8_t> exponential_planes(float input_scale, int bits) {
  std::array<uint32_t, 256> table{};
  for (int distance = 0; distance < 256; ++distance) {
    table[distance] = std::lround(std::ldexp(std::exp(-distance * static_cast<double>(input_scale)), bits));
  }
  return byte_planes(table);
}

}  // namespace rewrite::hvx

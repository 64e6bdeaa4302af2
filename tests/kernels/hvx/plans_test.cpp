// The choices that the host makes for the HVX kernels. test_layers.py checks what the kernels then compute.
#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "kernels/hvx/binary.hpp"
#include "kernels/hvx/convolution.hpp"
#include "kernels/hvx/table.hpp"
#include "tests/catch.hpp"

namespace rewrite::hvx {
namespace {

template <typename Function>
TablePlan plan_of(Function entry) {
  std::array<uint8_t, 256> table{};
  for (int byte = 0; byte < 256; ++byte) table[byte] = static_cast<uint8_t>(entry(byte));
  return plan_table(table);
}

Convolution pointwise(int side, int channels, int outputs) {
  const Axis axis{.size = side, .outputs = side};
  const Filter filter{.codes = std::vector<uint8_t>(channels, 3), .scale = 0.0123F};
  return {.rows = axis, .columns = axis, .channels = channels, .filters = std::vector(outputs, filter)};
}

TEST_CASE("a table needs a look-up for each 32 entries that are not flat") {
  CHECK(plan_of([](int byte) { return byte * 7; }).segments() == 8);
  CHECK(plan_of([](int byte) { return std::clamp(byte, 64, 191) * 7; }).segments() == 4);
  CHECK(plan_of([](int byte) { return std::clamp(byte, 64, 192) * 7; }).segments() == 5);
  const TablePlan of_signed = plan_of([](int byte) { return std::clamp((byte ^ 128) - 128, -9, 9) * 7; });
  CHECK(of_signed.segments() == 1);
  CHECK(of_signed.flip == 0x80);
}

TEST_CASE("a clamp, the identity and a constant need no look-up") {
  CHECK(plan_of([](int byte) { return std::clamp(byte - 20, 5, 200); }).segments() == 0);
  CHECK(plan_of([](int byte) { return std::max((byte ^ 128) - 128, -3); }).segments() == 0);
  CHECK(plan_of([](int byte) { return byte; }).segments() == 0);
  CHECK(plan_of([](int) { return 9; }).segments() == 0);
}

TEST_CASE("only scales that need it are rounded the precise way") {
  CHECK_FALSE(needs_precise_rounding(0.00032187));
  for (const double scale : {0.5, 1.0 / 6, 0x1p-9, 1.37, 1.234e-6}) CHECK(needs_precise_rounding(scale));
}

TEST_CASE("sums of ordinary scales take the quick kernel, and many are exact") {
  std::mt19937 random(1);
  const auto any = [&](float scale) {
    return Quantization{scale * (1 + static_cast<float>(random() % 9973) / 9973),
                        static_cast<int>(random() % 256)};
  };
  int exact = 0;
  for (int i = 0; i < 40; ++i) {
    const auto plan = plan_add({any(0.03F), any(0.03F), any(0.05F), i % 2 == 0 ? 1 : -1});
    REQUIRE(plan);
    exact += plan->misses == 0 ? 1 : 0;
  }
  CHECK(exact >= 20);
}

TEST_CASE("true ties take the wide kernel, and ties that f32 noise decides take neither") {
  const Sum halves{{0.25F, 7}, {0.25F, 9}, {0.5F, 3}};
  CHECK_FALSE(plan_add(halves));
  CHECK(plan_wide_add(halves).value().misses == 0);
  const Sum noisy{{0.3F, 7}, {0.3F, 9}, {0.6F, 3}};
  CHECK_FALSE(plan_add(noisy));
  CHECK_FALSE(plan_wide_add(noisy));
}

TEST_CASE("taps that only see padding are dropped") {
  const Axis axis = Axis{.size = 2, .outputs = 2, .taps = 5, .before = 2, .after = 2}.trimmed();
  CHECK(std::array{axis.first_tap, axis.taps, axis.before} == std::array{1, 3, 1});
  CHECK(Axis{.size = 3, .outputs = 3, .taps = 5, .before = 2, .after = 2}.trimmed().taps == 5);
}

TEST_CASE("pixels share a row of the product only where the layer is narrow") {
  CHECK(plan_convolution(pointwise(16, 8, 8), 8).products.at(0).columns >= 32);
  CHECK(plan_convolution(pointwise(16, 64, 64), 64).products.at(0).columns == 64);
}

}  // namespace
}  // namespace rewrite::hvx

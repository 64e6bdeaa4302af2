// Fits the segments by least squares, from the longest segments down, until the table is met closely.
#include "kernels/hvx/spline.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

namespace rewrite::hvx {
namespace {

constexpr int kMiddle = 32768;
constexpr int kMostSegments = 128;
constexpr int kTerms = 5;  // The base, and four coefficients.
// Rounding has made the table rough, so no smooth curve meets every entry. This share of misses is good
// enough.
constexpr double kFewMisses = 0.05;

using Cubic = std::array<double, 4>;  // The constant is first.

double value_of(const Cubic& cubic, double t) {
  return cubic[0] + t * (cubic[1] + t * (cubic[2] + t * cubic[3]));
}

// The entries lie at `start`, `start + step` and so on. Over evenly spaced points, these four are orthogonal.
Cubic fit_cubic(std::span<const int> entries, double start, double step) {
  const auto count = static_cast<double>(entries.size());
  const double c = start + step * (count - 1) / 2;
  const double p = step * step * (count * count - 1) / 12;
  const double q = step * step * (3 * count * count - 7) / 20;
  const std::array<Cubic, 4> basis{
      {{1, 0, 0, 0}, {-c, 1, 0, 0}, {c * c - p, -2 * c, 1, 0}, {c * (q - c * c), 3 * c * c - q, -3 * c, 1}}};
  // A curve through a small part of a segment would have huge coefficients.
  const size_t terms = std::min<size_t>(entries.size(), count * step < 0.25 ? 2 : 4);
  Cubic cubic{};
  for (const Cubic& polynomial : std::span(basis).first(terms)) {
    double projection = 0;
    double norm = 0;
    for (size_t i = 0; i < entries.size(); ++i) {
      const double value = value_of(polynomial, start + step * static_cast<double>(i));
      projection += value * (entries[i] - kMiddle);
      norm += value * value;
    }
    for (size_t power = 0; power < cubic.size(); ++power) {
      cubic[power] += projection / norm * polynomial[power];
    }
  }
  return cubic;
}

size_t place_of(int segment, int term) {
  return (segment / 64 * kTerms + term) * 64 + segment % 32 * 2 + segment / 32 % 2;
}

// What hvx_spline16 computes.
int evaluate(const SplinePlan& plan, int x) {
  const hvx_spline& spline = plan.spline;
  const int position = x - spline.origin;
  const auto term = [&](int index) {
    return plan.coefficients[place_of(position >> spline.segment_bits, index)];
  };
  const int t = position % (1 << spline.segment_bits) * (1 << (16 - spline.segment_bits)) - kMiddle;
  int sum = term(kTerms - 1);
  for (int index = kTerms - 2; index > 0; --index) sum = ((sum * t + (1 << 14)) >> 15) + term(index);
  return std::clamp(term(0) + (sum >> spline.fraction_bits), -kMiddle, kMiddle - 1) + kMiddle;
}

// A flat end repeats one result many times, so its segment moves by up to a step to get that one right.
void meet_exactly(SplinePlan& plan, int x, int wanted) {
  int16_t& constant = plan.coefficients[place_of((x - plan.spline.origin) >> plan.spline.segment_bits, 1)];
  for (int moved = 0; moved < 1 << plan.spline.fraction_bits && evaluate(plan, x) != wanted; ++moved) {
    constant = static_cast<int16_t>(constant + (evaluate(plan, x) < wanted ? 1 : -1));
  }
}

// `spline` says where the segments lie.
std::optional<SplinePlan> fit_segments(std::span<const int> table, hvx_spline spline) {
  const int length = 1 << spline.segment_bits;
  std::vector<Cubic> cubics;
  std::vector<double> bases;
  double largest = 0;  // Of any partial sum, before the ends are met.
  for (int start = spline.origin; start <= spline.last; start += length) {
    const int begin = std::max(start, spline.first);
    const int end = std::min(start + length, spline.last + 1);
    Cubic& cubic = cubics.emplace_back(
        fit_cubic(table.subspan(begin, end - begin), 2.0 * (begin - start) / length - 1, 2.0 / length));
    bases.push_back(std::clamp<double>(std::round(cubic[0]), -kMiddle, kMiddle - 1));
    cubic[0] += 0.5 - bases.back();  // The kernel rounds down.
    largest =
        std::max(largest, std::abs(cubic[0]) + std::abs(cubic[1]) + std::abs(cubic[2]) + std::abs(cubic[3]));
  }
  spline.segments = static_cast<int>(cubics.size());
  spline.fraction_bits = std::ilogb((kMiddle - 8) / (largest + 2));
  if (spline.fraction_bits < 0) return std::nullopt;

  SplinePlan plan{spline, std::vector<int16_t>(place_of((spline.segments + 63) / 64 * 64, 0))};
  for (int segment = 0; segment < spline.segments; ++segment) {
    plan.coefficients[place_of(segment, 0)] = static_cast<int16_t>(bases[segment]);
    for (int power = 0; power < kTerms - 1; ++power) {
      plan.coefficients[place_of(segment, 1 + power)] =
          static_cast<int16_t>(std::lround(std::ldexp(cubics[segment][power], spline.fraction_bits)));
    }
  }
  meet_exactly(plan, spline.first, table.front());
  meet_exactly(plan, spline.last, table.back());
  for (int x = 0; x < std::ssize(table); ++x) {
    const int error = std::abs(evaluate(plan, std::clamp(x, spline.first, spline.last)) - table[x]);
    if (error > 1) return std::nullopt;
    plan.misses += error;
  }
  return plan;
}

// Where the slope changes most. No cubic can follow a corner, so a segment should end there.
int sharpest_corner(std::span<const int> table, int first, int last) {
  constexpr int kReach = 16;
  int corner = first;
  int sharpest = 0;
  for (int x = first + kReach; x + kReach <= last; ++x) {
    const int bend = std::abs(table[x - kReach] - 2 * table[x] + table[x + kReach]);
    if (bend > sharpest) std::tie(corner, sharpest) = std::pair(x, bend);
  }
  return corner;
}

}  // namespace

std::optional<SplinePlan> plan_spline(std::span<const int> table) {
  int first = 0;
  int last = static_cast<int>(table.size()) - 1;
  while (last > 0 && table[last - 1] == table.back()) --last;
  while (first < last && table[first + 1] == table.front()) ++first;
  const int corner = sharpest_corner(table, first, last);

  std::optional<SplinePlan> best;
  for (int bits = 12; bits >= 1 && (last - first) >> bits < kMostSegments; --bits) {
    const int before_corner = corner - ((corner - first + (1 << bits) - 1) >> bits << bits);
    for (const int origin : {first, before_corner}) {
      if ((last - origin) >> bits >= kMostSegments) continue;
      std::optional<SplinePlan> plan =
          fit_segments(table, {.first = first, .last = last, .origin = origin, .segment_bits = bits});
      if (plan && (!best || plan->misses < best->misses)) best = std::move(plan);
      if (best && best->misses <= kFewMisses * static_cast<double>(table.size())) return best;
    }
  }
  return best;
}

}  // namespace rewrite::hvx

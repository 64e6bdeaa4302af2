// The length of an axis: a number, a polynomial over symbols, or unknown.
//
// What is no polynomial, such as min(512, sequence), becomes a derived symbol named by its own text, so that
// two tensors that were clamped alike are still known to be of one size.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace rewrite {

enum class Truth : uint8_t { kFalse, kTrue, kUnknown };

struct Symbol {
  // When two forms of one extent meet, the earlier kind is kept.
  enum class Kind : uint8_t { kNamed, kDerived, kFresh };

  Kind kind = Kind::kNamed;
  std::string name;
  std::optional<int64_t> least;

  auto operator<=>(const Symbol&) const = default;
};

struct Monomial {
  std::vector<Symbol> symbols;  // Sorted.
  int64_t coefficient = 0;

  auto operator<=>(const Monomial&) const = default;
};

// Sorted, with no zero coefficient and no two monomials over the same symbols.
using Polynomial = std::vector<Monomial>;

class Extent {
 public:
  Extent() = default;                                            // Unknown.
  Extent(int64_t number) : number_(number), is_static_(true) {}  // NOLINT(google-explicit-constructor)
  explicit Extent(Polynomial monomials);                         // In any order.
  explicit Extent(std::shared_ptr<const Polynomial> polynomial) : polynomial_(std::move(polynomial)) {}
  static Extent named(std::string name);  // An input's extent, which is at least 1.
  static Extent fresh(std::string name);  // Any size, 0 too.

  bool is_static() const { return is_static_; }
  bool is_known() const { return is_static_ || polynomial_; }
  int64_t number() const { return number_; }
  const std::shared_ptr<const Polynomial>& polynomial() const { return polynomial_; }  // If symbolic.
  Polynomial monomials() const;
  const Symbol* as_symbol() const;

  // 0 for a number, then rising with the kinds of symbols, and highest if unknown.
  int vagueness() const;
  std::optional<int64_t> least() const;
  size_t hash() const;
  std::string text() const;

  // The same form. Use `equal` to ask about sizes.
  bool operator==(const Extent& other) const;

 private:
  int64_t number_ = 0;
  bool is_static_ = false;
  std::shared_ptr<const Polynomial> polynomial_;
};

// Overflow and division by zero give an unknown extent.
Extent operator+(const Extent& left, const Extent& right);
Extent operator-(const Extent& left, const Extent& right);
Extent operator*(const Extent& left, const Extent& right);
Extent floor_divide(const Extent& left, const Extent& right);
Extent minimum(const Extent& left, const Extent& right);
Extent maximum(const Extent& left, const Extent& right);
// Nothing, if they provably do not broadcast.
std::optional<Extent> broadcast(const Extent& left, const Extent& right);

Truth equal(const Extent& left, const Extent& right);
Truth at_most(const Extent& left, const Extent& right);

}  // namespace rewrite

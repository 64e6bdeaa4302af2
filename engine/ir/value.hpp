// A value of the rule language: what an attribute holds and what an expression gives. Immutable, and cheap to
// copy.
#pragma once

#include <bit>

#include "engine/ir/tensor.hpp"

namespace rewrite {

struct Op;

// Something that rules carry along without looking inside. Two are equal only if they are one object.
struct Payload {
  virtual ~Payload() = default;
};

class Value {
 public:
  enum class Kind : uint8_t {
    kNone,
    kBool,
    kInteger,
    kExtent,  // Symbolic: a static extent is a kInteger.
    kFloat,
    kString,
    kElement,
    kType,
    kList,
    kTensor,
    kPayload,
    // The rest arise only while an expression is evaluated.
    kOp,
    kTerm,
    kScalar,   // A node of the `compute` body that is being built.
    kUnknown,  // Cannot be proved. What is computed from it is unknown too.
    kFailure,  // No match, or ill-typed. It spreads in the same way.
  };

  Value() = default;
  static Value boolean(bool truth) { return {Kind::kBool, truth}; }
  static Value integer(int64_t number) { return {Kind::kInteger, number}; }
  static Value real(double number) { return {Kind::kFloat, std::bit_cast<int64_t>(number)}; }
  static Value term(uint32_t id) { return {Kind::kTerm, id}; }
  static Value scalar(uint32_t id) { return {Kind::kScalar, id}; }
  static Value unknown() { return {Kind::kUnknown, 0}; }
  static Value failure(std::string reason = {});
  static Value string(std::string text);
  static Value list(std::vector<Value> items);
  static Value of(Truth truth) {
    return truth == Truth::kUnknown ? unknown() : boolean(truth == Truth::kTrue);
  }
  static Value of(const Extent& extent);
  static Value of(std::span<const Extent> extents);
  static Value of(Element element);
  static Value of(Type type);
  static Value of(Tensor tensor);
  static Value of(std::shared_ptr<const Payload> payload);
  static Value of(const Op& op) { return {Kind::kOp, 0, {std::shared_ptr<const void>(), &op}}; }

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_none() const { return kind_ == Kind::kNone; }
  bool is_true() const { return kind_ == Kind::kBool && bits_ != 0; }
  bool is_false() const { return kind_ == Kind::kBool && bits_ == 0; }
  bool is_number() const { return is(Kind::kInteger) || is(Kind::kFloat) || is(Kind::kBool); }
  bool is_missing() const { return kind_ >= Kind::kUnknown; }  // Unknown, or a failure.

  // Each of these needs a value of its kind. The string of a failure is its reason.
  int64_t integer() const { return bits_; }  // Of a truth too.
  double real() const { return is(Kind::kFloat) ? std::bit_cast<double>(bits_) : static_cast<double>(bits_); }
  Extent extent() const;  // Unknown for anything but an integer, a truth or an extent.
  uint32_t id() const { return static_cast<uint32_t>(bits_); }
  Element element() const { return static_cast<Element>(bits_); }
  std::string_view string() const { return heap_ ? heap<std::string>() : std::string_view(); }
  const Type& type() const { return heap<Type>(); }
  const Tensor& tensor() const { return heap<Tensor>(); }
  const Op& op() const { return heap<Op>(); }

  // These take any value, and give nothing for one of another kind.
  std::span<const Value> items() const {
    return is(Kind::kList) && heap_ ? heap<std::vector<Value>>() : std::span<const Value>();
  }
  // The items of a list at all its levels, and how many levels there are. Neither walks the list.
  int64_t nested_items() const { return is(Kind::kList) ? bits_ / kLevels : 0; }
  int levels() const { return is(Kind::kList) ? static_cast<int>(bits_ % kLevels) : 0; }
  template <typename Derived>
  const Derived* payload() const {
    return is(Kind::kPayload) ? dynamic_cast<const Derived*>(&heap<Payload>()) : nullptr;
  }

  std::string text() const;  // For messages: long lists are cut short.
  size_t hash() const;
  bool operator==(const Value& other) const;  // The same kind and the same bits.

 private:
  static constexpr int kLevels = 1024;  // A list keeps both its counts in `bits_`.

  Value(Kind kind, int64_t bits) : kind_(kind), bits_(bits) {}
  Value(Kind kind, int64_t bits, std::shared_ptr<const void> heap)
      : kind_(kind), bits_(bits), heap_(std::move(heap)) {}
  template <typename Held>
  const Held& heap() const {
    return *static_cast<const Held*>(heap_.get());
  }

  Kind kind_ = Kind::kNone;
  int64_t bits_ = 0;
  std::shared_ptr<const void> heap_;
};

}  // namespace rewrite

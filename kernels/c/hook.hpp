// Codegen hooks: C++ functions that write the C for one op. A `kernel` declaration chooses one by name.
//
//   kernel acme.blur(x: u8[N]) => hook "acme.blur"(x, radius = 2)
//
//   hooks.add("acme.blur", [](c::Call& call) {
//     const Value& x = call.argument(0);
//     if (call.type(x).count() < 128) return call.decline("it is shorter than a vector");
//     call.require("acme/blur.h");
//     call.require("acme/blur.c");
//     const int64_t radius = call.named("radius").integer();
//     call.write(fmt::format("blur({}, {}, {});", call.pointer(x), call.result(), radius));
//   });
//
// Each call becomes a C function of its own. Every pointer that a hook is given is a multiple of 128, and the
// memory behind it can be read up to the next such multiple. Results overlap nothing else.
#pragma once

#include <filesystem>
#include <map>

#include "engine/semantics/kernel_call.hpp"
#include "kernels/c/text.hpp"

namespace rewrite::c {

inline constexpr int64_t kAlignment = 128;

// Where an operand lies in a result that joins several: in rows of equal length, `pitch` bytes apart.
struct Slot {
  int64_t offset = 0;
  int64_t rows = 1;
  int64_t pitch = 0;
};

// What a hook sees of its node, and how it answers.
class Call {
 public:
  virtual ~Call() = default;

  virtual const Node& node() const = 0;  // Its op, its attributes and the static type of its result.
  virtual const KernelCall& declaration() const = 0;

  // The declaration's arguments. One that it does not give is an error at the declaration.
  const Value& argument(size_t index) const;
  const Value& named(std::string_view name) const;
  const Value& attribute(std::string_view name) const;  // Of the node.
  Value operand(size_t index) const;                    // Likewise.
  // "the hook 'NAME' WHAT", at the declaration.
  SourceError mistake(std::string_view what, std::string_view hint = {}) const;

  // These three take an operand, or an argument that is a tensor.
  virtual Type type(const Value& tensor) const = 0;
  virtual const Tensor* literal(const Value& tensor) const = 0;  // Null if it is known only at run time.
  // A C expression of type `const T*`, or NULL for an omitted operand. Only this stores a literal.
  virtual std::string pointer(const Value& tensor) = 0;

  // A C expression of type `T*`.
  virtual std::string result(size_t index = 0) = 0;
  // The bytes from one row of the result to the next, where a row is a run of its last axis. A hook that asks
  // may be given a place in a concatenation: at any address, and with others' bytes between its rows.
  virtual int64_t pitch() = 0;
  // For a hook that joins its operands: whether this one has been written in its slot, and needs no copy.
  virtual bool holds(const Value& operand, const Slot& slot) = 0;
  // Says that a result may be this far from the op's meaning, as where a table magnifies one rounding.
  virtual void tolerate(int64_t steps) = 0;
  // Stores data with the weights, and gives an address constant of type `const void*`.
  virtual std::string constant(std::span<const std::byte> bytes) = 0;
  template <typename Item>
  std::string constant(const std::vector<Item>& items) {
    return constant(std::as_bytes(std::span(items)));
  }
  // A C expression of type `uint8_t*`: memory for this call alone. Each request gets its own.
  virtual std::string scratch(int64_t bytes) = 0;

  // Copies a file into the output folder, under its own name. A relative path starts at
  // Options::kernel_folder. The model includes a `.h` file, unless `include` is false.
  virtual void require(const std::filesystem::path& file, bool include = true) = 0;
  // Adds lines to the body of the function.
  virtual void write(std::string_view statements) = 0;
  // Lets those lines `return 1` for an index out of bounds, which ends the run with an error.
  virtual void may_fail() = 0;
  // Writes nothing: the result is this operand's bytes under another type.
  virtual void alias(const Value& operand) = 0;
  // Leaves the node to its legalization, and drops whatever was asked for. The summary gives the reason.
  virtual void decline(std::string reason) = 0;
};

// It may be called more than once for a node, and must answer alike each time.
using Hook = std::function<void(Call&)>;

class Hooks {
 public:
  void add(std::string name, Hook hook) { hooks_.insert_or_assign(std::move(name), std::move(hook)); }
  const Hook& find(const KernelCall& declaration) const;  // Throws if there is none of that name.

 private:
  std::map<std::string, Hook> hooks_;
};

// `c.alias` and `c.call`, which any target that emits C can name.
Hooks portable_hooks();

}  // namespace rewrite::c

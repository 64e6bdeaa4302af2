// Writes the expressions of a loop program as C, one element at a time, and remembers what the code so far
// calls each of them.
#pragma once

#include "kernels/c/expression.hpp"
#include "kernels/c/portable.hpp"
#include "kernels/c/text.hpp"
#include "kernels/loops/schedule.hpp"

namespace rewrite::c {

class ScalarWriter {
 public:
  // What is defined while one lives is forgotten when it ends, and the braces that were opened are closed.
  class Scope {
   public:
    explicit Scope(ScalarWriter& writer)
        : writer_(writer), definitions_(writer.hidden_.size()), braces_(writer.braces_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    ScalarWriter& writer_;
    size_t definitions_;
    size_t braces_;
  };

  ScalarWriter(const loops::Program& program, const loops::Setting& setting);

  const loops::Program& program() const { return program_; }
  const loops::Setting& setting() const { return setting_; }
  bool is_shared(loops::Id id) const { return uses_[id] > 1; }

  template <typename... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    lines_.add(format, std::forward<Arguments>(arguments)...);
  }
  void open(std::string_view heading);
  void open_else() { lines_.reopen("else"); }
  // From 0 up to `end`, which by default is the variable's extent.
  void open_loop(loops::Id variable, std::string_view step = "1", std::optional<int64_t> end = {});

  // Writes the statements that it needs, and that are not yet written.
  Phrase value(loops::Id id);
  // A value that is read once, by a later statement of the block or as one of `results`, gets no name.
  void write(const loops::Block& block, const loops::Ids& results);
  void hoist(loops::Id id);  // Computes it here, for all later readers.
  void define(loops::Id id, Phrase phrase);

  std::string new_name(std::string_view stem) { return fmt::format("{}{}", stem, temporaries_++); }

  const Array& operand(const loops::Expression& load);
  std::string add_table(std::string_view stem, Tensor values);
  void require(std::string header) { body_.headers.insert(std::move(header)); }

  std::string result_offset();  // Of the element that the axes are at.
  void store_result();

  LoopBody finish() &&;

 private:
  loops::Block missing(loops::Id id) const;
  std::string name(loops::Id id, std::string_view stem);
  void write_value(loops::Id id, bool may_inline);
  void write_branches(const loops::Statement& statement);
  void write_reduction(const loops::Statement& statement);
  bool ends_in_guard(loops::Id reduction, const loops::Block& block, loops::Id value) const;
  void write_step(loops::Id reduction, const loops::Block& block, loops::Id value);

  const loops::Program& program_;
  const loops::Setting& setting_;
  std::vector<Array> operands_;
  std::vector<int> uses_;
  std::vector<Phrase> phrases_;                       // Empty for what has not been computed.
  std::vector<std::pair<loops::Id, Phrase>> hidden_;  // What each definition replaced.
  LoopBody body_;
  Lines lines_{1};
  size_t braces_ = 0;
  int temporaries_ = 0;
};

}  // namespace rewrite::c

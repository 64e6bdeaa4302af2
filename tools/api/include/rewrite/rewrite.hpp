// The C++ interface of rewrite-run. It is the only header that is installed: all others are internal.
//
//   const rewrite::RuleSet rules(REWRITE_HOME, "onnx", {"mine.rules"});
//   rules.read("model.onnx").run().write("smaller.onnx");
//
// Bad input throws a BadInput. Each object keeps alive whatever it was made from. The library prints nothing,
// and changes no setting of the process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace rewrite {
inline namespace v1 {

// Something said about a place in a file.
struct Message {
  enum class Kind : uint8_t { kError, kWarning, kNote };

  Kind kind = Kind::kError;
  std::string path;
  uint32_t line = 0;    // From 1, or 0 for the file as a whole.
  uint32_t column = 0;  // From 1, in characters.
  uint32_t begin = 0;   // The bytes [begin, end).
  uint32_t end = 0;
  std::string text;
  std::string hint;  // Such as "did you mean 'sigmoid'?".
  std::vector<Message> notes;
  std::string formatted;  // All of the above, with the line and a caret, as the command line prints it.
};

// Its `what` is the command line's message.
class BadInput : public std::runtime_error {
 public:
  BadInput(const std::string& what, std::vector<Message> messages)
      : std::runtime_error(what), messages_(std::make_shared<std::vector<Message>>(std::move(messages))) {}

  const std::vector<Message>& messages() const { return *messages_; }  // None if the fault has no place.

 private:
  std::shared_ptr<const std::vector<Message>> messages_;
};

enum class Format : uint8_t { kOnnx, kIr, kDot, kSvg, kC };

// Each is the flag of the same name. Later releases add fields at the end, with defaults that change nothing.
struct Options {
  std::map<std::string, std::string> set = {};  // As in {{"fold.qnn", "true"}}.
  std::map<std::string, int64_t> dim = {};
  std::string fidelity = {};  // "exact", "rounding" or "approximate". By default, the target's.
  size_t threads = 0;         // By default, one for each core.
  std::optional<size_t> max_iterations = {};
  std::optional<size_t> max_nodes = {};
  bool back_off = false;
  std::string name = "model";                     // Of the files and symbols of C output.
  std::map<std::string, std::string> shape = {};  // As in {{"image", "batch,3,224,224"}}.
  std::map<std::string, std::string> fix = {};    // As in {{"use_cache_branch", "false"}}.
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  std::vector<std::string> skip = {};
  std::optional<int64_t> opset = {};
  bool float16 = false;
  bool inline_functions = false;
};

// One node for which a hook writes the body of a C function. Every pointer in that C is 128-byte aligned.
// It is valid until the hook returns. Only the library derives from it, and later releases add functions.
class HookCall {
 public:
  virtual ~HookCall() = default;

  // The arguments of the `kernel` declaration's `hook`, from 0. Each throws if it finds another kind.
  virtual int64_t integer(size_t argument) const = 0;  // A truth is 0 or 1.
  virtual std::vector<int64_t> integers(size_t argument) const = 0;
  virtual double real(size_t argument) const = 0;
  virtual std::string text(size_t argument) const = 0;  // A string, or an element type such as "f32".
  // A tensor's bytes, unless it is known only at run time.
  virtual std::optional<std::span<const std::byte>> literal(size_t argument) const = 0;

  // Each of these gives a C expression.
  virtual std::string pointer(size_t argument) = 0;  // `const T*` to a tensor, or NULL if it is omitted.
  virtual std::string result(size_t index) = 0;      // `T*`.
  virtual std::string constant(std::span<const std::byte> bytes) = 0;  // `const void*`, among the weights.
  virtual std::string scratch(int64_t bytes) = 0;                      // `uint8_t*`, for this call alone.

  // Copies a file into the output folder, and includes it if it is a header. A relative path starts at the
  // folder of the file that declares the kernel.
  virtual void require(const std::filesystem::path& file) = 0;
  virtual void write(std::string_view statements) = 0;
  // Leaves the node to its legalization. `Result::write` gives the reason.
  virtual void decline(std::string reason) = 0;
};

// `Result::write` calls it. It may be called more than once for a node, and must answer alike each time.
using Hook = std::function<void(HookCall&)>;

// A value for an input of a model.
struct InputValue {
  std::string name;
  std::string element;  // As in the rule language: "f32", "i64", "bool".
  std::vector<int64_t> shape;
  std::string bytes;  // In row-major order.
};

struct VerifyOptions {
  // Test-data folders, and sets of inputs in memory. If there are none, inputs are made up.
  std::vector<std::filesystem::path> data = {};
  std::vector<std::vector<InputValue>> inputs = {};
  std::optional<double> tolerance = {};  // As the flag.
  bool allow_unverified = false;
};

struct Verification {
  struct Gap {
    std::string subject;  // "the output 'y'"
    std::string cause;
  };

  bool passed = false;
  std::string difference;  // The first that was found, if any.
  std::vector<Gap> gaps;   // What could not be compared.
  size_t outputs = 0;
  size_t verified_outputs = 0;
  std::vector<std::string> trials;  // The sizes at which the models ran.
  std::string summary;              // For a person, as the command line prints it.
};

// What became of a rule in a run.
struct RuleFate {
  struct Site {
    std::string value;   // "'y' (f32[2, 8])"
    std::string reason;  // Why it lost or stopped there.
  };
  struct Obstacle {
    Message part;  // Of the rule, which does not hold.
    std::vector<Site> sites;
  };

  Message rule;
  std::string barred;     // Why it did not run, if it did not. Then `won` holds where it would match.
  bool is_guard = false;  // A `nofold` or `noround`, which wins wherever it matches.
  std::vector<Site> won;
  std::vector<Site> lost;
  std::vector<Obstacle> obstacles;  // The nearest misses first.
  std::string absence;              // Why there is not even a miss.
};

// A rewritten model.
class Result {
 public:
  // The name picks the format: `.onnx`, `.ir`, `.dot` or `.svg`. Any other is a folder, for a target that
  // emits C. Gives what writing adds to the summary: the size of an ONNX model, or the back end's notes.
  std::string write(const std::filesystem::path& path) const;  // NOLINT(modernize-use-nodiscard)
  // What `write` would put in the file, with all weights inside. C is no single file.
  std::string bytes(Format format = Format::kOnnx) const;

  // Reads back what `write` gives in this format, by default the target's own, and compares it with the
  // input. It throws only for bad data: look at `passed`.
  Verification verify(const VerifyOptions& options = {}, std::optional<Format> format = {}) const;

  std::string summary() const;            // For a person, as the command line prints it.
  std::string report() const;             // The JSON of `--report`.
  std::vector<Message> warnings() const;  // Those with which the summary starts.

 private:
  friend class Model;
  struct State;
  explicit Result(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

// A model that has been read, and its options.
class Model {
 public:
  Result run() const;
  // Runs too. A rule that is stated both ways has two fates.
  std::vector<RuleFate> why(const std::string& rule) const;

 private:
  friend class RuleSet;
  friend class Result;
  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

// A `.rules` file in memory. Messages call it by its path, where its `use` lines start too.
struct RuleText {
  std::string path;
  std::string text;
};

// The rules of one target, loaded once for any number of models. Threads may share its `const` functions.
class RuleSet {
 public:
  // `home` holds the folders `rules` and `kernels`: the CMake package defines REWRITE_HOME as the installed
  // one. `rules` are as for `--rules`.
  explicit RuleSet(const std::filesystem::path& home, const std::string& target = "onnx",
                   const std::vector<std::string>& rules = {}, const std::vector<RuleText>& texts = {});

  // For `kernel ... => hook "NAME"`, in the models that are read from now on. It may replace a standard hook.
  void add_hook(const std::string& name, Hook hook);

  // An `.ir` file, or else ONNX.
  Model read(const std::filesystem::path& path, const Options& options = {}) const;
  // A model in memory: ONNX with no external data, or the text of an `.ir` file.
  Model parse(std::string bytes, Format format = Format::kOnnx, const Options& options = {}) const;

 private:
  struct State;

  std::shared_ptr<const State> state_;
};

// For `run_tests` and `check_rules`. Each is the flag of the same name.
struct SuiteOptions {
  std::vector<std::string> rules = {};
  std::string filter = {};
  size_t threads = 0;
  bool update = false;                   // For tests.
  std::optional<size_t> instances = {};  // For checks.
  // Called as files are tested or rules are checked: from any thread, but by one at a time.
  std::function<void(size_t done, size_t total)> progress = {};
};

struct TestResult {
  std::string name;
  std::string place;
  std::string failures;  // Empty if it passed.
  double seconds = 0;
};

struct FileResults {
  std::string path;
  std::vector<TestResult> tests;  // A file that does not load has one, whose place is the path.
};

struct TestReport {
  std::vector<FileResults> files;
  std::vector<Message> unfired;  // Each names a rule of these files that no test fired.
  size_t uncompared = 0;         // Tests that passed with no values to compare.
  size_t updated = 0;
};

struct RuleCheck {
  enum class Verdict : uint8_t { kHeld, kDoubtful, kUnchecked, kFailed };  // From best to worst.

  std::string rule;
  bool is_standard = false;
  Verdict verdict = Verdict::kHeld;
  std::vector<Message> messages;
  std::string counterexample;  // A `test` block.
};

// `rewrite-run test` and `rewrite-run check`. Each path is a `.rules` file or a folder to search.
TestReport run_tests(const std::filesystem::path& home, const std::vector<std::string>& paths,
                     const SuiteOptions& options = {});
std::vector<RuleCheck> check_rules(const std::filesystem::path& home, const std::vector<std::string>& paths,
                                   const SuiteOptions& options = {});

struct TestBlock {
  std::string name;
  uint32_t line = 0;
};

// The tests of one `.rules` file, in the order in which `run_tests` gives their results. It runs none.
std::vector<TestBlock> list_tests(const std::filesystem::path& path);

struct Progress {
  std::string_view activity;  // For a person, as in "verifying: trial 2". It is empty between activities.
  size_t done = 0;
  size_t total = 0;  // 0 if the activity does not count its steps.
};

struct Watcher {
  // Once a stop is requested, the call that is under way throws Stopped. It leaves no file half written, and
  // every object stays usable.
  std::stop_token stop = {};
  // Called often: from any thread, but by one at a time. It must not throw, or call the library.
  std::function<void(const Progress&)> progress = {};
};

class Stopped : public std::runtime_error {
 public:
  Stopped() : std::runtime_error("stopped on request") {}
};

// Runs `work`. The watcher follows each call that it makes to the library from this thread.
void watch(const Watcher& watcher, const std::function<void()>& work);

}  // namespace v1
}  // namespace rewrite

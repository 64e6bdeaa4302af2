// `rewrite_run._native`: the public C++ interface, function for function. The package around it gives it the
// manners of Python, and rewrite_run/_native.pyi states its types.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "tools/python/native/attend.hpp"

namespace rewrite::python {
namespace {

using Path = std::filesystem::path;
using Paths = std::vector<Path>;  // Unlike strings, these convert even if they are no UTF-8.
using Array = std::tuple<std::string, std::string, std::vector<int64_t>, nb::bytes>;

// Sets each field whose name is a key.
class Keywords {
 public:
  explicit Keywords(nb::dict given) : given_(std::move(given)) {}

  template <typename Field>
  const Keywords& take(const char* name, Field& field) const {
    if (given_.contains(name) && !nb::try_cast(given_[name], field)) {
      throw BadInput(std::string(name) + " cannot be " + nb::repr(given_[name]).c_str(), {});
    }
    return *this;
  }

 private:
  nb::dict given_;
};

Options options_of(const nb::dict& given) {
  Options options;
  Keywords(given)
      .take("set", options.set)
      .take("dim", options.dim)
      .take("fidelity", options.fidelity)
      .take("threads", options.threads)
      .take("max_iterations", options.max_iterations)
      .take("max_nodes", options.max_nodes)
      .take("back_off", options.back_off)
      .take("name", options.name)
      .take("shape", options.shape)
      .take("fix", options.fix)
      .take("inputs", options.inputs)
      .take("outputs", options.outputs)
      .take("skip", options.skip)
      .take("opset", options.opset)
      .take("float16", options.float16)
      .take("inline_functions", options.inline_functions);
  return options;
}

SuiteOptions suite_options_of(const Paths& rules, const nb::dict& given) {
  SuiteOptions options{.rules = {rules.begin(), rules.end()}};
  Keywords(given)
      .take("filter", options.filter)
      .take("threads", options.threads)
      .take("update", options.update)
      .take("instances", options.instances);
  return options;
}

RuleSet load(const Path& home, const std::string& target, const Paths& rules,
             const std::vector<std::pair<std::string, std::string>>& named_texts) {
  std::vector<RuleText> texts;
  texts.reserve(named_texts.size());
  for (const auto& [name, text] : named_texts) texts.push_back({name, text});
  return attend(nb::none(), [&] { return RuleSet(home, target, {rules.begin(), rules.end()}, texts); });
}

Model read(const RuleSet& rules, const Path& path, const nb::dict& given, nb::handle progress) {
  const Options options = options_of(given);
  return attend(progress, [&] { return rules.read(path, options); });
}

Model parse(const RuleSet& rules, const nb::bytes& model, const nb::dict& given, nb::handle progress) {
  const Options options = options_of(given);
  const std::string_view bytes(model.c_str(), model.size());
  return attend(progress, [&] { return rules.parse(std::string(bytes), Format::kOnnx, options); });
}

Result run(const Model& model, nb::handle progress) {
  return attend(progress, [&] { return model.run(); });
}

nb::object why(const Model& model, const std::string& rule, nb::handle progress) {
  return to_python(attend(progress, [&] { return model.why(rule); }));
}

nb::object write(const Result& result, const Path& path) {
  return to_python(attend(nb::none(), [&] { return result.write(path); }));
}

nb::bytes onnx_bytes(const Result& result) {
  const std::string bytes = attend(nb::none(), [&] { return result.bytes(); });
  return nb::bytes(bytes.data(), bytes.size());
}

nb::object verify(const Result& result, const Paths& folders, const std::vector<std::vector<Array>>& feeds,
                  const nb::dict& given, nb::handle progress) {
  VerifyOptions options{.data = folders};
  Keywords(given).take("tolerance", options.tolerance).take("allow_unverified", options.allow_unverified);
  for (const std::vector<Array>& feed : feeds) {
    std::vector<InputValue>& inputs = options.inputs.emplace_back();
    for (const auto& [name, element, shape, bytes] : feed) {
      inputs.push_back({name, element, shape, {bytes.c_str(), bytes.size()}});
    }
  }
  return to_python(attend(progress, [&] { return result.verify(options); }));
}

// For `run_tests` and `check_rules`.
template <auto kCommand>
nb::object run_suites(const Path& home, const Paths& paths, const Paths& rules, const nb::dict& given) {
  const SuiteOptions options = suite_options_of(rules, given);
  return to_python(attend(nb::none(), [&] { return kCommand(home, {paths.begin(), paths.end()}, options); }));
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const BadInput& bad_input) {
    const nb::object error = to_python(bad_input);
    PyErr_SetObject(error.type().ptr(), error.ptr());
  }
}

void define(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::register_exception_translator(raise_in_python);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(CallUnderWay::end_all));
  module.attr("version") = REWRITE_VERSION;
  nb::class_<Result>(module, "Result")
      .def("write", write)
      .def("onnx_bytes", onnx_bytes)
      .def("verify", verify, nb::arg(), nb::arg(), nb::arg(), any)
      .def("summary", [](const Result& result) { return to_python(result.summary()); })
      .def("report", [](const Result& result) { return to_python(result.report()); })
      .def("warnings", [](const Result& result) { return to_python(result.warnings()); });
  nb::class_<Model>(module, "Model").def("run", run, any).def("why", why, nb::arg(), any);
  nb::class_<RuleSet>(module, "RuleSet")
      .def("read", read, nb::arg(), nb::arg(), any)
      .def("parse", parse, nb::arg(), nb::arg(), any);
  module.def("load", load)
      .def("run_tests", run_suites<run_tests>)
      .def("check_rules", run_suites<check_rules>)
      .def("list_tests", [](const Path& path) { return to_python(list_tests(path)); });
}

}  // namespace
}  // namespace rewrite::python

NB_MODULE(_native, module) {
  rewrite::python::define(module);
}

// The library's findings as the dataclasses of rewrite_run/_data.py, whose fields are in the same order.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <rewrite/rewrite.hpp>

namespace rewrite::python {

namespace nb = nanobind;

// A user's file may hold bytes that are no UTF-8. They become `\xHH`, as on the command line.
inline nb::object to_python(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

template <typename Type>
concept Number = std::is_arithmetic_v<Type>;

nb::object to_python(Number auto number) {
  return nb::cast(number);
}

template <typename Item>
nb::object to_python(const std::vector<Item>& items);

template <typename... Fields>
nb::object record(const char* type, const Fields&... fields);

inline nb::object to_python(Message::Kind kind) {
  constexpr std::array kNames{"error", "warning", "note"};
  return nb::str(kNames.at(static_cast<size_t>(kind)));
}

inline nb::object to_python(RuleCheck::Verdict verdict) {
  constexpr std::array kNames{"held", "doubtful", "unchecked", "failed"};
  return nb::str(kNames.at(static_cast<size_t>(verdict)));
}

inline nb::object to_python(const Message& message) {
  return record("Message", message.kind, message.path, message.line, message.column, message.text,
                message.hint, message.notes, message.formatted);
}

inline nb::object to_python(const BadInput& error) {
  return record("Error", std::string(error.what()), error.messages());
}

inline nb::object to_python(const Verification::Gap& gap) {
  return record("Gap", gap.subject, gap.cause);
}

inline nb::object to_python(const Verification& found) {
  return record("Verification", found.passed, found.difference, found.gaps, found.outputs,
                found.verified_outputs, found.trials, found.summary);
}

inline nb::object to_python(const RuleFate::Site& site) {
  return record("Site", site.value, site.reason);
}

inline nb::object to_python(const RuleFate::Obstacle& obstacle) {
  return record("Obstacle", obstacle.part, obstacle.sites);
}

inline nb::object to_python(const RuleFate& fate) {
  return record("RuleFate", fate.rule, fate.barred, fate.is_guard, fate.won, fate.lost, fate.obstacles,
                fate.absence);
}

inline nb::object to_python(const TestBlock& block) {
  return nb::make_tuple(to_python(block.name), block.line);
}

inline nb::object to_python(const TestResult& test) {
  return record("TestResult", test.name, test.place, test.failures, test.seconds);
}

inline nb::object to_python(const TestReport& report) {
  std::vector<TestResult> tests;
  for (const FileResults& file : report.files) {
    tests.insert(tests.end(), file.tests.begin(), file.tests.end());
  }
  return record("TestReport", tests, report.unfired, report.uncompared, report.updated);
}

inline nb::object to_python(const RuleCheck& check) {
  return record("RuleCheck", check.rule, check.is_standard, check.verdict, check.messages,
                check.counterexample);
}

template <typename Item>
nb::object to_python(const std::vector<Item>& items) {
  nb::list list;
  for (const Item& item : items) list.append(to_python(item));
  return list;
}

template <typename... Fields>
nb::object record(const char* type, const Fields&... fields) {
  return nb::module_::import_("rewrite_run._data").attr(type)(to_python(fields)...);
}

}  // namespace rewrite::python

"""The commands `test` and `check`, with their findings as data."""

import os

from . import _native
from ._data import CheckReport, Error, TestReport
from ._options import HOME, Rules, StrPath, split_rules


def test(
    *paths: StrPath, rules: Rules = (), filter: str = "", update: bool = False, threads: int = 0
) -> TestReport:
    """Runs the `test` blocks of `.rules` files. Each path is a file or a folder, by default the current one.

    `rules` names files or standard rules to load as well. `filter` picks the tests that have it in their
    names. `update` rewrites each `expect graph` that differs. A test that fails raises nothing.
    """
    options = {"filter": filter, "update": update, "threads": threads}
    report = _native.run_tests(HOME, [os.fspath(path) for path in paths], _names_of(rules), options)
    if filter and not report.tests:
        raise Error(f"no test has '{filter}' in its name")
    return report


test.__test__ = False  # type: ignore[attr-defined]  # Or pytest would run it wherever it is imported.


def check(
    *paths: StrPath,
    rules: Rules = (),
    filter: str = "",
    instances: int | None = None,
    allow_unchecked: bool = False,
    threads: int = 0,
) -> CheckReport:
    """Searches for a counterexample to each rule of `.rules` files. `paths` and `rules` are as for `test`.

    `filter` picks the rules that have it in their names, and `instances` sets the effort. A rule of yours
    that could not be checked fails the report, unless `allow_unchecked` is set.
    """
    options = {"filter": filter, "instances": instances, "threads": threads}
    checks = _native.check_rules(HOME, [os.fspath(path) for path in paths], _names_of(rules), options)
    has_failed = any(
        each.verdict == "failed"
        or (each.verdict == "unchecked" and not (each.is_standard or allow_unchecked))
        for each in checks
    )
    return CheckReport(not has_failed, checks)


def _names_of(rules: Rules) -> list[str]:
    names, texts = split_rules(rules)
    if texts:
        raise Error("test and check take rules from files, not as text")
    return names

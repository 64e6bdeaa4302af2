"""`test`, `check`, `why` and the plugin for pytest."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import rewrite_run as rr
from rewrite_run import TestReport, test  # As a user might, so pytest must not take them for tests.

RULES = """rule drop_abs: abs(exp(x)) => exp(x)
rule wrong: abs(tanh(x)) => tanh(x)
test "drops" { graph main(x: f32[2]) { return abs(exp(x)) } nodes 1 }
test "drops" { graph main(x: f32[2]) { return abs(x) } nodes 0 }
"""


@pytest.fixture(autouse=True)
def mine(elsewhere):
    Path("mine.rules").write_text(RULES)


def test_tests_are_data():
    report = test()
    assert isinstance(report, TestReport) and not report
    assert [(each.name, each.place, each.passed) for each in report.tests] == [
        ("drops", "mine.rules:3:1", True),
        ("drops", "mine.rules:4:1", False),
    ]
    assert "1 node, not 0" in report.tests[1].failures
    assert [(rule.text, rule.line) for rule in report.unfired] == [("wrong", 2)]
    with pytest.raises(rr.Error, match="no test has 'absent'"):
        test(Path("mine.rules"), filter="absent")
    with pytest.raises(TypeError, match="PathLike object, not list"):
        test(["mine.rules"])


def test_checks_are_data():
    report = rr.check("mine.rules", instances=16)
    assert not report
    assert {each.rule: each.verdict for each in report.rules} == {"drop_abs": "held", "wrong": "failed"}
    assert report.rules[1].counterexample.startswith("test ")
    assert rr.check("mine.rules", filter="drop", instances=16)


def test_fates_are_data():
    Path("model.ir").write_text("graph main(x: f32[2]) { y = abs(exp(x))  return y }")
    Path("other.ir").write_text("graph main(x: f32[2]) { z = abs(sin(exp(x)))  return z }")
    (fate,) = rr.why("drop_abs", "model.ir", rules="mine.rules")
    assert [site.value for site in fate.won] == ["'y' (f32[2])"]
    (fate,) = rr.why("drop_abs", "other.ir", rules="mine.rules")
    assert [(each.part.column, each.sites[0].value) for each in fate.obstacles] == [(20, "'z' (f32[2])")]
    with pytest.raises(rr.Error, match="drop_abs"):
        rr.why("drop_ab", "model.ir", rules="mine.rules")
    with pytest.raises(rr.Error, match="no output to verify"):
        rr.why("drop_abs", "model.ir", rules="mine.rules", verify=True)


def test_pytest_has_one_case_for_each_block():
    Path("conftest.py").write_text('pytest_plugins = ["rewrite_run.pytest_plugin"]')
    Path("pytest.ini").write_text("[pytest]\nrewrite_rules = mine.rules")
    Path("more").mkdir()
    Path("more/table.rules").write_text("""for f in [cos, sin] {
      test "of $f" { graph main(x: f32[2]) { return abs(exp($f(x))) } nodes 2 }
    }""")
    Path("more/unloadable.rules").write_text(
        'rule r: sigmod(x) => x  test "a" { nodes 1 }  test "b" { nodes 1 }'
    )
    Path("more/unreadable.rules").write_text("rule r: (")
    command = [sys.executable, "-m", "pytest", "-v", "--continue-on-collection-errors"]
    printed = subprocess.run(command, capture_output=True, text=True).stdout
    assert re.findall(r"^(\S+::.*?) (PASSED|FAILED)", printed, re.M) == [
        ("mine.rules::drops", "PASSED"),
        ("mine.rules::drops (2)", "FAILED"),
        ("more/table.rules::of cos", "PASSED"),
        ("more/table.rules::of sin", "PASSED"),
        ("more/unloadable.rules::a", "FAILED"),
        ("more/unloadable.rules::b", "FAILED"),
    ], printed
    for message in ["1 node, not 0", "did you mean 'sigmoid'", "unreadable.rules:1:"]:
        assert message in printed

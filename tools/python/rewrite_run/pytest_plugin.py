"""Makes pytest collect `.rules` files, with one case for each `test` block.

Turn it on with `pytest -p rewrite_run.pytest_plugin`, or with this line in the top `conftest.py`:

    pytest_plugins = ["rewrite_run.pytest_plugin"]
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from . import _native
from ._authoring import test
from ._data import Error, TestResult, printable


def pytest_addoption(parser: pytest.Parser) -> None:
    """Declares the setting `rewrite_rules`."""
    parser.addini("rewrite_rules", "Files or standard rules to load with each .rules file", type="args")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Claims the `.rules` files."""
    return RulesFile.from_parent(parent, path=file_path) if file_path.suffix.lower() == ".rules" else None


class RulesFile(pytest.File):
    """A `.rules` file. Collecting only parses it, and its first case loads it and runs all its tests."""

    def collect(self) -> Iterator[pytest.Item]:
        try:
            blocks = _native.list_tests(self.path)
        except Error as error:
            raise self.CollectError(str(error)) from None
        seen: Counter[str] = Counter()
        for index, (name, line) in enumerate(blocks):
            seen[name] += 1
            unique = name if seen[name] == 1 else f"{name} ({seen[name]})"
            yield TestBlock.from_parent(self, name=printable(unique), index=index, line=line)

    @cached_property
    def results(self) -> list[TestResult]:
        """One for each block, and at the end one more if an error has stopped the file."""
        settings = self.config.inipath.parent if self.config.inipath else self.config.rootpath
        rules = self.config.getini("rewrite_rules")
        return test(
            self.path, rules=[settings / each if each.endswith(".rules") else each for each in rules]
        ).tests


class TestBlock(pytest.Item):
    """One `test` block."""

    def __init__(self, *, index: int, line: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._index = index
        self._line = line

    def runtest(self) -> None:
        assert isinstance(self.parent, RulesFile)
        results = self.parent.results
        result = results[min(self._index, len(results) - 1)]
        if not result.passed:
            pytest.fail(printable(result.failures), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._line - 1, self.name

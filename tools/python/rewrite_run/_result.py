"""A rewritten model, and how it shows itself in a notebook."""

import html
import json
import os
from functools import cached_property
from typing import Any

import onnx

from . import _native
from ._data import Error, Verification, printable
from ._options import StrPath


class SourceFile:
    """The file that a model came from. Its weights are read from there only when they are written."""

    def __init__(self, path: StrPath) -> None:
        self._path = os.path.abspath(path)
        self._status = os.stat(path)

    def check_unchanged(self) -> None:
        """A file that was deleted or replaced can still be read, but not one that was written over."""
        try:
            now = os.stat(self._path)
        except OSError:
            return
        then = self._status
        if os.path.samestat(then, now) and (then.st_size, then.st_mtime_ns) != (now.st_size, now.st_mtime_ns):
            raise Error(f"{self._path}: the file has changed since the run, and the result needs its weights")


class Result:
    """A rewritten model, as `run` returns it."""

    verification: Verification | None
    """What `verify=True` has shown."""

    def __init__(
        self, native: _native.Result, source: SourceFile | None, verification: Verification | None
    ) -> None:
        self._native = native
        self._source = source
        self.verification = verification

    @cached_property
    def model(self) -> onnx.ModelProto:
        """The output, with all its weights inside. For C, or for a model over 2 GB, use `write`."""
        self._check_source()
        model = onnx.ModelProto()
        model.ParseFromString(self._native.onnx_bytes())
        return model

    @cached_property
    def report(self) -> dict[str, Any]:
        """What `--report` writes: the counts of nodes and ops, each rule's matches, and the partitions."""
        report: dict[str, Any] = json.loads(self._native.report())
        return report

    def write(self, path: StrPath) -> str:
        """Writes an `.onnx`, `.ir`, `.dot` or `.svg` file, or a folder if the target emits C.

        Weights go to a second file if the input's were external, or if the model is over 2 GB. Returns what
        writing adds to the summary: the size of the model, or the notes of the C back end.
        """
        self._check_source()
        return printable(self._native.write(path))

    def _check_source(self) -> None:
        if self._source:
            self._source.check_unchanged()

    def __str__(self) -> str:
        """The summary that the command line prints."""
        verified = "" if self.verification is None else self.verification.summary
        return printable((verified + self._native.summary()).rstrip())

    def __repr__(self) -> str:
        return "<rewrite_run.Result: {before} -> {after} nodes>".format(**self.report["nodes"])

    def _repr_html_(self) -> str:
        rows = "".join(_row(op, **counts) for op, counts in self.report["ops"].items())
        return (
            "<table><thead><tr><th>Op</th><th>Before</th><th>After</th></tr></thead>"
            f"<tbody>{rows}</tbody><tfoot>{_row('All nodes', **self.report['nodes'])}</tfoot></table>"
        )


def _row(name: str, before: int, after: int) -> str:
    shown = after if after == before else f"<b>{after}</b>"
    return f"<tr><td>{html.escape(printable(name))}</td><td>{before}</td><td>{shown}</td></tr>"

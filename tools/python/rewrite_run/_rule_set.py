"""Loads rules, and runs them on models."""

import inspect
import os
import warnings
from typing import Any, TypeAlias, Unpack

import onnx
from google.protobuf.message import EncodeError

from . import _native
from ._data import Error, RewriteWarning, RuleFate, Verification, VerificationError, printable
from ._options import HOME, Options, Rules, StrPath, split_rules, translate
from ._result import Result, SourceFile

Model: TypeAlias = onnx.ModelProto | bytes | bytearray | memoryview | StrPath


class RuleSet:
    """The rules of one target, loaded once for any number of models. Threads may share it.

    Each of `rules` is the path of a `.rules` file, the name of standard rules such as "lut", or the text of
    rules. A string is text if it has `=>` or a line break in it, or has a space and does not end in `.rules`.
    """

    def __init__(self, target: str = "onnx", rules: Rules = ()) -> None:
        self._native = _native.load(HOME, target, *split_rules(rules))

    def run(self, model: Model, **options: Unpack[Options]) -> Result:
        """Rewrites a model, as `rewrite_run.run` does."""
        given = translate(options)
        read = self._read(model, given)
        source = SourceFile(model) if isinstance(model, str | os.PathLike) else None
        result = read.run(given.get("progress"))
        for message in result.warnings():
            _warn(f"{message.path}:{message.line}:{message.column}: {message.text}")
        return Result(result, source, _verify(result, given) if given.get("verify") else None)

    def simplify(self, model: Model, **options: Unpack[Options]) -> onnx.ModelProto:
        """Returns the rewritten model alone, as `rewrite_run.simplify` does."""
        return self.run(model, **options).model

    def why(self, rule: str, model: Model, **options: Unpack[Options]) -> list[RuleFate]:
        """Says what became of a rule, as `rewrite_run.why` does."""
        given = translate(options)
        if given.get("verify"):
            raise Error("why has no output to verify: pass verify=True to run")
        return self._read(model, given).why(rule, given.get("progress"))

    def _read(self, model: Model, given: dict[str, Any]) -> _native.Model:
        if isinstance(model, str | os.PathLike):
            return self._native.read(model, given, given.get("progress"))
        return self._native.parse(_bytes_of(model), given, given.get("progress"))


def run(model: Model, *, target: str = "onnx", rules: Rules = (), **options: Unpack[Options]) -> Result:
    """Rewrites a model for a target, and leaves `model` as it is.

    `model` is an `onnx.ModelProto`, its bytes, or the path of an `.onnx` or `.ir` file. One over 2 GB must
    be given by its path. `target` and `rules` are as for `RuleSet`, and `Options` lists the other keywords.
    Other threads run meanwhile, and Ctrl-C stops the run. Bad input raises `Error`.
    """
    return RuleSet(target, rules).run(model, **options)


def simplify(
    model: Model, *, target: str = "onnx", rules: Rules = (), **options: Unpack[Options]
) -> onnx.ModelProto:
    """Returns a simpler model that computes the same. It is short for `run(model, ...).model`."""
    return RuleSet(target, rules).simplify(model, **options)


def why(
    rule: str, model: Model, *, target: str = "onnx", rules: Rules = (), **options: Unpack[Options]
) -> list[RuleFate]:
    """Says where the rule of this name matched in a run, what it lost to, or how near it came.

    A rule that is stated in both directions has two fates, and any other has one.
    """
    return RuleSet(target, rules).why(rule, model, **options)


def _bytes_of(model: object) -> bytes:
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if not isinstance(model, onnx.ModelProto):
        raise Error(f"a model is an onnx.ModelProto, bytes or a path, not {type(model).__name__}")
    try:
        return bytes(model.SerializeToString())
    except (EncodeError, ValueError) as error:
        raise Error(
            "a model over 2 GB cannot be passed in memory: "
            "save it with onnx.save(model, path, save_as_external_data=True), and pass the path"
        ) from error


def _verify(result: _native.Result, given: dict[str, Any]) -> Verification:
    folders, feeds = given["data"]
    verification = result.verify(folders, feeds, given, given.get("progress"))
    if not verification.passed:
        raise VerificationError(verification)
    for gap in verification.gaps:
        _warn(f"cannot verify {gap.subject}: {gap.cause}")
    return verification


def _warn(text: str) -> None:
    """Attributes the warning to the line that called the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__") == __name__:
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(text), RewriteWarning, stacklevel=level)

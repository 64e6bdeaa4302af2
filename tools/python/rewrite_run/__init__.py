"""Simplifies, partitions and compiles ONNX models with rewrite rules.

    simpler = rewrite_run.simplify(model)
    result = rewrite_run.run("model.onnx", target="nnapi", rules=["mine.rules"], verify=True)
    result.write("out.onnx")

A model is an `onnx.ModelProto`, its bytes or a path. Keywords are the flags of the command line, and
`Options` lists them. Bad input raises `Error`.
"""

from ._authoring import check, test
from ._data import (
    CheckReport,
    Error,
    Gap,
    Message,
    Obstacle,
    RewriteWarning,
    RuleCheck,
    RuleFate,
    Site,
    TestReport,
    TestResult,
    Verification,
    VerificationError,
)
from ._native import version as __version__
from ._options import Options
from ._result import Result
from ._rule_set import RuleSet, run, simplify, why

__all__ = [
    "CheckReport",
    "Error",
    "Gap",
    "Message",
    "Obstacle",
    "Options",
    "Result",
    "RewriteWarning",
    "RuleCheck",
    "RuleFate",
    "RuleSet",
    "Site",
    "TestReport",
    "TestResult",
    "Verification",
    "VerificationError",
    "__version__",
    "check",
    "run",
    "simplify",
    "test",
    "why",
]

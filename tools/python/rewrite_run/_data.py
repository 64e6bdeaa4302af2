"""What the package returns and raises. native/data.hpp fills these in, field by field in this order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal


def printable(text: str) -> str:
    """Spells out control characters as the command line does, so that no name can steer a terminal."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f]",
        lambda found: "".join(f"\\x{byte:02x}" for byte in found[0].encode()),
        text,
    )


@dataclass(frozen=True)
class Message:
    """An error, a warning or a note about a place in a file. `str` gives it as the command line prints it."""

    kind: Literal["error", "warning", "note"]
    path: str
    line: int
    """From 1, or 0 for the file as a whole."""
    column: int
    """From 1, in characters."""
    text: str
    hint: str
    """Such as "did you mean 'sigmoid'?"."""
    notes: list["Message"]
    formatted: str = field(repr=False)

    def __str__(self) -> str:
        return printable(self.formatted)


class Error(Exception):
    """Bad input. `str` gives the command line's message, and `messages` the places that it names."""

    def __init__(self, text: str, messages: Sequence[Message] = ()) -> None:
        super().__init__(printable(text))
        self.messages = list(messages)


class RewriteWarning(UserWarning):
    """A run succeeded, but one of your rules did nothing, or an output could not be verified."""


@dataclass(frozen=True)
class Gap:
    """Something that verification could not compare."""

    subject: str
    """Such as "the output 'y'"."""
    cause: str


@dataclass(frozen=True)
class Verification:
    """What comparing the output with the input has shown. It is true if it passed."""

    passed: bool
    difference: str
    """The first that was found, if any."""
    gaps: list[Gap]
    outputs: int
    verified_outputs: int
    trials: list[str]
    """The sizes at which the models ran."""
    summary: str = field(repr=False)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return printable(self.summary.rstrip())


class VerificationError(Error):
    """The output differs from the input, or could not be compared with it. `verification` has the details."""

    def __init__(self, verification: Verification) -> None:
        super().__init__(str(verification))
        self.verification = verification

    def __reduce__(self) -> tuple[type["VerificationError"], tuple[Verification]]:
        return type(self), (self.verification,)


@dataclass(frozen=True)
class Site:
    """A value of the model at which a rule matched, or came near to it."""

    value: str
    """Such as "'y' (f32[2, 8])"."""
    reason: str
    """Why the rule lost or stopped there."""


@dataclass(frozen=True)
class Obstacle:
    """A part of a rule that does not hold, and the values at which the rule got that far."""

    part: Message
    sites: list[Site]


@dataclass(frozen=True)
class RuleFate:
    """What became of a rule in a run."""

    rule: Message
    """Its place, with its name as the text."""
    barred: str
    """Why it did not run, if it did not. Then `won` holds the places where it would match."""
    is_guard: bool
    won: list[Site]
    """Where it matched and was chosen."""
    lost: list[Site]
    """Where it matched, but something else was chosen."""
    obstacles: list[Obstacle]
    """The nearest misses come first."""
    absence: str
    """Why there is not even a miss."""


@dataclass(frozen=True)
class TestResult:
    """The result of one `test` block. A file that does not load has one result, whose place is its path."""

    __test__ = False  # For pytest.

    name: str
    place: str
    """FILE:LINE:COLUMN"""
    failures: str
    seconds: float

    @property
    def passed(self) -> bool:
        """Whether there are no failures."""
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class TestReport:
    """The results of `test`. It is true if all tests passed."""

    __test__ = False

    tests: list[TestResult]
    unfired: list[Message]
    """The place of each rule that no test fired, with its name as the text."""
    uncompared: int
    """The number of tests that passed with no values to compare."""
    updated: int
    """The number of graphs that `update` rewrote."""

    @property
    def passed(self) -> bool:
        """Whether all tests passed."""
        return all(self.tests)

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class RuleCheck:
    """What the search for a counterexample to one rule has found."""

    rule: str
    is_standard: bool
    verdict: Literal["held", "doubtful", "unchecked", "failed"]
    messages: list[Message]
    counterexample: str
    """A `test` block, if the rule failed."""


@dataclass(frozen=True)
class CheckReport:
    """The results of `check`. It is true if `rewrite-run check` would succeed."""

    passed: bool
    rules: list[RuleCheck]

    def __bool__(self) -> bool:
        return self.passed

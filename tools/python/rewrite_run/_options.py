"""The keywords of a run, and their translation from Python's values to the command line's text."""

import difflib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ._data import Error

HOME = Path(__file__).resolve().parent / "home"

StrPath: TypeAlias = str | os.PathLike[str]
Rules: TypeAlias = StrPath | Iterable[StrPath]
Feed: TypeAlias = Mapping[str, ArrayLike]
OnProgress: TypeAlias = Callable[[str, int, int], object]
Array: TypeAlias = tuple[str, str, tuple[int, ...], bytes]  # A name, an element type, a shape and elements.


class Options(TypedDict, total=False):
    """The keywords of `run`, `simplify` and `why`. Each but `progress` is the flag of the same name."""

    dim: Mapping[str, int]
    """Sizes for the named dimensions of the inputs, as in `{"batch": 1}`."""
    shape: Mapping[str, str | Sequence[int | str | None]]
    """Shapes for inputs, as in `{"image": ["batch", 3, 224, 224]}`. `None` stands for any size."""
    fix: Mapping[str, ArrayLike]
    """Turns inputs into constants, as in `{"use_cache_branch": False}`. An array is flattened."""
    inputs: str | Sequence[str]
    """Cuts the graph, so that it starts at these values."""
    outputs: str | Sequence[str]
    """Cuts the graph, so that it ends at these values."""
    opset: int | None
    """Converts the model to this opset."""
    float16: bool
    """Moves weights and arithmetic to f16."""
    inline_functions: bool
    """Replaces calls to the model's functions with their nodes."""
    set: Mapping[str, bool | int | float | str]
    """Options that rules declare, as in `{"onnx.constant_inputs": True}`."""
    skip: str | Sequence[str]
    """The names of rules to leave out."""
    fidelity: Literal["exact", "rounding", "approximate"] | None
    """The least exact kind of rule that may apply."""
    verify: bool
    """Compares the output with the input, and raises `VerificationError` unless they agree."""
    data: StrPath | Feed | Sequence[StrPath | Feed] | None
    """Inputs to verify on: test-data folders, or dictionaries of arrays."""
    tolerance: float | None
    """How far outputs may differ, as a fraction of the largest element."""
    allow_unverified: bool
    """Warns of outputs that cannot be verified, in place of raising an error."""
    name: str
    """Names the files and symbols of C output."""
    threads: int | None
    """One for each core by default. The output is the same at any count."""
    max_iterations: int | None
    """The most iterations that each phase may take."""
    max_nodes: int | None
    """The most nodes that the e-graph may have."""
    back_off: bool
    """Suspends a rule that floods the e-graph for some iterations, so that the others can run."""
    progress: OnProgress | None
    """Called now and then with the current activity, its finished steps, and their total or 0."""


def translate(options: Options) -> dict[str, Any]:
    """Gives the options as the compiled module takes them. `None` leaves an option at its default."""
    for name in options.keys() & {"target", "rules"}:
        raise TypeError(f"unexpected keyword {name!r}; give it to RuleSet(...), which loads the rules")
    for name in options.keys() - Options.__annotations__.keys():
        hints = difflib.get_close_matches(name, Options.__annotations__, n=1)
        raise TypeError(
            f"unexpected keyword {name!r}" + "".join(f"; did you mean {hint!r}?" for hint in hints)
        )
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if not given.get("verify") and (given.keys() & {"data", "tolerance"} or given.get("allow_unverified")):
        raise Error("data, tolerance and allow_unverified need verify=True")
    if "progress" in given and not callable(given["progress"]):
        raise Error(f"progress takes a function of (activity, done, total), not {given['progress']!r}")
    given["data"] = _split_data(given.get("data", ()))
    for name in given.keys() & {"inputs", "outputs", "skip"}:
        given[name] = given[name].split(",") if isinstance(given[name], str) else list(given[name])
    for name in given.keys() & {"dim", "set", "shape", "fix"}:
        if not isinstance(given[name], Mapping):
            raise Error(f"{name} takes a dictionary, not {given[name]!r}")
        given[name] = {key: value if name == "dim" else _text(value) for key, value in given[name].items()}
    return given


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Sequence) and not isinstance(value, str):
        return ",".join(map(_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "?" if value is None else str(value)


def split_rules(rules: Rules) -> tuple[list[str], list[tuple[str, str]]]:
    """Gives the arguments for `--rules`, and then each text with a name for messages to call it by."""
    names: list[str] = []
    texts: list[tuple[str, str]] = []
    for item in [rules] if isinstance(rules, str | os.PathLike) else rules:
        if not isinstance(item, str):
            names.append(os.path.join(".", item))  # With a folder, it is never the name of standard rules.
        elif "\n" in item or "=>" in item or (" " in item and not item.lower().endswith(".rules")):
            texts.append((f"<rules {len(texts) + 1}>", item))
        else:
            names.append(item)
    return names, texts


def _split_data(data: Any) -> tuple[list[StrPath], list[list[Array]]]:
    """Gives the test-data folders, and then the sets of inputs in memory."""
    folders: list[StrPath] = []
    feeds = []
    is_several = isinstance(data, Iterable) and not isinstance(data, str | Mapping | np.ndarray)
    for item in data if is_several else [data]:
        if isinstance(item, Mapping):
            feeds.append([_array(name, value) for name, value in item.items()])
        elif isinstance(item, str | os.PathLike):
            folders.append(item)
        else:
            raise Error(f"data takes folders or dictionaries from names to arrays, not {type(item).__name__}")
    return folders, feeds


def _array(name: str, value: ArrayLike) -> Array:
    array = np.asarray(value)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    element = array.dtype.name.replace("float", "f").replace("uint", "u").replace("int", "i")
    return name, element, array.shape, array.tobytes()

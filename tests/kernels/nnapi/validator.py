"""Holds a partition of the report against NNAPI's constraints, and replays it in NumPy.

It is written from NNAPI's definition and shares nothing with the rules. This file has what holds for every
model and operand; `operations.py` has each operation.
"""

from dataclasses import dataclass

import numpy as np

from operations import OPERATIONS

# The short name, the first feature level and the storage of each operand type.
TYPES = {
    "FLOAT32": ("F32", 1, None),
    "INT32": ("I", 1, None),
    "BOOL": ("B", 3, None),
    "FLOAT16": ("F16", 3, None),
    "TENSOR_FLOAT32": ("f32", 1, np.float32),
    "TENSOR_INT32": ("i32", 1, np.int32),
    "TENSOR_QUANT8_ASYMM": ("qu8", 1, np.uint8),
    "TENSOR_FLOAT16": ("f16", 3, np.float16),
    "TENSOR_BOOL8": ("b8", 3, np.bool_),
    "TENSOR_QUANT8_SYMM_PER_CHANNEL": ("qpc", 3, np.int8),
    "TENSOR_QUANT8_ASYMM_SIGNED": ("qs8", 4, np.int8),
}
LAST_CODE_OF_LEVEL = {1: 28, 2: 37, 3: 94, 4: 101, 5: 101, 6: 103, 7: 105, 8: 105}


class Operand:
    def __init__(self, entry, level):
        self.kind, first_level, self.storage = TYPES[entry["type"]]
        assert first_level <= level, f"{entry['type']} needs level {first_level}"
        self.shape = tuple(entry.get("shape", ()))
        assert bool(self.shape) == bool(self.storage), "tensors, and only they, have a rank of 1 or more"
        assert all(isinstance(n, int) and n > 0 for n in self.shape), "an extent is unknown or empty"
        self.scale, self.zero_point = entry.get("scale", 0), entry.get("zero_point", 0)
        self.scales, self.axis = entry.get("scales"), entry.get("axis")
        if self.kind in ("qu8", "qs8"):
            limits = np.iinfo(self.storage)
            assert self.scale > 0 and limits.min <= self.zero_point <= limits.max, "bad quantization"
        elif self.kind == "qpc":
            assert len(self.scales) == self.shape[self.axis] and min(self.scales) > 0, "bad channel scales"
        else:
            assert self.zero_point == 0 and (self.scale == 0 or self.kind == "i32"), "a stray scale"
        self.stored = None
        if "value" in entry:
            self.set(entry["value"])

    def set(self, value):
        if self.storage:
            self.stored = np.array(value, self.storage).reshape(self.shape)
        else:
            assert isinstance(value, {"I": int, "B": bool}.get(self.kind, (float, str))), "a scalar's type"
            self.stored = float(value) if isinstance(value, str) else value

    @property
    def quantized(self):
        return self.kind.startswith("q")

    @property
    def quantization(self):
        return self.scale, self.zero_point

    @property
    def real(self):
        if self.kind == "qpc":
            along = [-1 if axis == self.axis else 1 for axis in range(len(self.shape))]
            return self.stored * np.reshape(self.scales, along)
        if self.quantized:
            return (self.stored.astype(np.float64) - self.zero_point) * self.scale
        return self.stored.astype(np.float64) if self.kind in ("f32", "f16") else self.stored

    def set_real(self, real):
        real = np.atleast_1d(real)
        assert real.shape == self.shape, f"the result is {real.shape}, and is declared {self.shape}"
        if self.quantized:
            limits = np.iinfo(self.storage)
            real = np.clip(np.round(real / self.scale) + self.zero_point, limits.min, limits.max)
        self.set(real)


@dataclass
class Call:
    inputs: list
    outputs: list
    level: int

    def needs(self, level, what):
        assert self.level >= level, f"{what} needs level {level}"


def replay(plan, level, values):
    """Checks the plan, and gives its outputs by name. `values` holds its inputs and initializers by name."""
    entries = plan["operands"]
    operands = [Operand(entry, level) for entry in entries]
    boundary = plan["inputs"] + plan["outputs"]
    assert plan["inputs"] and plan["outputs"], "a model needs an input and an output"
    assert len(set(boundary)) == len(boundary), "an operand is listed twice"
    for index, entry in enumerate(entries):
        if index in plan["inputs"] or "initializer" in entry:
            value = values[entry["initializer"] if "initializer" in entry else entry["name"]]
            assert value.dtype == operands[index].storage, "the model's tensor has another type"
            operands[index].set(value)

    for step in plan["operations"]:
        call = Call([operands[k] for k in step["inputs"]], [operands[k] for k in step["outputs"]], level)
        assert all(operand.stored is not None for operand in call.inputs), "an operand is read too early"
        assert all(operand.stored is None for operand in call.outputs), "an operand is written twice"
        assert step["code"] <= LAST_CODE_OF_LEVEL[level], f"{step['op']} is above level {level}"
        operation = OPERATIONS[step["code"]]
        assert step["op"] == f"nnapi.{operation.name}", f"{step['op']} has the code of {operation.name}"
        try:
            results = operation.run(call)
        except AssertionError as error:
            raise AssertionError(f"{step['op']}: {error}") from error
        for operand, real in zip(call.outputs, results, strict=True):
            operand.set_real(real)
    return {entries[index]["name"]: operands[index].stored for index in plan["outputs"]}

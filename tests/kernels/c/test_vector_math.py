"""The vector forms of exp, tanh and erf are within two units in the last place, over all sizes of float."""

import math

import numpy as np
import pytest

from built import STRICT, Built

EDGES = [0.0, np.inf, 0.625, 1, 4, 10, 88.7228, 88.7229, 103.97, 104]


def samples():
    every_size = np.arange(0, 2**31, 65521, dtype=np.uint32).view(np.float32)
    sizes = np.concatenate([every_size, np.geomspace(0.05, 110, 30000), EDGES], dtype=np.float32)
    return np.concatenate([sizes, -sizes])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("flags", ["", "-march=native", "-DVECTOR_LANES=1"])
def test_errors_are_small_and_special_values_are_kept(rewrite_run, tmp_path, flags):
    x = samples()
    (tmp_path / "model.ir").write_text(f"graph main(x: f32[{x.size}]) {{ return exp(x), tanh(x), erf(x) }}")
    rewrite_run(tmp_path / "model.ir", "--target", "c", "-o", tmp_path / "out")
    source = (tmp_path / "out" / "model.c").read_text()
    results = Built(tmp_path / "out", compiler=[*STRICT, *flags.split()]).run(x)
    functions = {"exp": np.exp, "tanh": np.tanh, "erf": np.vectorize(math.erf)}
    for got, (name, function) in zip(results, functions.items(), strict=True):
        assert f"vector_{name}_f32(" in source
        want = function(x.astype(np.float64))
        rounded = want.astype(np.float32)
        finite = np.isfinite(rounded)
        np.testing.assert_array_equal(got[~finite], rounded[~finite], name)
        assert (np.abs(got - want) / np.spacing(np.abs(rounded)))[finite].max() <= 2, name
        assert (np.signbit(got) == np.signbit(want))[finite].all(), name

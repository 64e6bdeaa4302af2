"""Each C program in c/ tests a family of HVX kernels against scalar code, and fails by its exit status."""

from pathlib import Path

import pytest
from emulation import emulate

HERE = Path(__file__).parent


@pytest.mark.parametrize("source", sorted(HERE.glob("c/*.c")), ids=lambda path: path.stem)
def test_agrees_with_scalar_code(source, tmp_path):
    emulate(source, HERE.parents[2] / "kernels/hvx/c", tmp_path)

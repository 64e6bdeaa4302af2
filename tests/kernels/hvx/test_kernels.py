"""Each C program in c/ tests a family of HVX kernels against scalar code, and fails by its exit status."""

import pytest

from emulation import HERE, KERNELS, emulate


@pytest.mark.parametrize("source", sorted(HERE.glob("c/*.c")), ids=lambda path: path.stem)
def test_agrees_with_scalar_code(source, tmp_path):
    emulate([source, *KERNELS.glob("*.c")], tmp_path)

"""`rewrite-run simulate`."""

import re
import sys
from pathlib import Path

import pytest

MOBILENET = Path(__file__).parents[2] / "data/mobilenetv3_qdq_u8.onnx"
COMPILER = ["--cc", f'"{sys.executable}" -m ziglang cc']


@pytest.fixture
def mixed(tmp_path):
    """A table, a float layer, and a sum whose kernel declines."""
    path = tmp_path / "mixed.ir"
    path.write_text("""graph main(x: u8[4, 75], y: u8[75]) {
      zero = tensor(u8[], 100)
      codes = qnn.tanh(x, 0.02, zero, 0.3, zero)
      total = qnn.add(codes, 0.3, zero, y, 0.3, zero, 0.6, zero)
      return total, softmax(qnn.dequantize(x, 0.1, zero), axis = 0)
    }""")
    return path


def test_a_whole_network_runs_in_kernels(rewrite_run):
    table = rewrite_run("simulate", MOBILENET, *COMPILER).stdout
    *rows, total = table.splitlines()[1:]
    packets, results, inexact, wrong = map(int, re.findall(r"\d+", total))
    assert packets == sum(int(row.split()[1]) for row in rows) < 100_000
    assert sum(int(row.split()[2]) for row in rows) == pytest.approx(packets, rel=0.3)
    assert wrong == 0 and inexact < results / 5000
    assert "portable" not in table


MISCOMPILED = {
    "a tile that divides": """graph main(x: i8[1, 3, 12, 5]) {
      floats = onnx.DequantizeLinear(x, tensor(f32[], 0.06), tensor(i8[], 0))
      return resize(floats, [1, 3, 7, 7], coordinates = "asymmetric", mode = "cubic")
    }""",
    "a tile that offsets its weights": """graph main(x: i8[1, 3, 11, 6]) {
      floats = onnx.DequantizeLinear(x, tensor(f32[], 0.07), tensor(i8[], 0))
      scales = tensor(f32[6], [0.008, 0.006, 0.004, 0.005, 0.009, 0.007])
      w = onnx.DequantizeLinear(tensor(u8[6, 1, 3, 2], range(36)), scales, tensor(u8[6], 128), axis = 0)
      return onnx.Conv(floats, w, auto_pad = "SAME_UPPER", group = 3, strides = [2, 2])
    }""",
}


@pytest.mark.parametrize("case", MISCOMPILED)
def test_portable_loops_avoid_the_faults_of_the_toolchain(rewrite_run, tmp_path, case):
    (tmp_path / "model.ir").write_text(MISCOMPILED[case])
    table = rewrite_run("simulate", tmp_path / "model.ir", *COMPILER).stdout
    assert "(portable C" in table and table.rstrip().endswith(" 0 wrong")


def test_says_what_is_left_to_portable_c(rewrite_run, mixed):
    table = rewrite_run("simulate", mixed, *COMPILER).stdout
    assert re.search(r"u8\[4, 75\] +lut\n", table)
    assert re.search(r"qnn\.add \(portable C: .*at these scales", table)
    assert "softmax (portable C)" in table


def test_a_wrong_layer_fails(rewrite_run, mixed, tmp_path):
    (tmp_path / "zeros.h").write_text("#include <string.h>\n#define zeros(y) memset(y, 0, 300)\n")
    rules = tmp_path / "zeros.rules"
    rules.write_text('use "qnn"  kernel qnn.add(*_) => hook "c.call"("zeros", files = ["zeros.h"])')
    table = rewrite_run("simulate", mixed, "--rules", rules, *COMPILER, status=1).stdout
    assert table.endswith(" 300 wrong\n")


def test_a_missing_tool_gets_advice(rewrite_run, mixed, tmp_path):
    missing = tmp_path / "missing"
    assert "pip install ziglang" in rewrite_run("simulate", mixed, "--cc", missing, status=1).stderr
    done = rewrite_run("simulate", mixed, "--cc", "true", "--emulator", missing, status=1)
    assert "apt install qemu-user" in done.stderr


def test_a_failing_compiler_is_named(rewrite_run, mixed):
    assert "compiler 'false' failed" in rewrite_run("simulate", mixed, "--cc", "false", status=1).stderr

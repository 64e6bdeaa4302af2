"""What an HVX kernel would get wrong is left to portable C, and the summary says why."""

import re

import pytest


@pytest.fixture
def summary(rewrite_run, tmp_path):
    def run(graph, rules=""):
        (tmp_path / "model.ir").write_text(graph)
        (tmp_path / "mine.rules").write_text(rules)
        flags = ["--target", "hexagon", "--rules", tmp_path / "mine.rules", "-o", tmp_path / "out"]
        return rewrite_run(tmp_path / "model.ir", *flags).stderr

    return run


def test_a_slice_may_reach_the_end_of_its_operand(summary):
    assert "1 step in hvx.slice" in summary(
        "graph main(x: u8[2, 200]) { return slice(x, 100, 200, axis = 1) }"
    )


@pytest.mark.parametrize(("start", "stop"), [(100, 201), (2**32, 2**32 + 100)])
def test_a_slice_past_the_end_never_reaches_the_kernel(summary, start, stop):
    with pytest.raises(AssertionError, match="it reads past the end"):
        summary(f"graph main(x: u8[2, 200]) {{ return slice(x, {start}, {stop}, axis = 1) }}")


def test_a_table_must_be_whole(summary):
    graph = "graph main(x: u8[200]) { return x - tensor(u8[200], range(200)) }"
    assert "does not have 256 entries" in summary(graph, 'kernel subtract(_, _) => hook "hvx.lut"')


def test_each_layer_in_portable_c_has_a_share_and_a_reason(summary):
    text = summary("""graph main(x: u8[40, 75], y: u8[75], a: f32[9, 200], b: f32[200], n: i32[50]) {
      zero = tensor(u8[], 100)
      total = qnn.add(x, 0.3, zero, y, 0.3, zero, 0.6, zero)
      return total, qnn.tanh(x, 0.02, zero, 0.3, zero), exp(a), exp(b), n * n
    }""")
    total, *shares = map(float, re.findall(r"([\d.]+)%", text[text.index("an estimated") :])[:4])
    assert 95 < total < 100 and sum(shares) == pytest.approx(total, abs=0.2)
    assert re.search(
        r"%  2 exp of up to f32\[9, 200\]: it computes on floats\n"
        r".*%  1 qnn.add of u8\[40, 75\]: declined by hvx.add: .*at these scales.*\n"
        r".*%  1 multiply of i32\[50\]: no kernel computes it in this form\n",
        text,
    )

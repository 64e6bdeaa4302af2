"""If, Loop, Scan and recurrent layers, as C control flow."""

import re
import subprocess
import sys

import numpy as np
import onnx
import pytest

from peer import Compiled, floats, parse, refusal

# A branch in a loop in a loop. The states `a` and `b` change places, `scaled` is needed by every
# iteration, and the inner loop ends when a sum has grown enough.
NESTED = parse(
    """(float[2,40] x, int64 n, bool flag) => (float[2,40] p, float[2,40] q, float[2,40] r) {
      scaled = Tanh(x)
      zero = Sub(x, x)
      p, q, unread = Loop(n, , x, zero) <body = outer (int64 i, bool c, float[N,M] a, float[N,M] b)
          => (bool more, float[N,M] new_a, float[N,M] new_b, float[N,M] row) {
        more = Identity(c)
        grown = Loop(, c, b) <body = inner (int64 j, bool d, float[N,M] s) => (bool small, float[N,M] t) {
          parity = Mod(j, two)
          even = Equal(parity, none)
          step = If(even) <
            then_branch = even () => (float[N,M] u) { m = MatMul(scaled, w)  u = Abs(m) },
            else_branch = odd () => (float[N,M] v) { v = Abs(scaled) }>
          t = Add(s, step)
          total = ReduceSum<keepdims = 0>(t)
          small = Less(total, limit)
        }>
        new_a = Softmax(grown)
        new_b = Identity(a)
        row = Neg(a)
      }>
      r = If(flag) <then_branch = first () => (float[2,40] f) { f = Identity(x) },
                    else_branch = second () => (float[2,40] g) { g = Mul(p, q) }>
    }""",
    w=floats(40, 40) / 8,
    two=2,
    none=0,
    limit=np.float32(200),
)


def steps(compiled):
    return int(re.search(r"^(\d+) steps?,", compiled.summary, re.M)[1])


def test_nested_branches_and_loops_follow_their_inputs(rewrite_run, tmp_path):
    compiled = Compiled(rewrite_run, tmp_path, NESTED)
    assert "in control flow: 2 if, 2 loop" in compiled.summary
    for trips, flag in [(0, False), (1, True), (4, False), (-1, False)]:
        compiled.check(floats(2, 40), trips, flag)


def test_simulate_follows_the_same_path(rewrite_run, tmp_path):
    onnx.save(NESTED, tmp_path / "model.onnx")
    for index, array in enumerate([floats(2, 40), np.array(3), np.array(False)]):
        onnx.save_tensor(onnx.numpy_helper.from_array(array), tmp_path / f"input_{index}.pb")
    compiler = f'"{sys.executable}" -m ziglang cc'
    table = rewrite_run("simulate", tmp_path / "model.onnx", "--data", tmp_path, "--cc", compiler).stdout
    assert "end loop" in table
    assert "and 0 wrong" in table


def test_scans_and_counted_loops_stack_their_rows(rewrite_run, tmp_path):
    model = parse(
        """(float[3,100] x, float[100,2] z) => (float[3] sum, float[3,100] back, float[100,2] same,
                                               float[70,2] rows, float[3] last, float[3,1,2] sliced) {
          sum, back, same = Scan(start, x, z) <
            num_scan_inputs = 2, scan_input_axes = [-1, 0], scan_input_directions = [1, 0],
            scan_output_axes = [1, 0], scan_output_directions = [1, 0],
            body = scan (float[3] s, float[3] u, float[2] v) => (float[3] t, float[3] o, float[2] e) {
              t = Add(s, u)  o = Tanh(t)  e = Identity(v)
            }>
          last, rows = Loop(seventy, yes, start) <body = count (int64 i, bool c, float[3] a)
              => (bool d, float[3] b, float[2] row) { d = Identity(c)  b = Cos(a)  row = Gather(z, i) }>
          sliced = Loop(three, yes) <body = slices (int64 k, bool f) => (bool g, float[1,2] part) {
            g = Identity(f)  from = Reshape(k, one)  to = Add(from, one)  part = Slice(z, from, to)
          }>
        }""",
        start=floats(3),
        seventy=70,
        three=3,
        yes=True,
        one=[1],
    )
    compiled = Compiled(rewrite_run, tmp_path, model)
    compiled.check(floats(3, 100), floats(100, 2))
    # The last one is unrolled, since only then are its slices of a known size.
    assert "2 loop" in compiled.summary
    assert steps(compiled) < 20


LAYERS = [
    ("LSTM", 4, 'direction = "bidirectional"', "lengths, h2, h2, p2"),
    ("LSTM", 4, "clip = 0.5, input_forget = 1", ", h1"),
    ("LSTM", 4, 'activations = ["HardSigmoid", "Softsign", "Elu"], activation_alpha = [0.2, 0.9], '
     "activation_beta = [0.5]", ""),
    ("LSTM", 4, 'activations = ["HardSigmoid", "Tanh", "LeakyRelu"]', ""),
    ("GRU", 3, 'direction = "reverse", linear_before_reset = 1', "lengths, h1"),
    ("GRU", 3, 'direction = "bidirectional", clip = 0.7', ""),
    ("RNN", 1, 'activations = ["Relu"]', "lengths"),
]  # fmt: skip


def test_recurrent_layers_are_loops(rewrite_run, tmp_path):
    lines, outputs, constants = ([], [], {"h1": floats(1, 3, 5), "h2": floats(2, 3, 5), "p2": floats(2, 15)})
    for k, (op, gates, attributes, more) in enumerate(LAYERS):
        count = 2 if "bidirectional" in attributes else 1
        constants |= {f"w{k}": floats(count, 5 * gates, 4), f"r{k}": floats(count, 5 * gates, 5) / 4}
        constants[f"b{k}"] = floats(count, 10 * gates)
        results = [f"y{k}", f"hidden{k}", f"cell{k}"][: 3 if op == "LSTM" else 2]
        operands = f"x, w{k}, r{k}, b{k}, {more}".rstrip(", ")
        lines.append(f"{', '.join(results)} = {op}<hidden_size = 5, {attributes}>({operands})")
        outputs += [f"float[] {name}" for name in results]
    graph = f"(float[49,3,4] x, int32[3] lengths) => ({', '.join(outputs)}) {{ {'  '.join(lines)} }}"
    compiled = Compiled(rewrite_run, tmp_path, parse(graph, **constants))
    compiled.check(floats(49, 3, 4), np.int32([49, 7, 0]))
    assert "9 loop" in compiled.summary
    assert steps(compiled) < 9 * 15


GATHERING = parse(
    """(float[3] x, int64 n) => (float y) {
      y = Loop(n, , zero) <body = sum (int64 i, bool c, float s) => (bool d, float t) {
        d = Identity(c)  item = Gather(x, i)  t = Add(s, item)
      }>
    }""",
    zero=np.float32(0),
)
PROBE = r"""
#include <stdio.h>
#include "model.h"
void probe(int step, const void* result, size_t bytes) {
  if (bytes == sizeof(float)) printf("%d:%g ", step, *(const float*)result);
}
static _Alignas(128) char arena[MODEL_ARENA_BYTES];
static _Alignas(128) float x[32] = {1, 2, 4}, y[32];
static _Alignas(128) long long n[16];
int main(void) {
  for (n[0] = 2; n[0] <= 4; n[0] += 2) {
    printf("%d\n", model_run((const void*[]){x, n}, (void*[]){y}, arena));
  }
}
"""


def test_a_step_in_a_loop_is_traced_each_time_and_may_fail(rewrite_run, tmp_path):
    folder = Compiled(rewrite_run, tmp_path, GATHERING).folder
    (tmp_path / "main.c").write_text(PROBE)
    sources = [*folder.glob("*.c"), tmp_path / "main.c"]
    subprocess.run(["cc", "-DMODEL_TRACE=probe", "-I", folder, *sources, "-lm"], cwd=tmp_path, check=True)
    lines = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True, check=True).stdout
    assert lines.splitlines() == ["0:0 1:1 0:1 1:3 2:3 0", "0:0 1:1 0:1 1:3 0:3 1:7 0:7 2"]


def in_loop(body, results="y", outputs="float[] t"):
    return f"""{results} = Loop(n, , x) <body = b (int64 i, bool c, float[] s) => (bool d, {outputs}) {{
      d = Identity(c)  {body} }}>"""


def in_branches(first, second):
    return f"""c = Cast<to = 9>(n)
      y = If(c) <then_branch = a () => (float[] t) {{ {first} }},
                 else_branch = b () => (float[] t) {{ {second} }}>"""


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            in_loop("t = Neg(s)  r = Abs(s)", "last, y", "float[] t, float[] r"),
            "the Loop that gives 'y' stacks",
        ),
        (in_loop("t = Concat<axis = 0>(s, x)"), "onnx.Loop ('y')"),
        (
            in_loop("k = NonZero(s)  f = Cast<to = 1>(k)  m = ReduceSum<keepdims = 0>(f)  t = Add(s, m)"),
            "NonZero",
        ),
        (
            in_branches("t = Neg(x)", "t = Concat<axis = 0>(x, x)"),
            "f32[3] in one branch and f32[6] in another",
        ),
        (in_branches("t = Neg(x)", "u = Unique(x)  t = Neg(u)"), "onnx.Unique ('u')"),
        (
            "k = NonZero(x)  s = Shape(k)  d = Mul(s, s)  y = Cast<to = 1>(d)",
            "onnx.NonZero ('k'), of type i64[1, _]: generated code needs static shapes",
        ),
        ("k = Range(n, n, n)  f = Cast<to = 1>(k)  y = Exp(f)", "'arange' (which gives 'k')"),
    ],
)
def test_a_shape_that_data_decides_is_refused(rewrite_run, tmp_path, body, message):
    model = parse(f"(float[3] x, int64 n) => (float[] y) {{ {body} }}")
    assert message in refusal(rewrite_run, tmp_path, model)


def test_a_layer_of_unknown_length_asks_for_that_length(rewrite_run, tmp_path):
    text = "(float[time,1,4] x) => (float[] y) { y = RNN<hidden_size = 2>(x, w, r) }"
    model = parse(text, w=floats(1, 2, 4), r=floats(1, 2, 2))
    assert "add --dim time=SIZE" in refusal(rewrite_run, tmp_path, model)

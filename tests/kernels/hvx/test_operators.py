"""The 8-bit layers other than convolutions, on seeded random shapes, emulated and compared with ONNX Runtime.

The harness puts a guard page after every tensor, and checks the bytes between the tensor and the page.
"""

import itertools

import numpy as np

from emulation import emulate

# Around the ends of a block of 32 and of a vector.
LENGTHS = (1, 2, 3, 7, 8, 31, 32, 33, 57, 64, 65, 127, 128, 129, 200, 384)


def small_shape(layers, rank, most=20_000):
    """Not so small that scalar C would be quicker."""
    while True:
        shape = [layers.draw(*LENGTHS) for _ in range(rank)]
        if 250 <= np.prod(shape) <= most:
            return shape


def floats(layers, shape, low, high):
    return layers.random.uniform(low, high, shape).astype(np.float32)


def add_products(layers):
    batches = [([], []), ([3], [3]), ([2, 1], [3]), ([], [2])]
    for left, right in batches * 3:
        rows, (depth, columns) = layers.draw(2, 4, 7, 18), small_shape(layers, 2, 60_000)
        a = layers.input([*left, rows, depth], layers.near(0.05))
        b = layers.input([*right, depth, columns], layers.near(0.02))
        label = f"MatMul {left} {right} {rows} {depth} {columns}"
        layers.output(label, layers.node("MatMul", a, b), layers.near(0.15 * np.sqrt(depth)))


def add_softmaxes(layers):
    cases = [
        ([150, 57], 1),
        ([2, 16, 131], 1),
        ([3, 5, 7, 9], 1),
        ([511, 200], 0),
        ([600, 3], 0),
        ([2, 9], 1),
    ]
    for shape, axis in [*cases, *(([5, *small_shape(layers, 2, 3000)], axis) for axis in range(3))]:
        y = layers.node("Softmax", layers.input(shape, layers.near(layers.draw(0.01, 0.1))), axis=axis)
        layers.output(f"Softmax {shape} {axis}", y, layers.near(layers.draw(1 / 120, 1 / 3000)))


def add_masked_softmaxes(layers):
    cases = [([2, 3, 33, 33], [2, 1, 1, 33]), ([2, 9, 130], [9, 130]), ([70, 64], [70, 64]), ([3, 5], [5])]
    ways = [(-1e4, "Div"), (-3.4e38, ""), (-np.inf, "Mul"), (-1e9, "")]
    for (shape, mask_shape), (low, op) in zip(cases, ways, strict=True):
        mask = np.where(layers.random.random(mask_shape) < 0.4, low, layers.draw(0.0, -0.0)).astype(
            np.float32
        )
        rows = mask.reshape(-1, shape[-1])
        rows[:, 1] = 0
        if len(rows) > 2:
            rows[1] = max(low, -1e9)
            rows[2] = floats(layers, shape[-1], -3, 3)
        scores = layers.input(shape, layers.near(0.2))
        if op:
            scores = layers.node(op, scores, np.float32(0.3 if op == "Mul" else 3))
        scores = layers.node("Add", scores, layers.given(mask))
        layers.output(f"mask {shape} {low}", layers.node("Softmax", scores), layers.near(1 / 200))


def add_biased_softmaxes(layers):
    """The rows of the last mask lie about the bounds of fixed point, where scalar floats take over."""
    centers = np.float32([[0], [-400], [450], [-520], [520], [-1030], [1030], [-1e7], [1e7]])
    masks = [floats(layers, [3, 1, 31], -30, 3), floats(layers, [2, 289], -4, 4)]
    masks[1][:, ::3] = [[-np.inf], [-900]]
    for mask in [*masks, centers + floats(layers, [9, 64], -8, 8)]:
        scores = layers.node(
            "Div", layers.input([3, *np.maximum(mask.shape[-2:], 2).tolist()], 0.21), np.float32(3)
        )
        y = layers.node("Softmax", layers.node("Add", scores, layers.given(mask)))
        layers.output(f"bias {mask.shape}", y, layers.near(1 / 600))


def add_norms(layers):
    for shape, axis in [([5, 384], 1), ([2, 3, 7, 19], 2), ([40, 19], 1), ([2, 4099], 1), ([9, 129], 1)]:
        gain, bias = floats(layers, shape[axis:], -2, 2), floats(layers, shape[axis:], -1, 1)
        y = layers.node("LayerNormalization", layers.input(shape, layers.near(0.05)), gain, bias, axis=axis)
        layers.output(f"LayerNormalization {shape}", y, layers.near(0.03))


def add_instance_norms(layers):
    for shape in [[2, 5, 7, 19], [1, 3, 128], [1, 2, 300, 301]]:
        gain, bias = floats(layers, shape[1], -2, 2), floats(layers, shape[1], -1, 1)
        y = layers.node("InstanceNormalization", layers.input(shape, layers.near(0.05)), gain, bias)
        layers.output(f"InstanceNormalization {shape}", y, layers.near(0.03))


def add_group_norms(layers):
    """As PyTorch exports them."""
    for shape, count in [([2, 6, 5, 9], 2), ([1, 8, 13, 10], 4)]:
        groups = layers.node("Reshape", layers.input(shape, layers.near(0.05)), [shape[0], count, -1])
        y = layers.node("InstanceNormalization", groups, np.ones(count, "f"), np.zeros(count, "f"))
        gain, bias = floats(layers, [2, shape[1], 1, 1], -2, 2)
        y = layers.node("Add", layers.node("Mul", layers.node("Reshape", y, shape), gain), bias)
        layers.output(f"group norm {shape}", y, layers.near(0.03))


def add_spelled_out_norms(layers):
    """As a quantizer leaves them, with the variance quantized. Its coarser scale rounds some to zero."""
    for is_centered, scale in itertools.product([True, False], [0.13, 29.0]):
        x = layers.input([23, 97], layers.near(0.05))
        last = np.array([-1])
        d = layers.node("Sub", x, layers.node("ReduceMean", x, last)) if is_centered else x
        variance = layers.node("ReduceMean", layers.node("Pow", d, np.float32(2)), last)
        variance = layers.node("QuantizeLinear", variance, np.float32(scale))
        root = layers.node("Sqrt", layers.node("DequantizeLinear", variance, np.float32(scale)))
        layers.output(f"norm {is_centered} {scale}", layers.node("Div", d, root), layers.near(0.02))


def test_transformer_layers(layers, check):
    add_products(layers)
    add_softmaxes(layers)
    add_masked_softmaxes(layers)
    add_biased_softmaxes(layers)
    add_norms(layers)
    add_instance_norms(layers)
    add_group_norms(layers)
    add_spelled_out_norms(layers)
    kernels = check()
    assert kernels.count("softmax") + kernels.count("softmax_columns") == 16
    counts = {"batch_matmul": 12, "read_mask": 7, "norm": 9, "group_norm": 5}
    assert {name: kernels.count(name) for name in counts} == counts and "variance" in kernels


def add_linear_resizes(layers):
    cases = [
        ([1, 32, 5, 6], [1, 32, 10, 12], "half_pixel"),
        ([2, 3, 9, 50], [2, 3, 20, 131], "align_corners"),
        ([1, 5, 21, 17], [1, 5, 4, 7], "asymmetric"),
        ([2, 7, 9, 5], [2, 13, 31, 5], "pytorch_half_pixel"),
        ([1, 2, 1, 40], [1, 2, 1, 129], "half_pixel"),
        ([6, 130], [17, 130], "half_pixel"),
    ]
    for shape, sizes, coordinates in cases:
        x = layers.input(shape, layers.near(0.05))
        y = layers.node(
            "Resize", x, "", "", np.array(sizes), mode="linear", coordinate_transformation_mode=coordinates
        )
        layers.output(f"Resize {shape} {sizes}", y, layers.near(0.05))


def add_reductions(layers):
    cases = [([7, 130], [1]), ([3, 9, 70], [1]), ([4, 5, 6, 7], [0, 2]), ([33, 129], [0])]
    for op, (shape, axes) in itertools.product(["ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin"], cases):
        y = layers.node(
            op, layers.input(shape, layers.near(0.05)), np.array(axes), keepdims=layers.draw(0, 1)
        )
        layers.output(f"{op} {shape} {axes}", y, layers.near(0.7 if op == "ReduceSum" else 0.05))


def add_arithmetic_with_constants(layers):
    cases = [([2, 5, 6, 7], [5, 1, 1]), ([9, 131], [131]), ([3, 4, 33], [4, 33])]
    for op, (shape, varying) in itertools.product(["Add", "Sub", "Mul", "Div", "PRelu"], cases):
        k = floats(layers, varying, 0.3, 2) * layers.random.choice(np.float32([-1, 1]), varying)
        y = layers.node(op, layers.input(shape, layers.near(0.05)), k)
        layers.output(f"{op} {shape} {varying}", y, layers.near(0.07))


def add_quotients(layers):
    """The first has every pair of codes, so also 0 / 0."""
    codes = np.arange(256, dtype=np.uint8).view(layers.element)
    pairs = [(codes[:, None], codes), (layers.codes([1001]), layers.codes([1001], np.uint8))]
    for a, b in pairs:
        a, b = (
            layers.node("DequantizeLinear", layers.given(x), layers.near(0.05), x.flat[70]) for x in (a, b)
        )
        layers.output("Div", layers.node("Div", a, b), layers.near(0.03))


def test_interpolation_reductions_and_arithmetic(layers, check):
    add_linear_resizes(layers)
    add_reductions(layers)
    add_arithmetic_with_constants(layers)
    add_quotients(layers)
    kernels = check()
    counts = {"resize": 6, "average_pool": 8, "max_pool": 8, "affine": 15, "divide": 2}
    assert {name: kernels.count(name) for name in counts} == counts


def add_moved(layers, op, shape, *operands, **attributes):
    y = layers.node(op, layers.given(layers.codes(shape)), *operands, **attributes)
    layers.outputs[y] = f"{op} {shape} {attributes}"


def add_permutations(layers):
    for rank in (3, 4, 5) * 6:
        add_moved(
            layers, "Transpose", small_shape(layers, rank), perm=layers.random.permutation(rank).tolist()
        )
    add_moved(layers, "Transpose", [2, 3, 4, 2, 3, 5], perm=[5, 1, 3, 0, 4, 2])


def add_gathers(layers):
    for shape, axis in [([40, 384], 0), ([3, 9, 17], 1), ([130, 21], 1), ([5, 2, 129], 0)]:
        indices = layers.random.integers(-shape[axis], shape[axis], [2, 9], layers.draw(np.int32, np.int64))
        add_moved(layers, "Gather", shape, layers.given(indices), axis=axis)
    rows = layers.node("Gather", floats(layers, [20, 7], 0, 1), layers.given(np.array([19, 0, -3])))
    layers.outputs[rows] = "rows of floats"
    for shape, sizes in [([1, 20, 5, 6], [1, 20, 10, 12]), ([2, 9, 7, 3], [2, 4, 50, 3])]:
        add_moved(layers, "Resize", shape, "", "", np.array(sizes), nearest_mode=layers.draw("floor", "ceil"))
    add_moved(layers, "Slice", [20, 31, 5], [29], [2], [1], [-3])
    add_moved(layers, "Tile", [18, 9], [2, 3])
    add_moved(layers, "Expand", [17, 1, 3], [17, 6, 3])


def add_pads(layers):
    for mode, fill in [("constant", 0), ("constant", 1.7), ("reflect", 0), ("edge", 0)]:
        x = layers.input([2, 9, 6, layers.draw(7, 130)], layers.near(0.05))
        pads = np.array([0, *layers.random.integers(0, 4, 3), 0, *layers.random.integers(1, 4, 3)])
        layers.output(f"Pad {mode} {pads}", layers.node("Pad", x, pads, np.float32(fill), mode=mode), 0.05)


def add_choices(layers):
    for a, b in [([1001], [1001]), ([3, 1, 130], [4, 1])]:
        for op in ("Min", "Max", "Where"):
            condition = [layers.given(layers.random.random(a) < 0.5)] if op == "Where" else []
            operands = [layers.input(shape, layers.near(0.05)) for shape in (a, b)]
            layers.output(f"{op} {a} {b}", layers.node(op, *condition, *operands), layers.near(0.05))


def add_max_pools(layers):
    for _ in range(12):
        window, strides = ([layers.draw(1, 2, 3, 5) for _ in range(2)] for _ in range(2))
        pads = [int(layers.random.integers(taps)) for taps in window * 2]
        shape = [
            layers.draw(1, 2),
            layers.draw(1, 3, 16, 130),
            layers.draw(5, 8),
            layers.draw(16, 23, 64),
        ]
        add_moved(layers, "MaxPool", shape, kernel_shape=window, strides=strides, pads=pads)


def add_positions(layers):
    cases = [([2, 21, 131], 1), ([256, 70], 0), ([90, 3, 33], 2)]
    for op, (shape, axis) in itertools.product(["ArgMax", "ArgMin"], cases):
        x = layers.input(shape, layers.near(0.05))
        y = layers.node(op, x, axis=axis, keepdims=layers.draw(0, 1), select_last_index=axis % 2)
        layers.outputs[y] = f"{op} {shape} {axis}"


def test_movement_and_choices_are_exact(layers, check):
    add_permutations(layers)
    add_gathers(layers)
    add_pads(layers)
    add_choices(layers)
    add_max_pools(layers)
    add_positions(layers)
    kernels = check(share_off=0)
    counts = {"fill": 2, "maximum": 4, "where": 2, "max_lines": 12, "argmax": 6}
    assert {name: kernels.count(name) for name in counts} == counts and kernels.count("gather") >= 16


def test_reshapes_that_undo_each_other_saturate(rewrite_run, tmp_path):
    (tmp_path / "model.ir").write_text("""graph main(x: u8[4, 6]) {
      v = qnn.dequantize(x, 0.05, tensor(u8[], 120))
      return reshape(reshape(reshape(v, [24]), [2, 12]), [4, 6])
    }""")
    done = rewrite_run(tmp_path / "model.ir", "--target", "hexagon", "-o", tmp_path / "out")
    assert "every phase saturated" in done.stderr


GATHER_PROGRAM = """
#include "c/support.h"
#include "model.h"

int main(void) {
  const int64_t cases[] = {-5, 4, -6, 5, INT64_C(1) << 32, INT64_MIN};
  int64_t* index = guarded(sizeof *index);
  const void* inputs[] = {random_bytes(MODEL_INPUT_0_BYTES), index};
  void* outputs[] = {guarded(MODEL_OUTPUT_0_BYTES)};
  for (int i = 0; i < 6; ++i) {
    *index = cases[i];
    printf("%d", model_run(inputs, outputs, guarded(MODEL_ARENA_BYTES)));
  }
}
"""


def test_an_index_out_of_bounds_ends_the_run(rewrite_run, tmp_path):
    (tmp_path / "model.ir").write_text("graph main(x: u8[5, 200], i: i64[1]) { return take(x, i) }")
    folder = tmp_path / "out"
    assert (
        "1 step in hvx.take" in rewrite_run(tmp_path / "model.ir", "--target", "hexagon", "-o", folder).stderr
    )
    (folder / "main.c").write_text(GATHER_PROGRAM)
    assert emulate(folder.glob("*.c"), tmp_path) == b"001111"

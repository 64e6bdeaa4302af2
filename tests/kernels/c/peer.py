"""Compiles an ONNX model to C, and compares what the code computes with ONNX Runtime's results."""

import numpy as np
import onnx
import onnxruntime

from built import STRICT, Built

HEADER = '<ir_version: 10, opset_import: ["" : {}, "ai.onnx.ml" : 3, "com.microsoft" : 1]> test '


def parse(text, opset=21, **constants):
    model = onnx.parser.parse_model(HEADER.format(opset) + text)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    )
    return model


def floats(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def session_for(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


class Compiled:
    def __init__(self, rewrite_run, folder, model, *flags):
        onnx.save(model, folder / "model.onnx")
        done = rewrite_run(folder / "model.onnx", "--target", "c", "-o", folder / "out", *flags)
        self.model, self.folder, self.summary = (model, folder / "out", done.stdout + done.stderr)
        self.built = Built(self.folder, compiler=[*STRICT, "-O0"])

    def check(self, *arrays, peer=session_for):
        """Gives the outputs, after it has compared them."""
        arrays = [np.asarray(array) for array in arrays]
        feed = {value.name: array for value, array in zip(self.model.graph.input, arrays, strict=True)}
        expected = peer(self.model).run(None, feed)
        actual = self.built.run(*arrays, dtype=np.uint8)
        for value, got, want in zip(self.model.graph.output, actual, expected, strict=True):
            got = got.view(want.dtype).reshape(want.shape)
            np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5, err_msg=value.name)
        return expected


def refusal(rewrite_run, folder, model):
    onnx.save(model, folder / "model.onnx")
    message = rewrite_run(folder / "model.onnx", "--target", "c", "-o", folder / "out", status=1).stderr
    assert not (folder / "out").exists()
    return message

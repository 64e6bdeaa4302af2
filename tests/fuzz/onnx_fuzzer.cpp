// An ONNX file through the reader, the default target and the writer, whose output must read back.
#include "engine/onnx/model.hpp"
#include "engine/pipeline.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace rewrite::fuzzing {

void fuzz(const std::string& bytes) {
  static const Standard standard;
  static const Scratch scratch;
  write_file(scratch.path / "in.onnx", bytes);
  const onnx_io::Model model(scratch.path / "in.onnx");
  const Context context(standard.rules.library(), standard.evaluator,
                        {{"onnx.opset", Value::integer(model.opset())}});
  const Outcome outcome = optimize(context, model.graph(context), {});
  onnx_io::write(context, outcome.graph, outcome.partitions, scratch.path / "out.onnx");
  must_succeed([&] { onnx_io::Model(scratch.path / "out.onnx").graph(context); });
}

}  // namespace rewrite::fuzzing

#include "base/host.hpp"
#include "interop/to_onnx.hpp"
#include "ops/reference/interpreter.hpp"
#include "ops/traced_case.hpp"
#include "support/checks.hpp"
#include "support/folder.hpp"

namespace trainer::test {
namespace {

/// Returns false for a case with a training-only op.
bool export_case(const Case& entry, const Path& file) {
  const auto trace_case = [&](nn::Trace& trace, graph::Storage& storage, const interop::InputSize& /*size*/) {
    interop::Signature signature;
    graph::Values inputs;
    for (const reference::Tensor& input : entry.inputs) {
      inputs.push_back(trace.graph.load(storage.add(storage.add_buffer("test"), input.type)));
      signature.inputs.emplace_back(fmt::format("input{}", inputs.size() - 1), inputs.back());
    }
    const graph::Values outputs = entry.build(inputs);
    if (outputs.empty()) throw std::logic_error("an op without outputs has no ONNX form");
    signature.outputs.emplace_back("output", outputs[0]);
    return signature;
  };
  try {
    interop::write_onnx(file, trace_case, {}, {});
    return true;
  } catch (const std::exception& error) {
    if (!std::string_view(error.what()).ends_with("has no ONNX form")) throw;
    return false;
  }
}

void write_expected(Case entry, const Path& file) {
  entry.differentiable = 0;
  const TracedCase traced(entry, TracedCase::Variant::plain);
  const reference::Tensors results = reference::interpret(traced.graph, traced.initial);
  formats::NamedTensors tensors;
  for (size_t i = 0; i < entry.inputs.size(); ++i) tensors[fmt::format("input{}", i)] = results[i].to_host();
  tensors["output"] = results[traced.first_output].to_host();
  formats::write_safetensors(file, tensors, {{"case", describe(entry)}});
}

}  // namespace

TEST_CASE("a batch norm on the batch's own statistics is refused in ONNX") {
  const auto build = [](const graph::Values& in) {
    const graph::Value statistics = in[0].graph().add(graph::Moments{}, {in[0]})[1];
    return graph::Values{emit(graph::BatchNorm{}, {in[0], statistics, in[1], in[1]})};
  };
  const Folder folder;
  CHECK_FALSE(export_case({"", build, {uniform({4, 3}), uniform({3})}}, folder.path() / "norm.onnx"));
}

// tests/python/test_export.py sets the variable, and runs the files in ONNX Runtime.
TEST_CASE("every case of a forward op exports to ONNX") {
  const Folder scratch;
  const std::optional<std::string> kept = host::environment("TRAINER_TEST_ONNX_FOLDER");
  const Path folder = kept ? Path(*kept) : scratch.path();
  int exported = 0;
  for (const Case& entry : all_cases()) {
    INFO(describe(entry));
    if (!export_case(entry, folder / fmt::format("{}.onnx", exported))) continue;
    if (kept && entry.runs_in_onnx) write_expected(entry, folder / fmt::format("{}.safetensors", exported));
    ++exported;
  }
  CHECK(exported > 300);
}

}  // namespace trainer::test

// Any bytes, as a torch.export archive, as one of its JSON members or as the graph that a checkpoint keeps,
// are either refused or read to the end. Such a graph is then either refused or traced and differentiated.
#include <algorithm>

#include "exported/interpreter.hpp"
#include "exported/operators.hpp"
#include "formats/exported_program.hpp"
#include "graph/autodiff.hpp"
#include "input_file.hpp"
#include "support/json_mutation.hpp"
#include "support/zip_members.hpp"

namespace {

using namespace trainer;

void read_archive(std::string_view bytes) {
  const Path path = as_file(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  read_or_refuse([&] { formats::read_exported_graph(path); });
  read_or_refuse([&] {
    if (!formats::is_exported_archive(path)) return;
    for (const auto& [name, tensor] : formats::read_exported_weights(path)) {
      if (claimed_count(tensor.shape) > 1e5) continue;
      for (const DType dtype : {DType::f32, DType::i64, DType::boolean}) tensor.read(dtype);
    }
  });
}

/// Hardly any mutation of a zip keeps its checksums right, so this puts the bytes into an intact one.
void read_as_member(const std::string& name, std::string_view bytes) {
  static const test::ZipMembers intact = test::unzipped(Path(FIXTURES_DIR) / "exported.pt2");
  test::ZipMembers members = intact;
  members.at("archive/" + name) = bytes;
  read_archive(test::zipped(members));
}

void trace(const formats::ExportedProgram& program, bool training, int64_t batch) {
  if (program.inputs.empty() || program.outputs.empty()) return;
  for (const auto& node : program.nodes) {
    if (exported::find_operator(node.target).apply == nullptr) return;
  }
  graph::Storage storage;
  const graph::BufferId fed = storage.add_buffer("inputs");
  nn::Tensors tensors(storage);
  graph::Graph graph;
  nn::Trace trace(graph, tensors,
                  {.training = training, .dropout_position = storage.add(fed, {{2}, DType::i64})});
  graph::Values arguments;
  for (const auto& port : program.inputs) {
    const auto& recorded = program.tensors.at(port.value);
    if (recorded.shape.empty() || claimed_count(recorded.shape) > 1e6) return;
    arguments.push_back(
        graph.load(storage.add(fed, {with_batch(batch, without_batch(recorded.shape)), recorded.dtype})));
  }
  const graph::Value result = exported::interpret(program, nn::Scope(trace), arguments)[0];
  if (!training || !is_floating(result.type().dtype)) return;
  graph::Values parameters;
  for (const auto& [name, value] : trace.parameters) parameters.push_back(value);
  graph::differentiate(result, result, parameters, [](size_t, graph::Value) {});
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

/// Hardly any change to the bytes of JSON leaves it valid, so most changes are made to its values.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::mt19937 random(seed);
  auto json = nlohmann::json::parse(data, data + size, nullptr, false);
  if (json.is_discarded() || random() % 8 == 0) return LLVMFuzzerMutate(data, size, max_size);
  test::mutate(json, random);
  const std::string text = json.dump();
  if (text.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::ranges::copy(text, data);
  return text.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (formats::is_zip(bytes)) {
    read_archive(bytes);
  } else if (bytes.starts_with(R"({"graph_module")")) {
    read_as_member("models/model.json", bytes);
  } else if (bytes.starts_with(R"({"config")")) {
    read_as_member("data/weights/model_weights_config.json", bytes);
    read_as_member("data/constants/model_constants_config.json", bytes);
  } else {
    read_or_refuse([&] {
      const formats::ExportedProgram program = formats::parse_exported_graph(bytes, "graph");
      trace(program, true, 2);
      trace(program, size % 2 == 0, static_cast<int64_t>(size / 2 % 2));
    });
  }
  return 0;
}

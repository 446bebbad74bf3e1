#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "config/reader.hpp"
#include "config/yaml.hpp"
#include "formats/exported_program.hpp"
#include "state/checkpoint.hpp"
#include "support/folder.hpp"
#include "support/json_mutation.hpp"
#include "support/zip_members.hpp"

namespace trainer::test::archives {
namespace {

using formats::ExportedProgram;
using Json = nlohmann::json;
using Kind = ExportedProgram::Argument::Kind;
using Edit = std::function<void(Json&)>;

constexpr const char* model_member = "archive/models/model.json";
constexpr const char* weights_member = "archive/data/weights/model_weights_config.json";
constexpr const char* constants_member = "archive/data/constants/model_constants_config.json";

/// From make_exported.py.
Path fixture() { return Path(FIXTURES_DIR) / "exported.pt2"; }
/// Its graph as version 1 of the text, which checkpoints hold.
std::string kept_graph() { return read_file(Path(FIXTURES_DIR) / "exported_graph_1.json"); }

ExportedProgram read_bytes(const std::string& bytes) {
  const Folder folder;
  return formats::parse_exported_graph(formats::read_exported_graph(folder.write("net.pt2", bytes)), "graph");
}

ZipMembers edited(const std::string& member, const Edit& edit) {
  ZipMembers members = unzipped(fixture());
  Json json = Json::parse(members.at(member));
  edit(json);
  members[member] = json.dump();
  return members;
}

void check_refused(const ZipMembers& members, Strings parts) {
  parts.emplace_back("net.pt2");
  check_refuses([&] { read_bytes(zipped(members)); }, parts);
}

/// Sets the value at a JSON pointer.
Edit setting(const std::string& pointer, const Json& value) {
  return [=](Json& json) { json.at(Json::json_pointer(pointer)) = value; };
}

const ExportedProgram::State& state_named(const ExportedProgram& program, const std::string& name) {
  const auto found = std::ranges::find(program.state, name, &ExportedProgram::State::name);
  REQUIRE(found != program.state.end());
  return *found;
}

const ExportedProgram::Node& first_node(const ExportedProgram& program, const std::string& target) {
  const auto found = std::ranges::find(program.nodes, target, &ExportedProgram::Node::target);
  REQUIRE(found != program.nodes.end());
  return *found;
}

Strings port_names(const std::vector<ExportedProgram::Port>& ports) {
  Strings names;
  for (const auto& port : ports) names.push_back(port.name);
  return names;
}

void check_signature(const ExportedProgram& program) {
  CHECK(port_names(program.inputs) == Strings{"x", "extra.ids"});
  CHECK(port_names(program.outputs) == Strings{"logits", "more.0.left", "more.0.right"});
  const auto& ids = program.tensors.at(program.inputs.at(1).value);
  CHECK(ids.shape == Shape{2, 3});
  CHECK(ids.is_dynamic == std::vector{true, false});
  CHECK(ids.dtype == DType::i64);
  CHECK(program.tensors.at(program.outputs.at(0).value).shape == Shape{6, 1});
  CHECK(state_named(program, "body.0.weight").requires_grad);
  CHECK(state_named(program, "body.1.weight").tied_to == "body.0.weight");
  CHECK(state_named(program, "body.0.bias").is_parameter);
  CHECK_FALSE(state_named(program, "body.0.bias").requires_grad);
  CHECK_FALSE(state_named(program, "as_int8").constant);
  CHECK(state_named(program, "mask").constant->data == std::vector{std::byte{1}, std::byte{0}, std::byte{1}});
  CHECK(numbers_of(*state_named(program, "scale").constant) == Numbers{1, 2, -HUGE_VAL});
}

void check_nodes(const ExportedProgram& program) {
  const auto& linear = first_node(program, "aten.linear.default");
  REQUIRE(linear.modules.size() == 2);
  CHECK(linear.modules[1].path == "body.0");
  CHECK(linear.modules[1].type == "Linear");
  const auto& clamp = first_node(program, "aten.clamp.default");
  CHECK(clamp.arguments.at(1).second.number == -HUGE_VAL);
  CHECK(clamp.arguments.at(2).second.kind == Kind::integer);
  CHECK(first_node(program, "aten.split.Tensor").results.size() == 2);
  CHECK(first_node(program, "aten.reshape.default").arguments.at(1).second.items.at(0).text ==
        first_node(program, "operator.mul").results.at(0));
  Strings without_gradient;
  int readers_of_clamp = 0;
  for (const auto& node : program.nodes) {
    CHECK_FALSE(node.target.starts_with("higher_order"));
    if (!node.has_gradient) without_gradient.push_back(node.target);
    for (const auto& [name, argument] : node.arguments)
      readers_of_clamp += argument.text == clamp.results.at(0) ? 1 : 0;
  }
  CHECK(without_gradient == Strings{"aten.add.Tensor", "aten.clamp.default"});
  CHECK(readers_of_clamp == 1);
}

/// Any failure other than an InputError escapes, and fails the test.
bool is_refused(const std::function<void()>& read) {
  try {
    read();
  } catch (const InputError&) {
    return true;
  }
  return false;
}

}  // namespace

TEST_CASE("an exported archive gives its signature and nodes, as does the text that checkpoints keep") {
  const std::string text = formats::read_exported_graph(fixture());
  CHECK(text.find("model.py") == std::string::npos);
  const std::string of_oldest_pytorch = formats::read_exported_graph(Path(FIXTURES_DIR) / "exported_2_9.pt2");
  for (const std::string& graph : {text, kept_graph(), of_oldest_pytorch}) {
    const ExportedProgram program = formats::parse_exported_graph(graph, "graph");
    check_signature(program);
    check_nodes(program);
  }
}

TEST_CASE("an exported archive's tensors are read in any dtype and with any strides") {
  CHECK(formats::is_exported_archive(fixture()));
  CHECK_FALSE(formats::is_exported_archive(Path(FIXTURES_DIR) / "torch_archive.pt"));
  const formats::StoredTensors weights = formats::read_exported_weights(fixture());
  CHECK(weights.size() == 12);
  for (const auto& [name, tensor] : weights) {
    INFO(name);
    if (name.starts_with("as_")) CHECK(numbers_of(tensor.read(DType::f32)) == Numbers{1, 4, 7});
    if (name.ends_with("weight"))
      CHECK(numbers_of(tensor.read(DType::f32)) == Numbers{0, 3, 6, 1, 4, 7, 2, 5, 8});
  }
  const HostTensor integers = weights.at("as_int16").read(DType::i64);
  CHECK(integers.as<int64_t>()[2] == 7);
}

TEST_CASE("an inlined value is renamed if its name is taken") {
  const ExportedProgram program = read_bytes(zipped(edited(model_member, [](Json& model) {
    for (Json& node : model["graph_module"]["graph"]["nodes"]) {
      if (node["target"] != "torch.ops.higher_order.wrap_with_set_grad_enabled") continue;
      Json& body = node["inputs"][1]["arg"]["as_graph"]["graph"];
      Json& made = body["nodes"][1]["outputs"][0]["as_tensor"]["name"];
      body["tensor_values"]["x"] = body["tensor_values"][made.get<std::string>()];
      made = body["outputs"][0]["as_tensor"]["name"] = "x";
    }
  })));
  CHECK(first_node(program, "aten.clamp.default").results == Strings{"x~1"});
  check_nodes(program);
}

TEST_CASE("an exported archive of another version is refused with both versions") {
  const ZipMembers newer = edited(model_member, setting("/schema_version", {{"major", 9}, {"minor", 1}}));
  check_refused(newer, {"schema 9.1", "reads schema 8"});
  const std::string old = R"({"schema_version": {"major": 8, "minor": 2}, "torch_version": "2.6.0"})";
  check_refused({{"serialized_exported_program.json", old}}, {"older container", "2.6.0", "PyTorch 2.9"});
  check_refused({{"a/archive_format", "pt2"},
                 {"a/archive_version", "0"},
                 {"a/models/model.json", old},
                 {"a/data/weights/model.pt", "pickle"}},
                {"older container"});
  check_refuses([] { formats::parse_exported_graph(R"({"version": 2})", "last.safetensors"); },
                {"last.safetensors", "version 2", "version 1"});
}

TEST_CASE("an inconsistent exported archive is refused") {
  const auto weight = [](const std::string& field, const Json& value) {
    return edited(weights_member, setting("/config/body.0.bias/" + field, value));
  };
  check_refused(weight("use_pickle", true), {"body.0.bias is pickled"});
  check_refused(weight("tensor_meta/storage_offset/as_int", 1), {"body.0.bias", "outside its storage"});
  check_refused(weight("tensor_meta/strides/0/as_int", -1), {"negative"});
  check_refused(weight("tensor_meta/sizes/0/as_int", 2), {"another shape"});
  check_refused(weight("tensor_meta/dtype", 10), {"complex"});
  check_refused(weight("path_name", "absent"), {"absent cannot be read"});
  check_refused(weight("path_name", "weight_0"), {"different views of the same values"});
  check_refused(edited(weights_member,
                       [](Json& table) {
                         table["config"]["body.0.bias"]["path_name"] = "weight_0";
                         table["config"]["body.0.bias"]["tensor_meta"]["storage_offset"]["as_int"] = 3;
                       }),
                {"different views of the same values"});
  const auto model = [](const std::string& field, const Json& value) {
    return edited(model_member, setting("/graph_module/" + field, value));
  };
  check_refused(model("graph/nodes/0/inputs/0/arg/as_tensor/name", "reshape"),
                {"reshape is read before it is made"});
  check_refused(model("graph/nodes/0/outputs/0", {{"as_tensor", {{"name", "x"}}}}), {"made twice"});
  check_refused(model("signature/output_specs/0", {{"buffer_mutation", nullptr}}), {"run_decompositions()"});
}

TEST_CASE("an oversized exported archive is refused") {
  check_refused(edited(constants_member,
                       [](Json& table) {
                         table["config"]["mask"]["tensor_meta"]["sizes"][0]["as_int"] = 1 << 30;
                         table["config"]["mask"]["tensor_meta"]["strides"][0]["as_int"] = 0;
                       }),
                {"mask repeats its values", "limit"});
  check_refused(edited(weights_member,
                       [](Json& table) {
                         Json entry = table["config"]["body.0.bias"];
                         entry["tensor_meta"]["strides"][0]["as_int"] = 0;
                         for (int copy = 0; copy < 5; ++copy) {
                           entry["tensor_meta"]["sizes"][0]["as_int"] = (1 << 24) - copy;
                           table["config"][std::to_string(copy)] = entry;
                         }
                       }),
                {"repeat their values", "in all"});
  ZipMembers members = unzipped(fixture());
  members[model_member] = std::string(100'000, '[');
  check_refused(members, {"nested deeper than the limit of 100"});
  members[model_member] = "[" + std::string(5'000'000, ',');
  check_refused(members, {"limit of 5000000 values"});
  check_refuses([&] { read_bytes(zipped(members, ZIP_CM_DEFLATE)); }, {"net.pt2", "limit of 16 times"});
}

TEST_CASE("a cut exported archive is refused, and a mutated one is refused or read") {
  const std::string whole = read_file(fixture());
  for (size_t size = 0; size < whole.size(); size += 997)
    check_refuses([&] { read_bytes(whole.substr(0, size)); }, {"net.pt2"});
  std::mt19937 random(1);
  int refused = 0;
  const Edit change = [&](Json& json) { mutate(json, random); };
  for (int round = 0; round < 60; ++round) {
    for (const char* member : {model_member, weights_member, constants_member})
      refused += is_refused([&] { read_bytes(zipped(edited(member, change))); }) ? 1 : 0;
    Json text = Json::parse(kept_graph());
    change(text);
    refused += is_refused([&] { formats::parse_exported_graph(text.dump(), "graph"); }) ? 1 : 0;
  }
  CHECK(refused > 120);
}

TEST_CASE("the graph that a checkpoint keeps is checked again") {
  const auto check = [](const std::string& pointer, const Json& value, const std::string& message) {
    Json text = Json::parse(kept_graph());
    setting(pointer, value)(text);
    check_refuses([&] { formats::parse_exported_graph(text.dump(), "last.safetensors"); },
                  {"last.safetensors", message});
  };
  check("/nodes/0/arguments/0/1", "reshape", "read before it is made");
  check("/nodes/0/results/0", "x", "made twice");
  check("/outputs/0/1", "absent", "has no shape");
  check("/tensors/b_mask/1/0", 4, "values of mask cannot be read");
  check("/tensors/b_mask/1/0", 1 << 30, "limit of 256 MiB");
}

TEST_CASE("an attachment is read once, and a checkpoint gives it back without the file") {
  const Folder folder;
  int reads = 0;
  const auto attach = [&](config::Attachments known) {
    config::Node tree = config::parse_yaml("{one: net.pt2, other: ./net.pt2}", {"test.yaml", folder.path()});
    config::Reader reader(tree, std::move(known));
    for (const char* key : {"one", "other"}) {
      const config::Value value = reader.root().require(key);
      const Path file = value.input_path();
      CHECK(value.attachment(file.string(), [&] {
        ++reads;
        return read_file(file);
      }) == "\"graph\"");
    }
    return reader.attachments();
  };
  const Path file = folder.write("net.pt2", "\"graph\"");
  state::Checkpoint::write(folder / "last.safetensors", {}, {.attachments = attach({})}, {});
  std::filesystem::remove(file);
  const auto checkpoint = state::Checkpoint::open(folder / "last.safetensors");
  attach(checkpoint.run_metadata.attachments);
  CHECK(reads == 1);
  CHECK(describe(checkpoint).find("graph") == std::string::npos);
  check_refuses([&] { attach({}); }, {"test.yaml", "one", "net.pt2"});
  check_refuses(
      [] {
        state::check_attachments_size({{"/net.pt2", std::string(33 << 20, 'a')}});
      },
      {"/net.pt2", "32 MiB"});
}

}  // namespace trainer::test::archives

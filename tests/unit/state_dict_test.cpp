#include "state/state_dict.hpp"

#include <numeric>

#include "cpu/backend.hpp"
#include "support/folder.hpp"

namespace trainer::test {
namespace {

HostTensor counting_bytes(const TensorType& type) {
  HostTensor tensor(type);
  std::iota(tensor.as<uint8_t>().begin(), tensor.as<uint8_t>().end(), uint8_t{1});
  return tensor;
}

/// A model of one tensor for each of `values`, on a backend of its own.
struct HeldModel {
  explicit HeldModel(const formats::NamedTensors& values) {
    for (const auto& [name, value] : values) tensors.declare(name, nn::Role::weight, value.type, {});
    backend->allocate(storage);
  }

  state::StateDict state_dict() { return {{*backend, sharding, world}, tensors, nullptr, nullptr}; }

  comm::Communicator world;
  std::unique_ptr<runtime::Backend> backend = cpu::make_backend(world, 1);
  graph::Storage storage;
  graph::Sharding sharding{storage, graph::Shard::none, 0, 1};
  nn::Tensors tensors{storage};
};

}  // namespace

TEST_CASE("a state dict saves and loads tensors of any dtype to the bit") {
  const Folder folder;
  formats::NamedTensors values;
  for (const DType dtype : {DType::bf16, DType::f32, DType::i64, DType::f16, DType::f64, DType::i32})
    values[std::to_string(values.size())] = counting_bytes({{3, 5}, dtype});
  HeldModel saved(values);
  nn::LazyTensors given;
  for (const auto& entry : values) given[entry.first] = [&entry] { return entry.second; };
  saved.state_dict().initialize(given, 0);
  formats::write_safetensors(folder / "a", saved.state_dict().snapshot(), {});

  const formats::SafetensorsFile file(folder / "a");
  HeldModel loaded(values);
  loaded.state_dict().load(file);
  const formats::NamedTensors snapshot = loaded.state_dict().snapshot();
  const formats::NamedTensors exported = state::read_model(file, false);
  for (const auto& [name, value] : values) {
    for (const HostTensor& copy : {snapshot.at("model." + name), exported.at(name)})
      CHECK((copy.type == value.type && copy.data == value.data));
  }
  CHECK_THROWS_WITH_AS(HeldModel({{"1", values.at("0")}}).state_dict().load(file),
                       doctest::Contains("model.1 is F32, but must be BF16"), InputError);
  CHECK_THROWS_WITH_AS(HeldModel({{"9", values.at("0")}}).state_dict().load(file),
                       doctest::Contains("lacks model.9"), InputError);
}

TEST_CASE("a safetensors file that is streamed in pieces is the same file") {
  const Folder folder;
  const formats::NamedTensors values{{"a", counting_bytes({{7}})}, {"b", counting_bytes({{2}, DType::i64})}};
  const formats::TensorSource whole = formats::source_of(values);
  const auto read_by_byte = [&](const std::string& name, const formats::TensorSource::Take& take) {
    whole.read(name, [&](std::string_view bytes) {
      for (const char byte : bytes) take({&byte, 1});
    });
  };
  formats::stream_safetensors(folder / "streamed", {whole.types, read_by_byte}, {});
  formats::write_safetensors(folder / "whole", values, {});
  CHECK(read_file(folder / "streamed") == read_file(folder / "whole"));
  CHECK(formats::SafetensorsFile(folder / "streamed").checksum_matches());
}

}  // namespace trainer::test

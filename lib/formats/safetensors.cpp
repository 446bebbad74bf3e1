#include "formats/safetensors.hpp"

#include <xxhash.h>

#include <cstring>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/mapped_files.hpp"
#include "base/text.hpp"
#include "formats/array.hpp"

namespace trainer::formats {
namespace {

constexpr size_t length_bytes = 8;
constexpr uint64_t max_header_bytes = 100'000'000;  // The format's own limit.
constexpr const char* checksum_key = "checksum";

std::optional<Scalar> scalar_named(const std::string& dtype) {
  static const std::map<std::string, Scalar> scalars{
      {"F64", {Scalar::Kind::floating, 8}},         {"F32", {Scalar::Kind::floating, 4}},
      {"F16", {Scalar::Kind::floating, 2}},         {"BF16", {Scalar::Kind::bfloat, 2}},
      {"BOOL", {Scalar::Kind::boolean, 1}},         {"I64", {Scalar::Kind::signed_integer, 8}},
      {"I32", {Scalar::Kind::signed_integer, 4}},   {"I16", {Scalar::Kind::signed_integer, 2}},
      {"I8", {Scalar::Kind::signed_integer, 1}},    {"U64", {Scalar::Kind::unsigned_integer, 8}},
      {"U32", {Scalar::Kind::unsigned_integer, 4}}, {"U16", {Scalar::Kind::unsigned_integer, 2}},
      {"U8", {Scalar::Kind::unsigned_integer, 1}}};
  const auto found = scalars.find(dtype);
  return found == scalars.end() ? std::nullopt : std::optional(found->second);
}

const std::map<DType, std::string>& dtype_names() {
  static const std::map<DType, std::string> names{
      {DType::f64, "F64"}, {DType::f32, "F32"}, {DType::f16, "F16"},     {DType::bf16, "BF16"},
      {DType::i64, "I64"}, {DType::i32, "I32"}, {DType::boolean, "BOOL"}};
  return names;
}

/// Over the metadata, and then the tensors in the order of their names.
class Checksum {
 public:
  explicit Checksum(const Metadata& metadata) {
    for (const auto& [key, value] : metadata) {
      if (key == checksum_key) continue;
      add(key);
      add(value);
    }
  }

  void add_tensor(const std::string& name, const std::string& dtype, const Shape& shape,
                  const decltype(TensorSource::read)& read) {
    add(name);
    add(dtype);
    add(to_string(shape));
    const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
    XXH3_64bits_reset_withSeed(state.get(), hash_);
    read(name, [&](std::string_view bytes) { XXH3_64bits_update(state.get(), bytes.data(), bytes.size()); });
    hash_ = XXH3_64bits_digest(state.get());
  }

  std::string text() const { return fmt::format("xxh3:{:016x}", hash_); }

 private:
  /// Each field is hashed with the previous hash as its seed, so field boundaries affect the result.
  void add(std::string_view field) { hash_ = XXH3_64bits_withSeed(field.data(), field.size(), hash_); }

  uint64_t hash_ = 0;
};

[[noreturn]] void refuse_damaged_header(const Path& path) {
  refuse("{} has a damaged header", path.string());
}

/// Also consumes the header from `file`, leaving only the data.
SafetensorsHeader take_header(std::string_view& file, const Path& path, bool only_metadata) {
  if (!is_safetensors(file)) refuse("{} is not a safetensors file", path.string());
  uint64_t length = 0;
  std::memcpy(&length, file.data(), length_bytes);
  if (length > max_header_bytes || length > file.size() - length_bytes)
    refuse("{} is cut short inside its header", path.string());
  auto header = parse_safetensors_header(file.substr(length_bytes, length), only_metadata);
  if (!header) refuse_damaged_header(path);
  file.remove_prefix(length_bytes + length);
  return std::move(*header);
}

SafetensorsFile::Entry locate_entry(const std::string& name, SafetensorsHeader::Tensor tensor,
                                    std::string_view data, const Path& path) {
  if (tensor.dtype.empty() || !tensor.shape || tensor.data_offsets.size() != 2) refuse_damaged_header(path);
  const int64_t begin = tensor.data_offsets[0];
  const int64_t end = tensor.data_offsets[1];
  if (begin > end || end > std::ssize(data))
    refuse("{} is cut short: {} lies past its end", path.string(), name);
  const auto scalar = scalar_named(tensor.dtype);
  if (scalar && claimed_bytes(*tensor.shape, *scalar) != static_cast<double>(end - begin))
    refuse("{} is damaged: {} is not the size of its shape, {}", path.string(), name,
           to_string(*tensor.shape));
  return {std::move(tensor.dtype), std::move(*tensor.shape), data.substr(begin, end - begin)};
}

}  // namespace

bool is_safetensors(std::string_view bytes) {
  return bytes.size() > length_bytes && bytes[length_bytes] == '{';
}

SafetensorsFile::SafetensorsFile(const Path& path) : path_(path), bytes_(map_file(path)) {
  std::string_view data = bytes_.view;
  SafetensorsHeader header = take_header(data, path, false);
  metadata_ = std::move(header.metadata);
  for (auto& [name, tensor] : header.tensors)
    entries_.emplace_hint(entries_.end(), name, locate_entry(name, std::move(tensor), data, path));
}

DType SafetensorsFile::dtype_of(const std::string& name) const {
  const std::string& stored = entries_.at(name).dtype;
  for (const auto& [dtype, dtype_name] : dtype_names()) {
    if (dtype_name == stored) return dtype;
  }
  refuse("{}: {} has the unsupported type {}", path_.string(), name, stored);
}

HostTensor SafetensorsFile::read(const std::string& name, DType dtype) const {
  const Entry& entry = entries_.at(name);
  const auto scalar = scalar_named(entry.dtype);
  if (!scalar) refuse("{}: {} has the unsupported type {}", path_.string(), name, entry.dtype);
  HostTensor tensor({entry.shape, dtype});
  if (entry.dtype == dtype_names().at(dtype)) {
    entry.data.copy(reinterpret_cast<char*>(tensor.data.data()), tensor.data.size());
  } else if (dtype == DType::i64) {
    decode(*scalar, entry.data.data(), tensor.type.elements(), 1, tensor.as<int64_t>().data());
  } else if (dtype == DType::f32) {
    decode(*scalar, entry.data.data(), tensor.type.elements(), 1, tensor.as<float>().data());
  } else {
    refuse("{}: {} is {}, but must be {}", path_.string(), name, entry.dtype, dtype_names().at(dtype));
  }
  release_mapped_pages(bytes_.view);
  return tensor;
}

bool SafetensorsFile::has_checksum() const { return metadata_.contains(checksum_key); }

bool SafetensorsFile::checksum_matches() const {
  const auto stored = metadata_.find(checksum_key);
  if (stored == metadata_.end()) return false;
  Checksum checksum(metadata_);
  const auto read_in_parts = [this](const std::string& name, const TensorSource::Take& take) {
    constexpr size_t part_bytes = 16 << 20;
    const std::string_view data = entries_.at(name).data;
    for (size_t at = 0; at < data.size(); at += part_bytes) {
      take(data.substr(at, part_bytes));
      release_mapped_pages(bytes_.view);
    }
  };
  for (const auto& [name, entry] : entries_)
    checksum.add_tensor(name, entry.dtype, entry.shape, read_in_parts);
  return stored->second == checksum.text();
}

Metadata read_safetensors_metadata(const Path& path) {
  Bytes file = map_file(path);
  return take_header(file.view, path, true).metadata;
}

std::map<std::string, std::string> read_shard_index(const Path& path) {
  auto files = parse_shard_index(decode_text(read_file(path, max_header_bytes), path));
  if (!files) refuse("{} is no index of shards: that is JSON with a weight_map", path.string());
  return std::move(*files);
}

TensorSource source_of(const NamedTensors& tensors) {
  TensorSource source{.read = [&tensors](const std::string& name, const TensorSource::Take& take) {
    const std::vector<std::byte>& data = tensors.at(name).data;
    take({reinterpret_cast<const char*>(data.data()), data.size()});
  }};
  for (const auto& [name, tensor] : tensors) source.types.emplace_hint(source.types.end(), name, tensor.type);
  return source;
}

void stream_safetensors(const Path& path, const TensorSource& tensors, Metadata metadata) {
  Checksum checksum(metadata);
  for (const auto& [name, type] : tensors.types)
    checksum.add_tensor(name, dtype_names().at(type.dtype), type.shape, tensors.read);
  metadata[checksum_key] = checksum.text();

  Strings order;
  std::string described;
  int64_t offset = 0;
  // Write the widest types first, so that every tensor is aligned for readers that map the file.
  for (const size_t width : {8, 4, 2, 1}) {
    for (const auto& [name, type] : tensors.types) {
      if (size_of(type.dtype) != width) continue;
      const int64_t end = offset + static_cast<int64_t>(type.bytes());
      append_header_entry(described, name, {dtype_names().at(type.dtype), type.shape, {offset, end}});
      order.push_back(name);
      offset = end;
    }
  }
  std::string header = finish_header(metadata, described);
  header.append((length_bytes - header.size() % length_bytes) % length_bytes, ' ');
  const uint64_t length = header.size();

  AtomicFile file(path);
  file.append({reinterpret_cast<const char*>(&length), length_bytes});
  file.append(header);
  for (const std::string& name : order)
    tensors.read(name, [&](std::string_view bytes) { file.append(bytes); });
  file.commit();
}

}  // namespace trainer::formats

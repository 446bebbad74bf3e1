#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/files.hpp"
#include "formats/safetensors_header.hpp"
#include "tensor/tensor.hpp"

namespace trainer::formats {

using NamedTensors = std::map<std::string, HostTensor>;

/// Checks the start of the JSON header, since the length before it could be any bytes.
bool is_safetensors(std::string_view bytes);

class SafetensorsFile {
 public:
  struct Entry {
    std::string dtype;
    Shape shape;
    std::string_view data;
  };

  /// Refuses a file whose header does not describe its data.
  explicit SafetensorsFile(const Path& path);

  const Path& path() const { return path_; }
  const Metadata& metadata() const { return metadata_; }
  const std::map<std::string, Entry>& entries() const { return entries_; }

  /// Refuses a type that is no DType.
  DType dtype_of(const std::string& name) const;
  /// A tensor can be read in the dtype that it is stored in, or converted to f32 or i64.
  HostTensor read(const std::string& name, DType dtype = DType::f32) const;
  bool has_checksum() const;
  /// Whether the checksum that `write_safetensors` stored still matches.
  bool checksum_matches() const;

 private:
  Path path_;
  Bytes bytes_;
  Metadata metadata_;
  std::map<std::string, Entry> entries_;
};

/// Reads the header only as far as the metadata. Refuses a file that is not safetensors, or is damaged before
/// that point.
Metadata read_safetensors_metadata(const Path& path);

/// The file that holds each tensor, from an index such as Hugging Face's model.safetensors.index.json.
std::map<std::string, std::string> read_shard_index(const Path& path);

/// Tensors that are handed over bit by bit, so that they need not be in memory.
struct TensorSource {
  using Take = std::function<void(std::string_view bytes)>;

  std::map<std::string, TensorType> types;
  /// Hands over a tensor's elements, row-major, in one call or several. It may be asked more than once.
  std::function<void(const std::string& name, const Take& take)> read;
};

/// It copies no data, so the tensors must outlive it.
TensorSource source_of(const NamedTensors& tensors);

/// Writes atomically, adding to the metadata a `checksum` over the rest of it and the tensors. That stands
/// before the data and the file is only ever appended to, so each tensor is read twice.
void stream_safetensors(const Path& path, const TensorSource& tensors, Metadata metadata);

inline void write_safetensors(const Path& path, const NamedTensors& tensors, Metadata metadata) {
  stream_safetensors(path, source_of(tensors), std::move(metadata));
}

}  // namespace trainer::formats

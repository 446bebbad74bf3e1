// Any bytes are either refused or read to the end.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <stdexcept>

#include "train/checkpoint.hpp"

namespace {

using namespace trainer;

Path as_file(const uint8_t* data, size_t size) {
  static const int file = memfd_create("checkpoint", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size))
    throw std::runtime_error("cannot write the input");
  return fmt::format("/proc/self/fd/{}", file);
}

/// Hardly any mutation keeps the checksum right, so this reads what lies behind that check.
void read_unverified(const Path& path) {
  train::Checkpoint checkpoint{formats::SafetensorsFile(path)};
  for (const auto& [key, value] : checkpoint.file.metadata()) {
    if (key == "progress") checkpoint.progress = train::parse_progress(value).value_or(train::Progress());
  }
  describe(checkpoint);
  for (const auto& [name, entry] : checkpoint.file.entries()) {
    for (const DType dtype : {DType::f32, DType::i64}) checkpoint.file.read(name, dtype);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Path path = as_file(data, size);
  try {
    read_unverified(path);
    train::Checkpoint::open(path);
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}

#include "formats/cifar.hpp"

#include "base/error.hpp"

namespace trainer::formats {
namespace {

constexpr int64_t side = 32;
constexpr int64_t image_bytes = 3 * side * side;

/// A record is its label bytes, the one that we want last, and then the image.
LabelledImages read_batch(const Path& file, int64_t label_bytes) {
  const Bytes bytes = map_file(file);
  const int64_t record_bytes = label_bytes + image_bytes;
  const int64_t records = std::ssize(bytes.view) / record_bytes;
  if (records == 0 || records * record_bytes != std::ssize(bytes.view)) {
    refuse("{} is cut short or damaged: {} bytes are not a whole number of {}-byte records", file.string(),
           bytes.view.size(), record_bytes);
  }
  const auto from = [&](int64_t offset) { return Bytes{bytes.view.substr(offset), bytes.owner}; };
  return {
      {.file = file, .data = from(label_bytes), .shape = {records, 3, side, side}, .row_gap = label_bytes},
      {.file = file, .data = from(label_bytes - 1), .shape = {records}, .row_gap = record_bytes - 1}};
}

}  // namespace

std::vector<LabelledImages> read_cifar(const Path& folder, bool test_split) {
  for (const Path& place : {folder, folder / "cifar-10-batches-bin", folder / "cifar-100-binary"}) {
    const Path hundred = place / (test_split ? "test.bin" : "train.bin");
    if (exists(hundred)) return {read_batch(hundred, 2)};
    if (test_split && exists(place / "test_batch.bin")) return {read_batch(place / "test_batch.bin", 1)};
    if (test_split || !exists(place / "data_batch_1.bin")) continue;
    std::vector<LabelledImages> batches;
    for (int batch = 1; batch <= 5; ++batch)
      batches.push_back(read_batch(place / fmt::format("data_batch_{}.bin", batch), 1));
    return batches;
  }
  refuse("{} holds no {}: unpack the binary edition of CIFAR-10 or CIFAR-100 there", folder.string(),
         test_split ? "test_batch.bin or test.bin" : "data_batch_1.bin or train.bin");
}

}  // namespace trainer::formats

// Any bytes, as an npy, npz or idx file, are either refused or read to the end.
#include "formats/array.hpp"
#include "input_file.hpp"

using namespace trainer;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Path path = as_file(data, size);
  const auto read_numpy = +[](const Path& file) { return formats::read_npy(file); };
  for (const auto read : {read_numpy, formats::read_idx}) {
    read_or_refuse([&] {
      const formats::Array array = read(path);
      std::vector<float> row(element_count(array.row_shape()));
      for (const int64_t index : {int64_t{0}, array.rows() - 1}) array.read_row(index, row.data());
    });
  }
  return 0;
}

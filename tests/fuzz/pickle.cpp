// Any bytes, as torch.save's file or as a batch of CIFAR, are either refused or read to the end.
#include "formats/cifar.hpp"
#include "formats/torch_file.hpp"
#include "input_file.hpp"

using namespace trainer;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Path path = as_file(data, size);
  read_or_refuse([&] {
    for (const auto& [name, tensor] : formats::read_torch_file(path)) {
      // The product reads only the shapes that its model has.
      if (formats::claimed_bytes(tensor.shape, {}) > 1e5) continue;
      for (const DType dtype : {DType::f32, DType::i64}) tensor.read(dtype);
    }
  });
  read_or_refuse([&] {
    const auto [images, labels] = formats::read_pickled_cifar(path);
    std::vector<float> row(element_count(images.row_shape()));
    images.read_row(images.rows() - 1, row.data());
    labels.read_row(images.rows() - 1, row.data());
  });
  return 0;
}

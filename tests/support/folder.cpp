#include "support/folder.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

namespace trainer::test {
namespace {

template <class T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string encode(double value, const std::string& type) {
  const size_t width = type[2] - '0';
  std::string bytes = type[1] != 'f' ? bytes_of(static_cast<int64_t>(value)).substr(0, width)
                      : width == 4   ? bytes_of(static_cast<float>(value))
                                     : bytes_of(value);
  if (type[0] == '>') std::reverse(bytes.begin(), bytes.end());
  return bytes;
}

}  // namespace

Folder::Folder() {
  std::string name = (std::filesystem::temp_directory_path() / "trainer-XXXXXX").string();
  REQUIRE(mkdtemp(name.data()) != nullptr);
  path_ = std::filesystem::canonical(name);
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Path Folder::write(const Path& name, const std::string& content) const {
  Path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

std::string npy(const Shape& shape, const Numbers& values, const std::string& type, bool fortran_order) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({},), }}\n", type,
                                         fortran_order ? "True" : "False", fmt::join(shape, ", "));
  std::string bytes =
      std::string("\x93NUMPY\1") + '\0' + bytes_of(static_cast<uint16_t>(header.size())) + header;
  for (const double value : values) bytes += encode(value, type);
  return bytes;
}

HostTensor float_tensor(const Shape& shape, const Numbers& values) {
  HostTensor tensor({shape});
  REQUIRE(tensor.type.elements() == std::ssize(values));
  std::copy(values.begin(), values.end(), tensor.as<float>().begin());
  return tensor;
}

Numbers numbers_of(const HostTensor& floats) {
  return {floats.as<float>().begin(), floats.as<float>().end()};
}

}  // namespace trainer::test

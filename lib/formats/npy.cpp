#include <charconv>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/array.hpp"

namespace trainer::formats {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

[[noreturn]] void refuse_header(const Path& file) { refuse("{} has a damaged npy header", file.string()); }

/// What follows `key` in the header, which is a Python dict literal.
std::string_view field(std::string_view header, std::string_view key, const Path& file) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) refuse_header(file);
  return trim(header.substr(colon + 1));
}

Scalar parse_scalar(std::string_view text, const Path& file) {
  const std::map<char, Scalar::Kind> kinds{{'b', Scalar::Kind::boolean},
                                           {'u', Scalar::Kind::unsigned_integer},
                                           {'i', Scalar::Kind::signed_integer},
                                           {'f', Scalar::Kind::floating}};
  if (text.size() > 4 && text[0] == text[4] && kinds.contains(text[2])) {
    const Scalar scalar{kinds.at(text[2]), static_cast<size_t>(text[3] - '0'), text[1] == '>'};
    if (scalar.is_supported()) return scalar;
  }
  refuse("{} holds {}, not plain numbers; save it as float32, uint8 or int64", file.string(),
         text.starts_with('[') ? "records" : text.substr(0, text.find(',')));
}

Shape parse_shape(std::string_view text, const Path& file) {
  if (!text.starts_with('(') || text.find(')') == std::string_view::npos) refuse_header(file);
  Shape shape;
  for (const std::string& part : split(text.substr(1, text.find(')') - 1), ',')) {
    const std::string_view digits = trim(part);
    if (digits.empty()) continue;
    int64_t size = -1;
    std::from_chars(digits.data(), digits.data() + digits.size(), size);
    if (size < 0) refuse_header(file);
    shape.push_back(size);
  }
  return shape;
}

}  // namespace

Array parse_npy(const Path& file, Bytes bytes) {
  Array array{.file = file, .data = std::move(bytes)};
  std::string_view& rest = array.data.view;
  if (!rest.starts_with(magic) || rest.size() < magic.size() + 6)
    refuse("{} is not an npy file", file.string());
  const size_t length_bytes = rest[magic.size()] == 1 ? 2 : 4;
  rest.remove_prefix(magic.size() + 2);
  int64_t length = 0;
  decode({Scalar::Kind::unsigned_integer, length_bytes}, rest.data(), 1, 1, &length);
  rest.remove_prefix(length_bytes);
  if (length > std::ssize(rest)) refuse_header(file);
  const std::string_view header = rest.substr(0, length);
  rest.remove_prefix(length);
  array.scalar = parse_scalar(field(header, "descr", file), file);
  array.fortran_order = field(header, "fortran_order", file).starts_with("True");
  array.shape = parse_shape(field(header, "shape", file), file);
  check_size(array);
  return array;
}

std::string npy_header(const Shape& shape) {
  constexpr size_t prefix_bytes = magic.size() + 4;
  constexpr size_t alignment = 64;
  std::string text = "{'descr': '<f4', 'fortran_order': False, 'shape': (";
  for (const int64_t size : shape) text += fmt::format("{},", size);
  text += ")}";
  text.append(alignment - 1 - (prefix_bytes + text.size()) % alignment, ' ') += '\n';
  return std::string(magic) + '\1' + '\0' + static_cast<char>(text.size() & 0xFF) +
         static_cast<char>(text.size() >> 8) + text;
}

}  // namespace trainer::formats

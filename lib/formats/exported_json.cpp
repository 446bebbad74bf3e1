#include "formats/exported_json.hpp"

#include <limits>

namespace trainer::formats::pt2 {

double number_of(const Json& json) {
  if (!json.is_string()) return json.get<double>();
  if (json == "Infinity") return std::numeric_limits<double>::infinity();
  if (json == "-Infinity") return -std::numeric_limits<double>::infinity();
  if (json == "NaN") return std::numeric_limits<double>::quiet_NaN();
  refuse("it is damaged: a number was expected");
}

void check_name(const std::string& name) {
  constexpr size_t longest_name = 500;
  if (name.size() > longest_name) refuse("it has a name over the limit of {} bytes", longest_name);
}

std::string name_of(const Json& json) {
  auto name = json.get<std::string>();
  check_name(name);
  return name;
}

Union union_of(const Json& json) {
  const auto& fields = json.get_ref<const Json::object_t&>();
  if (fields.size() != 1) refuse("it is damaged: an object with one key was expected");
  return {fields.begin()->first, fields.begin()->second};
}

Scalar scalar_of(const Json& scalar_type, const std::string& owner) {
  using enum Scalar::Kind;
  static const std::map<int64_t, Scalar> scalars{
      {1, {unsigned_integer, 1}}, {2, {signed_integer, 1}},    {3, {signed_integer, 2}},
      {4, {signed_integer, 4}},   {5, {signed_integer, 8}},    {6, {floating, 2}},
      {7, {floating, 4}},         {8, {floating, 8}},          {12, {boolean, 1}},
      {13, {bfloat, 2}},          {28, {unsigned_integer, 2}}, {34, {unsigned_integer, 4}},
      {35, {unsigned_integer, 8}}};
  const int64_t code = integer_of(scalar_type);
  if (const auto found = scalars.find(code); found != scalars.end()) return found->second;
  if (code >= 9 && code <= 11) refuse("{} is complex, which is not supported", owner);
  if (code >= 29 && code <= 33) refuse("{} is an 8-bit float, which is not supported", owner);
  refuse("{} has the unknown dtype {}", owner, code);
}

DType widened(const Scalar& scalar) {
  if (scalar.kind == Scalar::Kind::boolean) return DType::boolean;
  return scalar.is_integer() ? DType::i64 : DType::f32;
}

int64_t size_of_example(const Json& size) {
  const Union given = union_of(size);
  if (given.tag == "as_int") return integer_of(given.value);
  // A size that depends on the data, like that of `nonzero`, has no hint. The importer refuses its operator.
  const Json& hint = given.value.at("hint");
  return hint.is_null() ? 1 : integer_of(hint.at("as_int"));
}

ExportedProgram::Tensor tensor_of(const Json& meta, const std::string& owner) {
  constexpr int64_t strided = 7;
  if (integer_of(meta.at("layout")) != strided) refuse("{} is sparse, which is not supported", owner);
  ExportedProgram::Tensor tensor{.dtype = widened(scalar_of(meta.at("dtype"), owner))};
  for (const Json& size : list_of(meta.at("sizes"))) {
    tensor.shape.push_back(size_of_example(size));
    tensor.is_dynamic.push_back(size.contains("as_expr"));
  }
  for (const Json& stride : list_of(meta.at("strides"))) tensor.strides.push_back(size_of_example(stride));
  check_tensor(tensor, owner);
  return tensor;
}

void check_tensor(const ExportedProgram::Tensor& tensor, const std::string& owner) {
  constexpr size_t max_axes = 32;
  constexpr double max_elements = 0x1p40;
  const size_t rank = tensor.shape.size();
  if (rank > max_axes) refuse("{} is over the limit of {} axes", owner, max_axes);
  if (tensor.strides.size() != rank || tensor.is_dynamic.size() != rank)
    refuse("{} is damaged: its strides do not fit its shape", owner);
  double elements = 1;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (tensor.shape[axis] < 0 || tensor.strides[axis] < 0)
      refuse("{} is damaged: it has a negative size or stride", owner);
    elements *= static_cast<double>(std::max<int64_t>(tensor.shape[axis], 1));
    if (elements > max_elements || static_cast<double>(tensor.strides[axis]) > max_elements)
      refuse("{} is over the limit of 2^40 elements", owner);
  }
}

}  // namespace trainer::formats::pt2

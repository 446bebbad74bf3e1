#pragma once

#include "formats/exported_program.hpp"
#include "formats/json.hpp"
#include "formats/scalar.hpp"

/// The parts of the reader of torch.export archives. Their errors say what is wrong, and `reading` adds the
/// file's name.
namespace trainer::formats::pt2 {

inline constexpr size_t max_constant_bytes = 256 << 20;

/// Also takes "Infinity", "-Infinity" and "NaN".
double number_of(const Json& json);
/// Text of a limited length.
std::string name_of(const Json& json);
void check_name(const std::string& name);

/// PyTorch writes a union as an object with one key.
struct Union {
  std::string_view tag;
  const Json& value;
};
Union union_of(const Json& json);

/// From the schema's `ScalarType`. `owner` names what has that type in errors.
Scalar scalar_of(const Json& scalar_type, const std::string& owner);
DType widened(const Scalar& scalar);
/// From the schema's `TensorMeta`.
ExportedProgram::Tensor tensor_of(const Json& meta, const std::string& owner);
/// From the schema's `SymInt`: its value for the example inputs.
int64_t size_of_example(const Json& size);
/// Refuses a shape or strides that no tensor could have.
void check_tensor(const ExportedProgram::Tensor& tensor, const std::string& owner);

}  // namespace trainer::formats::pt2

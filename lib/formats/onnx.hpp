#pragma once

#include <variant>

#include "base/text.hpp"
#include "formats/safetensors.hpp"

namespace onnx {
class ModelProto;
}

namespace trainer::formats {

/// Builds a model of operator set 17, whose first axis, N, has any size.
class OnnxModel {
 public:
  using Attribute = std::variant<int64_t, float, std::string, std::vector<int64_t>>;
  using Attributes = std::map<std::string, Attribute>;

  OnnxModel();
  ~OnnxModel();

  /// The first axis of each `type` stands for N. Another axis has any size if `open_axes` gives it a name.
  void add_input(const std::string& name, const TensorType& type, const Strings& open_axes);
  void add_output(const std::string& name, const std::string& value, const TensorType& type,
                  const Strings& open_axes);

  /// The number that a Cast's `to` takes.
  static int64_t type_code(DType dtype);

  /// These give the new value's name.
  std::string add_node(const std::string& type, const Strings& inputs, const Attributes& attributes = {});
  std::string add_tensor(const std::string& name, const HostTensor& tensor);
  std::string add_constant(const HostTensor& tensor);
  std::string add_floats(const std::vector<float>& values, const Shape& shape);
  std::string add_scalar(float value) { return add_floats({value}, {}); }
  std::string add_integers(const std::vector<int64_t>& values);

  /// Atomically.
  void write(const Path& path, const Metadata& metadata);

 private:
  template <class T>
  std::string add_values(const std::vector<T>& values, const TensorType& type);
  void check_names() const;

  std::unique_ptr<onnx::ModelProto> model_;
};

}  // namespace trainer::formats

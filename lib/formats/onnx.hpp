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

  /// `sample` is the shape of the input, without N.
  explicit OnnxModel(const Shape& sample);
  ~OnnxModel();

  static constexpr const char* input = "input";

  /// These give the new value's name.
  std::string add_node(const std::string& type, const Strings& inputs, const Attributes& attributes = {});
  std::string add_tensor(const std::string& name, const HostTensor& tensor);
  std::string add_floats(const std::vector<float>& values);
  std::string add_integers(const std::vector<int64_t>& values);

  /// Makes `value` the output, and writes the model atomically.
  void write(const Path& path, const std::string& value, const Shape& sample, const Metadata& metadata);

 private:
  template <class T>
  std::string add_constant(const std::vector<T>& values, DType dtype);

  std::unique_ptr<onnx::ModelProto> model_;
};

}  // namespace trainer::formats

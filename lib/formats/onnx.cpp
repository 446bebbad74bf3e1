#include "formats/onnx.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"

namespace trainer::formats {
namespace {

constexpr int64_t operator_set = 17;
constexpr int64_t ir_version = 8;

/// A model is exported in fp32, whatever precision it was trained in.
onnx::TensorProto::DataType onnx_type(DType dtype) {
  if (is_floating(dtype)) return onnx::TensorProto::FLOAT;
  if (dtype == DType::boolean) return onnx::TensorProto::BOOL;
  return dtype == DType::i32 ? onnx::TensorProto::INT32 : onnx::TensorProto::INT64;
}

void describe(onnx::ValueInfoProto& value, const std::string& name, const TensorType& tensor,
              const Strings& open_axes) {
  value.set_name(name);
  onnx::TypeProto::Tensor& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx_type(tensor.dtype));
  type.mutable_shape()->add_dim()->set_dim_param("N");
  for (size_t axis = 1; axis < tensor.rank(); ++axis) {
    auto& dimension = *type.mutable_shape()->add_dim();
    open_axes[axis].empty() ? dimension.set_dim_value(tensor.shape[axis])
                            : dimension.set_dim_param(open_axes[axis]);
  }
}

struct SetAttribute {
  onnx::AttributeProto& attribute;

  void operator()(int64_t value) const {
    attribute.set_type(onnx::AttributeProto::INT);
    attribute.set_i(value);
  }
  void operator()(float value) const {
    attribute.set_type(onnx::AttributeProto::FLOAT);
    attribute.set_f(value);
  }
  void operator()(const std::string& value) const {
    attribute.set_type(onnx::AttributeProto::STRING);
    attribute.set_s(value);
  }
  void operator()(const std::vector<int64_t>& values) const {
    attribute.set_type(onnx::AttributeProto::INTS);
    for (const int64_t value : values) attribute.add_ints(value);
  }
};

}  // namespace

OnnxModel::OnnxModel() : model_(std::make_unique<onnx::ModelProto>()) {
  model_->set_ir_version(ir_version);
  model_->set_producer_name("trainer");
  model_->add_opset_import()->set_version(operator_set);
  model_->mutable_graph()->set_name("model");
}

OnnxModel::~OnnxModel() = default;

void OnnxModel::add_input(const std::string& name, const TensorType& type, const Strings& open_axes) {
  describe(*model_->mutable_graph()->add_input(), name, type, open_axes);
}

void OnnxModel::add_output(const std::string& name, const std::string& value, const TensorType& type,
                           const Strings& open_axes) {
  onnx::GraphProto& graph = *model_->mutable_graph();
  add_node("Identity", {value});
  graph.mutable_node()->rbegin()->set_output(0, name);
  describe(*graph.add_output(), name, type, open_axes);
}

int64_t OnnxModel::type_code(DType dtype) { return onnx_type(dtype); }

std::string OnnxModel::add_node(const std::string& type, const Strings& inputs,
                                const Attributes& attributes) {
  onnx::NodeProto& node = *model_->mutable_graph()->add_node();
  node.set_op_type(type);
  node.set_name(fmt::format("{}_{}", type, model_->graph().node_size()));
  node.add_output(node.name());
  for (const std::string& name : inputs) node.add_input(name);
  for (const auto& [name, value] : attributes) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    std::visit(SetAttribute{attribute}, value);
  }
  return node.name();
}

std::string OnnxModel::add_tensor(const std::string& name, const HostTensor& tensor) {
  onnx::TensorProto& stored = *model_->mutable_graph()->add_initializer();
  stored.set_name(name);
  stored.set_data_type(onnx_type(tensor.type.dtype));
  for (const int64_t size : tensor.type.shape) stored.add_dims(size);
  stored.set_raw_data(tensor.data.data(), tensor.data.size());
  return name;
}

template <class T>
std::string OnnxModel::add_values(const std::vector<T>& values, const TensorType& type) {
  HostTensor tensor(type);
  std::copy(values.begin(), values.end(), tensor.as<T>().begin());
  return add_constant(tensor);
}

std::string OnnxModel::add_constant(const HostTensor& tensor) {
  return add_tensor(fmt::format("constant_{}", model_->graph().initializer_size()), tensor);
}

std::string OnnxModel::add_floats(const std::vector<float>& values, const Shape& shape) {
  return add_values(values, {shape});
}

std::string OnnxModel::add_integers(const std::vector<int64_t>& values) {
  return add_values(values, {{std::ssize(values)}, DType::i64});
}

// Users name the inputs and outputs, and ONNX has one namespace for all values.
void OnnxModel::check_names() const {
  std::set<std::string> names;
  const auto claim = [&](const std::string& name) {
    if (!names.insert(name).second)
      refuse("ONNX needs a different name for each input and output, but {} is used twice", name);
  };
  for (const auto& input : model_->graph().input()) claim(input.name());
  for (const auto& tensor : model_->graph().initializer()) claim(tensor.name());
  for (const auto& node : model_->graph().node()) claim(node.output(0));
}

void OnnxModel::write(const Path& path, const Metadata& metadata) {
  check_names();
  for (const auto& [key, text] : metadata) {
    onnx::StringStringEntryProto& entry = *model_->add_metadata_props();
    entry.set_key(key);
    entry.set_value(text);
  }
  if (model_->ByteSizeLong() > INT32_MAX)
    refuse("the model is over ONNX's limit of 2 GiB for one file; export it as .safetensors");
  write_atomically(path, {model_->SerializeAsString()});
}

}  // namespace trainer::formats

#include "formats/onnx.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>

#include "base/error.hpp"

namespace trainer::formats {
namespace {

constexpr int64_t operator_set = 17;
constexpr int64_t ir_version = 8;

void describe(onnx::ValueInfoProto& value, const std::string& name, const Shape& sample) {
  value.set_name(name);
  onnx::TypeProto::Tensor& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  type.mutable_shape()->add_dim()->set_dim_param("N");
  for (const int64_t size : sample) type.mutable_shape()->add_dim()->set_dim_value(size);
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

OnnxModel::OnnxModel(const Shape& sample) : model_(std::make_unique<onnx::ModelProto>()) {
  model_->set_ir_version(ir_version);
  model_->set_producer_name("trainer");
  model_->add_opset_import()->set_version(operator_set);
  model_->mutable_graph()->set_name("model");
  describe(*model_->mutable_graph()->add_input(), input, sample);
}

OnnxModel::~OnnxModel() = default;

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
  stored.set_data_type(tensor.type.dtype == DType::i64 ? onnx::TensorProto::INT64 : onnx::TensorProto::FLOAT);
  for (const int64_t size : tensor.type.shape) stored.add_dims(size);
  stored.set_raw_data(tensor.data.data(), tensor.data.size());
  return name;
}

template <class T>
std::string OnnxModel::add_constant(const std::vector<T>& values, DType dtype) {
  HostTensor tensor({{std::ssize(values)}, dtype});
  std::copy(values.begin(), values.end(), tensor.as<T>().begin());
  return add_tensor(fmt::format("constant_{}", model_->graph().initializer_size()), tensor);
}

std::string OnnxModel::add_floats(const std::vector<float>& values) {
  return add_constant(values, DType::f32);
}

std::string OnnxModel::add_integers(const std::vector<int64_t>& values) {
  return add_constant(values, DType::i64);
}

void OnnxModel::write(const Path& path, const std::string& value, const Shape& sample,
                      const Metadata& metadata) {
  onnx::GraphProto& graph = *model_->mutable_graph();
  add_node("Identity", {value});
  graph.mutable_node()->rbegin()->set_output(0, "output");
  describe(*graph.add_output(), "output", sample);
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

#include "formats/exported_text.hpp"

#include <zlib.h>

#include <charconv>
#include <cmath>
#include <set>

namespace trainer::formats::pt2 {
namespace {

using Program = ExportedProgram;

constexpr int64_t text_version = 1;

const char* dtype_to_text(DType dtype) {
  if (dtype == DType::boolean) return "bool";
  return dtype == DType::i64 ? "int" : "float";
}

DType dtype_from_text(const Json& json) {
  for (const DType dtype : {DType::f32, DType::i64, DType::boolean}) {
    if (json == dtype_to_text(dtype)) return dtype;
  }
  refuse("it is damaged: a dtype was expected");
}

/// Deflated, since most large constants are masks, and then in hexadecimal.
std::string constant_to_text(const HostTensor& tensor) {
  uLongf size = compressBound(tensor.data.size());
  std::vector<Bytef> deflated(size);
  if (compress(deflated.data(), &size, reinterpret_cast<const Bytef*>(tensor.data.data()),
               tensor.data.size()) != Z_OK)
    throw std::bad_alloc();
  std::string text;
  for (size_t i = 0; i < size; ++i) fmt::format_to(std::back_inserter(text), "{:02x}", deflated[i]);
  return text;
}

HostTensor constant_from_text(const std::string& text, const TensorType& type, const std::string& name) {
  constexpr int hexadecimal = 16;
  std::vector<Bytef> deflated(text.size() / 2);
  bool is_intact = true;
  for (size_t i = 0; i < deflated.size(); ++i) {
    const char* digits = &text[2 * i];
    is_intact = is_intact && std::from_chars(digits, digits + 2, deflated[i], hexadecimal).ptr == digits + 2;
  }
  HostTensor tensor(type);
  uLongf size = tensor.data.size();
  is_intact = is_intact &&
              uncompress(reinterpret_cast<Bytef*>(tensor.data.data()), &size, deflated.data(),
                         deflated.size()) == Z_OK &&
              size == tensor.data.size();
  if (type.dtype == DType::boolean)
    is_intact =
        is_intact && std::ranges::all_of(tensor.data, [](std::byte byte) { return byte <= std::byte{1}; });
  if (!is_intact) refuse("it is damaged: the values of {} cannot be read", name);
  return tensor;
}

Json argument_to_json(const Program::Argument& argument) {
  using enum Program::Argument::Kind;
  switch (argument.kind) {
    case none: return nullptr;
    case value: return argument.text;
    case integer: return argument.integer;
    case boolean: return argument.integer != 0;
    case text: return {{"text", argument.text}};
    case dtype: return {{"dtype", dtype_to_text(argument.dtype)}};
    case other: return Json::object();
    case number:
      if (std::isfinite(argument.number)) return argument.number;
      if (std::isnan(argument.number)) return {{"number", "NaN"}};
      return {{"number", argument.number > 0 ? "Infinity" : "-Infinity"}};
    case list: break;
  }
  Json items = Json::array();
  for (const Program::Argument& item : argument.items) items.push_back(argument_to_json(item));
  return items;
}

Json node_to_json(const Program::Node& node) {
  Json arguments = Json::array();
  for (const auto& [name, argument] : node.arguments)
    arguments.push_back(Json::array({name, argument_to_json(argument)}));
  Json modules = Json::array();
  for (const Program::Module& module : node.modules)
    modules.push_back(Json::array({module.path, module.type}));
  Json json{{"target", node.target},
            {"arguments", arguments},
            {"results", node.results},
            {"modules", modules},
            {"grad", node.has_gradient}};
  if (!node.allows_half) json["half"] = false;
  return json;
}

Json state_to_json(const Program::State& state) {
  Json json{{"value", state.value},
            {"name", state.name},
            {"parameter", state.is_parameter},
            {"grad", state.requires_grad}};
  if (!state.tied_to.empty()) json["tied_to"] = state.tied_to;
  if (state.constant) json["constant"] = constant_to_text(*state.constant);
  return json;
}

Json ports_to_json(const std::vector<Program::Port>& ports) {
  Json json = Json::array();
  for (const Program::Port& port : ports) json.push_back(Json::array({port.name, port.value}));
  return json;
}

/// Reads the parts in the order in which their values are made.
class TextReader {
 public:
  Program read(const Json& json) && {
    for (const auto& [value, tensor] : json.at("tensors").get_ref<const Json::object_t&>())
      add_tensor(value, tensor);
    for (const Json& state : list_of(json.at("state"))) add_state(state);
    program_.inputs = read_ports(json.at("inputs"), "inputs");
    for (const Program::Port& input : program_.inputs) make(input.value);
    for (const Json& node : list_of(json.at("nodes"))) add_node(node);
    program_.outputs = read_ports(json.at("outputs"), "outputs");
    for (const auto& [value, tensor] : program_.tensors) require_made(value);
    return std::move(program_);
  }

 private:
  void make(const std::string& value) {
    if (value.empty() || !made_.insert(value).second)
      refuse("it is damaged: the value \"{}\" is made twice or has no name", value);
  }

  void require_made(const std::string& value) const {
    if (!made_.contains(value)) refuse("it is damaged: the value {} is read before it is made", value);
  }

  const Program::Tensor& tensor_named(const std::string& value) const {
    const auto found = program_.tensors.find(value);
    if (found == program_.tensors.end()) refuse("it is damaged: the value {} has no shape", value);
    return found->second;
  }

  void add_tensor(const std::string& value, const Json& json) {
    check_name(value);
    Program::Tensor& tensor = program_.tensors[value];
    tensor.dtype = dtype_from_text(json.at(0));
    for (const Json& size : list_of(json.at(1))) tensor.shape.push_back(integer_of(size));
    for (const Json& stride : list_of(json.at(2))) tensor.strides.push_back(integer_of(stride));
    for (const Json& flag : list_of(json.at(3))) tensor.is_dynamic.push_back(flag.get<bool>());
    check_tensor(tensor, value);
  }

  void add_state(const Json& json) {
    Program::State state{name_of(json.at("value")), name_of(json.at("name")),
                         json.at("parameter").get<bool>(), json.at("grad").get<bool>(),
                         name_of(json.value("tied_to", Json("")))};
    make(state.value);
    const Program::Tensor& tensor = tensor_named(state.value);
    const TensorType type{tensor.shape, tensor.dtype};
    if (state.requires_grad && (type.dtype != DType::f32 || !state.is_parameter))
      refuse("it is damaged: {} cannot have a gradient", state.name);
    if (!state.tied_to.empty()) {
      const auto earlier = stored_.find(state.tied_to);
      if (earlier == stored_.end() || earlier->second != type)
        refuse("it is damaged: {} cannot be tied to {}", state.name, state.tied_to);
    }
    if (json.contains("constant")) {
      constant_bytes_ += type.bytes();
      if (constant_bytes_ > max_constant_bytes)
        refuse("its constants are over the limit of {} MiB", max_constant_bytes >> 20);
      state.constant =
          constant_from_text(json.at("constant").get_ref<const std::string&>(), type, state.name);
    } else if (state.name.empty() || !stored_.emplace(state.name, type).second) {
      refuse("it is damaged: the tensor \"{}\" is listed twice or has no name", state.name);
    }
    program_.state.push_back(std::move(state));
  }

  std::vector<Program::Port> read_ports(const Json& json, std::string_view kind) const {
    std::vector<Program::Port> ports;
    std::set<std::string> names;
    for (const Json& entry : list_of(json)) {
      const Program::Port& port =
          ports.emplace_back(Program::Port{name_of(entry.at(0)), name_of(entry.at(1))});
      if (!names.insert(port.name).second) refuse("two of its {} are named {}", kind, port.name);
      tensor_named(port.value);
    }
    return ports;
  }

  Program::Argument read_argument(const Json& json) const {
    using enum Program::Argument::Kind;
    if (json.is_null()) return {};
    if (json.is_boolean()) return {.kind = boolean, .integer = json.get<bool>() ? 1 : 0};
    if (json.is_number_float()) return {.kind = number, .number = json.get<double>()};
    if (json.is_number()) return {.kind = integer, .integer = integer_of(json)};
    if (json.is_string()) {
      require_made(name_of(json));
      return {.kind = value, .text = name_of(json)};
    }
    if (json.is_array()) {
      Program::Argument argument{.kind = list};
      for (const Json& item : json) argument.items.push_back(read_argument(item));
      return argument;
    }
    if (json.empty()) return {.kind = other};
    if (json.contains("text")) return {.kind = text, .text = json.at("text").get<std::string>()};
    if (json.contains("dtype")) return {.kind = dtype, .dtype = dtype_from_text(json.at("dtype"))};
    return {.kind = number, .number = number_of(json.at("number"))};
  }

  void add_node(const Json& json) {
    Program::Node node{.target = name_of(json.at("target")),
                       .has_gradient = json.at("grad").get<bool>(),
                       .allows_half = json.value("half", true)};
    for (const Json& argument : list_of(json.at("arguments")))
      node.arguments.emplace_back(name_of(argument.at(0)), read_argument(argument.at(1)));
    for (const Json& result : list_of(json.at("results"))) {
      node.results.push_back(name_of(result));
      if (!node.results.back().empty()) make(node.results.back());
    }
    for (const Json& module : list_of(json.at("modules")))
      node.modules.push_back({name_of(module.at(0)), name_of(module.at(1))});
    program_.nodes.push_back(std::move(node));
  }

  Program program_;
  std::set<std::string> made_;
  std::map<std::string, TensorType> stored_;  ///< The state_dict so far.
  size_t constant_bytes_ = 0;
};

}  // namespace

std::string to_text(const ExportedProgram& program) {
  Json json{{"version", text_version},
            {"inputs", ports_to_json(program.inputs)},
            {"outputs", ports_to_json(program.outputs)},
            {"state", Json::array()},
            {"nodes", Json::array()},
            {"tensors", Json::object()}};
  for (const Program::State& state : program.state) json["state"].push_back(state_to_json(state));
  for (const Program::Node& node : program.nodes) json["nodes"].push_back(node_to_json(node));
  for (const auto& [value, tensor] : program.tensors)
    json["tensors"][value] =
        Json::array({dtype_to_text(tensor.dtype), tensor.shape, tensor.strides, tensor.is_dynamic});
  return json.dump();
}

ExportedProgram from_text(std::string_view text) {
  constexpr size_t max_mebibytes = 32;
  if (text.size() > max_mebibytes << 20) {
    refuse(
        "its graph and constants are over the limit of {} MiB that a checkpoint keeps; make large constants "
        "persistent buffers",
        max_mebibytes);
  }
  const Json json = parse_json(text);
  if (const int64_t version = integer_of(json.at("version")); version != text_version)
    refuse("its graph has version {}, but this trainer reads version {}", version, text_version);
  return TextReader().read(json);
}

}  // namespace trainer::formats::pt2

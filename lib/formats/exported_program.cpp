#include "formats/exported_program.hpp"

#include "formats/exported_archive.hpp"
#include "formats/exported_names.hpp"
#include "formats/exported_nodes.hpp"
#include "formats/exported_text.hpp"

namespace trainer::formats {
namespace pt2 {
namespace {

/// Follows the archive's signature, which says what each input and output of the graph is.
class ProgramReader {
 public:
  explicit ProgramReader(const Archive& archive)
      : archive_(archive), module_(archive.model.at("graph_module")) {}

  ExportedProgram read() && {
    const Json& signature = module_.at("signature");
    check_outputs(signature.at("output_specs"));
    read_inputs(signature.at("input_specs"));
    const std::vector<ExportedProgram::Argument> outputs = read_nodes(module_.at("graph"), program_);
    const Strings names = output_names(module_);
    if (names.size() != outputs.size()) refuse("it is damaged: its outputs do not fit its signature");
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].kind == ExportedProgram::Argument::Kind::value &&
          program_.tensors.contains(outputs[i].text))
        program_.outputs.push_back({names[i], outputs[i].text});
    }
    for (ExportedProgram::State& state : program_.state) describe(state);
    check_overlaps();
    return std::move(program_);
  }

 private:
  static void check_outputs(const Json& specs) {
    for (const Json& spec : list_of(specs)) {
      const std::string_view kind = union_of(spec).tag;
      if (kind.ends_with("_mutation")) {
        refuse(
            "its graph returns changes to its buffers or inputs, as after run_decompositions(); save the "
            "result of torch.export.export as it is");
      }
      if (kind != "user_output") refuse("its graph has a {:.100} output, which is not supported", kind);
    }
  }

  void read_inputs(const Json& specs) {
    const Strings names = input_names(module_);
    size_t count = 0;
    for (const Json& json : list_of(specs)) {
      const Union spec = union_of(json);
      if (spec.tag != "user_input" && spec.tag != "constant_input") {
        add_state(spec);
      } else if (count++ < names.size() && spec.tag == "user_input") {
        add_input(names[count - 1], spec.value.at("arg"));
      }
    }
    if (count != names.size()) refuse("it is damaged: its inputs do not fit its signature");
  }

  void add_input(const std::string& name, const Json& json) {
    const ExportedProgram::Argument argument = argument_of(json);
    if (argument.kind != ExportedProgram::Argument::Kind::value) return;
    if (!json.contains("as_tensor"))
      refuse("its input {} is a dynamic number; make it a tensor or a constant", name);
    program_.inputs.push_back({name, argument.text});
  }

  void add_state(const Union& spec) {
    if (spec.tag != "parameter" && spec.tag != "buffer" && spec.tag != "tensor_constant")
      refuse("its graph has a {:.100} input, which is not supported", spec.tag);
    ExportedProgram::State state{.value = name_of(spec.value.at("arg").at("name")),
                                 .name = name_of(spec.value.at(fmt::format("{}_name", spec.tag))),
                                 .is_parameter = spec.tag == "parameter"};
    if (spec.tag == "tensor_constant" || (spec.tag == "buffer" && !spec.value.at("persistent").get<bool>()))
      state.constant.emplace();
    program_.state.push_back(std::move(state));
  }

  /// Adds what the tables of weights and constants say.
  void describe(ExportedProgram::State& state) {
    const Payloads& payloads = state.constant ? archive_.constants : archive_.weights;
    const auto found = payloads.find(state.name);
    const auto tensor = program_.tensors.find(state.value);
    if (found == payloads.end() || tensor == program_.tensors.end())
      refuse("it is damaged: the values of {} are missing", state.name);
    const Payload& payload = found->second;
    if (tensor->second.shape != payload.view.shape || tensor->second.dtype != widened(payload.scalar))
      refuse("it is damaged: {} is stored with another shape or dtype than the graph's", state.name);
    state.requires_grad = state.is_parameter && payload.requires_grad;
    if (state.constant) {
      state.constant = read_constant(state.name, payload);
    } else if (claimed_count(payload.view.shape) > 0) {
      tie(state, payload);
    }
  }

  void tie(ExportedProgram::State& state, const Payload& payload) {
    const StorageView& view = payload.view;
    const auto [first, is_new] =
        views_.try_emplace({payload.storage, view.offset, view.shape, view.strides}, &state);
    if (!is_new) state.tied_to = first->second->name;
  }

  /// Each tensor is trained on its own, so an update of one would not reach another that overlaps it.
  void check_overlaps() const {
    struct Reach {
      const ExportedProgram::State* state = nullptr;
      int64_t end = 0;
    };
    // Among the views so far of each storage, which come in the order of their offsets: the one that reaches
    // furthest, and the trained one that does.
    std::map<std::string, std::pair<Reach, Reach>> furthest;
    for (const auto& [key, state] : views_) {
      const Payload& payload = archive_.weights.at(state->name);
      auto& [of_all, of_trained] = furthest[payload.storage];
      if (const Reach& other = state->requires_grad ? of_all : of_trained; payload.view.offset < other.end) {
        refuse(
            "{} and {} are different views of the same values; clone one, or keep one parameter and take "
            "the view in forward",
            other.state->name, state->name);
      }
      const Reach own{state, static_cast<int64_t>(payload.view.last_position()) + 1};
      if (own.end > of_all.end) of_all = own;
      if (own.end > of_trained.end && state->requires_grad) of_trained = own;
    }
  }

  HostTensor read_constant(const std::string& name, const Payload& payload) {
    const auto [storage, is_new] = storages_.try_emplace(payload.storage);
    const TensorType type{payload.view.shape, widened(payload.scalar)};
    if (is_new) stored_bytes_ += std::min(archive_.zip.size(payload.storage), max_constant_bytes + 1);
    constant_bytes_ += type.bytes();
    if (std::max(stored_bytes_, constant_bytes_) > max_constant_bytes) {
      refuse("with {}, its constants are over the limit of {} MiB; make the large ones persistent buffers",
             name, max_constant_bytes >> 20);
    }
    if (is_new) storage->second = archive_.zip.read(payload.storage);
    return payload.view.read(storage->second.view, payload.scalar, type.dtype, name);
  }

  const Archive& archive_;
  const Json& module_;
  ExportedProgram program_;
  /// The first tensor with each storage, offset, shape and strides.
  std::map<std::tuple<std::string, int64_t, Shape, Shape>, const ExportedProgram::State*> views_;
  std::map<std::string, Bytes> storages_;
  size_t stored_bytes_ = 0;
  size_t constant_bytes_ = 0;
};

}  // namespace
}  // namespace pt2

std::string read_exported_graph(const Path& path) {
  std::string text =
      reading(path.string(), [&] { return pt2::to_text(pt2::ProgramReader(pt2::Archive(path)).read()); });
  // Every check and limit of the text applies now, and not first when a checkpoint is opened.
  parse_exported_graph(text, path.string());
  return text;
}

ExportedProgram parse_exported_graph(std::string_view text, const std::string& source) {
  return reading(source, [&] { return pt2::from_text(text); });
}

}  // namespace trainer::formats

#include "models/input_usage.hpp"

#include <algorithm>

#include "data/batch.hpp"
#include "models/layer_table.hpp"

namespace trainer::models {
namespace {

/// Which of the data's inputs a value still is, by their positions.
struct Flow {
  std::set<size_t> unshaped;  ///< Those that have only met layers that work on any shape.
  std::set<size_t> integers;  ///< Those that have only met layers that keep integers.

  void add(const Flow& other) {
    unshaped.insert(other.unshaped.begin(), other.unshaped.end());
    integers.insert(other.integers.begin(), other.integers.end());
  }
};

/// The first layers that care about an input's shape or type.
struct Readers {
  bool as_image = false;
  bool as_tensor = false;
  std::optional<config::Place> embedding;
};

/// Visits the layers in the order of a trace. It passes over names that match nothing, and stops in a model
/// that is too large; the trace then reports either.
class FlowWalk {
 public:
  struct Visited {
    const Wiring* layer;  ///< The one that it shares, if it shares one.
    Flow output;
  };

  FlowWalk(const Wiring& model, const Strings& names) : readers(names.size()), names_(names) {
    const Flow input = names.size() == 1 ? Flow{{0}, {0}} : Flow();
    visit(model, "", "", input, input);
  }

  std::vector<Readers> readers;
  std::map<std::string, Visited> visited;  ///< By path.

 private:
  Flow visit(const Wiring& entry, const std::string& container, const std::string& path,
             const Flow& outer_input, const Flow& previous) {
    constexpr int64_t max_visits = 100'000;
    if (find_input(entry.name))
      entry.place.refuse(fmt::format("{} is also one of the data's inputs; rename one of them", entry.name));
    const Wiring* layer = entry.shares ? find_shared(container, entry.shares->name) : &entry;
    if (layer == nullptr || ++visits_ > max_visits) return {};
    std::vector<Flow> given(entry.inputs.empty() ? 1 : 0, previous);
    for (const nn::Reference& input : entry.inputs)
      given.push_back(input.name == data::default_input ? outer_input : find(container, input.name));
    Flow flow;
    if (layer->arguments.empty()) {
      for (const Flow& part : given) flow.add(part);
      flow = apply(*layer, path, std::move(flow));
    } else {
      apply_exported(*layer, given, entry.inputs.empty());
    }
    visited[path] = {layer, flow};
    return flow;
  }

  Flow apply(const Wiring& layer, const std::string& path, Flow flow) {
    if (layer.children.empty()) return apply_leaf(layer, input_kind(layer.type), std::move(flow));
    if (!layer.repeat) return apply_children(layer, path, flow);
    for (int64_t copy = 0; copy < *layer.repeat; ++copy) {
      const std::string copy_path = dotted(path, std::to_string(copy));
      flow = apply_children(layer, copy_path, flow);
      visited[copy_path] = {&layer, flow};
    }
    return flow;
  }

  Flow apply_children(const Wiring& layer, const std::string& path, const Flow& input) {
    Flow previous = input;
    for (const auto& child : layer.children)
      previous = visit(*child, path, dotted(path, child->name), input, previous);
    return layer.output ? find(path, layer.output->name) : previous;
  }

  /// It takes the data's inputs by name, unless it is given one tensor for each argument.
  void apply_exported(const Wiring& layer, const std::vector<Flow>& given, bool follows_previous) {
    for (size_t i = 0; i < layer.arguments.size(); ++i) {
      const auto& [name, kind] = layer.arguments[i];
      const bool is_given =
          given.size() == layer.arguments.size() || (i == 0 && layer.needs_only_first_argument);
      Flow flow = is_given ? given[i] : Flow();
      const bool is_first_layer = follows_previous && visited.empty();
      if (const auto input = find_input(name);
          input && (given.size() != layer.arguments.size() || is_first_layer))
        flow = {{*input}, {*input}};
      apply_leaf(layer, kind, flow);
    }
  }

  Flow apply_leaf(const Wiring& layer, InputKind kind, Flow flow) {
    if (kind == InputKind::none) return {};
    for (const size_t input : flow.unshaped) {
      readers[input].as_image |= kind == InputKind::image;
      readers[input].as_tensor |= kind == InputKind::tensor;
    }
    for (const size_t input : flow.integers) {
      if (kind == InputKind::ids && !readers[input].embedding) readers[input].embedding = layer.place;
    }
    if (kind != InputKind::any) flow.unshaped.clear();
    if (!layer.arguments.empty() || !keeps_integers(layer.type)) flow.integers.clear();
    return flow;
  }

  std::optional<size_t> find_input(const std::string& name) const {
    const auto found = std::find(names_.begin(), names_.end(), name);
    return found == names_.end() ? std::nullopt : std::optional<size_t>(found - names_.begin());
  }

  Flow find(const std::string& container, const std::string& name) const {
    if (const auto input = find_input(name)) return {{*input}, {*input}};
    const auto found = visited.find(dotted(container, name));
    return found == visited.end() ? Flow() : found->second.output;
  }

  const Wiring* find_shared(const std::string& container, const std::string& name) const {
    for (Strings outer = split(container, '.');; outer.pop_back()) {
      if (const auto found = visited.find(dotted(join(outer, "."), name)); found != visited.end())
        return found->second.layer;
      if (outer.empty()) return nullptr;
    }
  }

  Strings names_;
  int64_t visits_ = 0;
};

}  // namespace

std::vector<data::InputUsage> find_input_usage(const Wiring& model, const Strings& names) {
  using Kind = data::InputUsage::Kind;
  const FlowWalk walk(model, names);
  std::vector<data::InputUsage> usage;
  for (size_t i = 0; i < names.size(); ++i) {
    const Readers& readers = walk.readers[i];
    // A model's only input is an image unless a layer says otherwise, and one of several only if a layer says
    // so.
    const bool is_image = !readers.as_tensor && (readers.as_image || names.size() == 1);
    usage.push_back({names[i],
                     readers.embedding ? Kind::ids
                     : is_image        ? Kind::image
                                       : Kind::tensor,
                     readers.embedding ? readers.embedding->to_string() : ""});
  }
  return usage;
}

config::Place find_place(const Wiring& model, const std::string& path) {
  const FlowWalk walk(model, {});
  const auto found = walk.visited.find(path);
  return found == walk.visited.end() ? model.place : found->second.layer->place;
}

}  // namespace trainer::models

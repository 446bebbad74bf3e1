#include "nn/weights.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/log.hpp"
#include "formats/exported_program.hpp"

namespace trainer::nn {
namespace {

bool is_checkpoint(const formats::SafetensorsFile& file) {
  return file.metadata().contains("format_version") && file.has_checksum();
}

formats::StoredTensors under(const std::string& prefix, const formats::StoredTensors& tensors) {
  formats::StoredTensors found;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(prefix)) found[name.substr(prefix.size())] = tensor;
  }
  return found;
}

formats::StoredTensors read_safetensors(const Path& path, const std::string& prefix) {
  const auto file = std::make_shared<const formats::SafetensorsFile>(path);
  formats::StoredTensors tensors;
  for (const auto& entry : file->entries())
    tensors[entry.first] = {entry.second.shape,
                            [file, name = entry.first](DType dtype) { return file->read(name, dtype); }};
  if (!is_checkpoint(*file)) return under(prefix, tensors);
  if (!file->checksum_matches()) refuse("{} is damaged: its checksum does not match", path.string());
  const formats::StoredTensors of_model = under(std::string(checkpoint_prefix) + prefix, tensors);
  return of_model.empty() && prefix.starts_with(checkpoint_prefix) ? under(prefix, tensors) : of_model;
}

formats::StoredTensors read_weights(const Path& path, const std::string& prefix) {
  const Bytes bytes = map_file(path);
  if (formats::is_safetensors(bytes.view)) return read_safetensors(path, prefix);
  if (formats::is_exported_archive(path)) return under(prefix, formats::read_exported_weights(path));
  if (formats::is_torch_file(bytes.view)) return under(prefix, formats::read_torch_file(path));
  refuse("{} is not a safetensors file, nor one that torch.save wrote", path.string());
}

formats::StoredTensors read_shards(const Path& index, const std::string& prefix) {
  std::map<std::string, formats::StoredTensors> shards;
  formats::StoredTensors tensors;
  for (const auto& [name, file] : formats::read_shard_index(index)) {
    const Path path = index.parent_path() / file;
    if (!shards.contains(file)) shards[file] = read_weights(path, "");
    const auto tensor = shards.at(file).find(name);
    if (tensor == shards.at(file).end())
      refuse("{} lacks {}, which {} lists", path.string(), name, index.filename().string());
    tensors.insert(*tensor);
  }
  return under(prefix, tensors);
}

std::string hint_at_prefix(const std::string& wanted, const Strings& offered) {
  for (const std::string& name : offered) {
    if (name.ends_with("." + wanted)) {
      return fmt::format("; it has {}, so try prefix: {}", name, name.substr(0, name.size() - wanted.size()));
    }
  }
  return "; list in skip what should start fresh";
}

}  // namespace

WeightsFile::WeightsFile(const config::Value& value) : place_(value.place()) {
  if (!value.is_map()) {
    path_ = value.input_path();
    return;
  }
  const config::Section keys = value.section();
  path_ = keys.require("path").input_path();
  if (const auto prefix = keys.find("prefix"); prefix && !prefix->is("")) {
    prefix_ = prefix->text();
    if (!prefix_.ends_with('.')) prefix_ += '.';
  }
  if (const auto skip = keys.find("skip")) {
    for (const config::Value& glob : skip->items()) skips_.push_back({glob.text(), glob.place()});
  }
}

void WeightsFile::read_into(formats::NamedTensors& values, const Tensors& tensors,
                            const std::string& layer_prefix) const {
  const formats::StoredTensors file = open();
  Strings unused;
  for (const auto& [name, tensor] : file) unused.push_back(name);
  Strings all_names = unused;
  Strings missing;
  std::set<std::string> used;
  const std::string own_prefix = layer_prefix.empty() ? "" : layer_prefix + ".";
  for (const Tensor& tensor : tensors.all()) {
    if (!tensor.name.starts_with(own_prefix)) continue;
    const std::string name = all_names.emplace_back(tensor.name.substr(own_prefix.size()));
    if (tensor.is_tied) used.insert(name);
    if (tensor.is_tied || skips(name)) continue;
    const auto entry = file.find(name);
    if (entry == file.end()) {
      // Older files have no counter, and PyTorch accepts them too.
      if (!name.ends_with("num_batches_tracked")) missing.push_back(name);
      continue;
    }
    if (entry->second.shape != tensor.shape()) {
      place_.refuse(fmt::format("{} is {} in {}, but {} in the model; list it in skip to start it fresh",
                                name, to_string(entry->second.shape), path_.string(),
                                to_string(tensor.shape())));
    }
    const HostTensor& value = values[tensor.name] = entry->second.read(tensor.variable.type.dtype);
    if (!tensor.can_hold(value))
      place_.refuse(fmt::format("{} in {} holds NaN or infinity", name, path_.string()));
    used.insert(name);
  }
  std::erase_if(unused, [&](const std::string& name) { return used.contains(name); });
  if (!missing.empty())
    place_.refuse(
        fmt::format("{} lacks {}{}", path_.string(), join_some(missing), hint_at_prefix(missing[0], unused)));
  check_skips(all_names);
  std::erase_if(unused, [this](const std::string& name) { return skips(name); });
  if (!unused.empty())
    log::warning("{}: unused in {}: {}", place_.to_string(), path_.string(), join_some(unused));
}

formats::StoredTensors WeightsFile::open() const {
  try {
    return lowercase(path_.extension().string()) == ".json" ? read_shards(path_, prefix_)
                                                            : read_weights(path_, prefix_);
  } catch (const InputError& error) {
    place_.refuse(error.what());
  }
}

bool WeightsFile::skips(const std::string& name) const {
  return std::any_of(skips_.begin(), skips_.end(),
                     [&](const Skip& skip) { return matches_glob(skip.glob, name); });
}

void WeightsFile::check_skips(const Strings& names) const {
  for (const Skip& skip : skips_) {
    if (std::none_of(names.begin(), names.end(),
                     [&](const std::string& name) { return matches_glob(skip.glob, name); })) {
      skip.place.refuse(fmt::format("{} matches no tensor of the layer or the file", skip.glob));
    }
  }
}

}  // namespace trainer::nn

#include "model/weights.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"

namespace trainer::model {
namespace {

bool is_checkpoint(const formats::SafetensorsFile& file) {
  return file.metadata().contains("format_version") && file.metadata().contains("checksum");
}

Strings names_under(const formats::SafetensorsFile& file, const std::string& prefix) {
  Strings names;
  for (const auto& [name, entry] : file.entries()) {
    if (name.starts_with(prefix)) names.push_back(name.substr(prefix.size()));
  }
  return names;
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
  const formats::SafetensorsFile file = open();
  std::string prefix = prefix_;
  if (is_checkpoint(file) && (!prefix.starts_with(checkpoint_prefix) ||
                              !names_under(file, std::string(checkpoint_prefix) + prefix).empty())) {
    prefix.insert(0, checkpoint_prefix);
  }
  Strings unused = names_under(file, prefix);
  Strings all_names = unused;
  Strings missing;
  const std::string own_prefix = layer_prefix.empty() ? "" : layer_prefix + ".";
  for (const Tensor& tensor : tensors.all()) {
    if (!tensor.name.starts_with(own_prefix)) continue;
    const std::string name = all_names.emplace_back(tensor.name.substr(own_prefix.size()));
    if (skips(name)) continue;
    const auto entry = file.entries().find(prefix + name);
    if (entry == file.entries().end()) {
      // Older files have no counter, and PyTorch accepts them too.
      if (!name.ends_with("num_batches_tracked")) missing.push_back(name);
      continue;
    }
    if (entry->second.shape != tensor.shape()) {
      place_.refuse(fmt::format("{} is {} in {}, but {} in the model; list it in skip to start it fresh",
                                name, to_string(entry->second.shape), path_.string(),
                                to_string(tensor.shape())));
    }
    const HostTensor& value = values[tensor.name] = file.read(entry->first, tensor.variable.type.dtype);
    if (!all_finite(value))
      place_.refuse(fmt::format("{} in {} holds NaN or infinity", name, path_.string()));
    std::erase(unused, name);
  }
  if (!missing.empty())
    place_.refuse(
        fmt::format("{} lacks {}{}", path_.string(), join_some(missing), hint_at_prefix(missing[0], unused)));
  check_skips(all_names);
  std::erase_if(unused, [this](const std::string& name) { return skips(name); });
  if (!unused.empty())
    log::warning("{}: unused in {}: {}", place_.to_string(), path_.string(), join_some(unused));
}

formats::SafetensorsFile WeightsFile::open() const {
  try {
    formats::SafetensorsFile file(path_);
    if (is_checkpoint(file) && !file.checksum_matches())
      refuse("{} is damaged: its checksum does not match", path_.string());
    return file;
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

}  // namespace trainer::model

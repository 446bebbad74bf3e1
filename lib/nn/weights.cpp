#include "nn/weights.hpp"

#include <algorithm>
#include <set>

#include "base/contains.hpp"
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

formats::StoredTensors read_shards(const hub::Location& location, const std::string& prefix) {
  const Path index = location.fetch();
  std::map<std::string, formats::StoredTensors> shards;
  formats::StoredTensors tensors;
  for (const auto& [name, file] : formats::read_shard_index(index)) {
    const hub::Location shard = location.parent() / file;
    if (!shards.contains(file)) shards[file] = read_weights(shard.fetch(), "");
    const auto tensor = shards.at(file).find(name);
    if (tensor == shards.at(file).end())
      refuse("{} lacks {}, which {} lists", shard.name(), name, index.filename().string());
    tensors.insert(*tensor);
  }
  return under(prefix, tensors);
}

hub::Location find_weights_in(const hub::Location& folder) {
  for (const char* name : {"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin",
                           "pytorch_model.bin.index.json"}) {
    if ((folder / name).find()) return folder / name;
  }
  throw InputError(folder.complain_of_missing("model.safetensors"));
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

WeightsFile::WeightsFile(const config::Value& path, Conventions conventions)
    : place_(path.place()), location_(path), conventions_(std::move(conventions)) {}

WeightsFile::WeightsFile(const config::Value& value)
    : place_(value.place()), location_(value.is_map() ? value.section().require("path") : value) {
  if (!value.is_map()) return;
  const config::Section keys = value.section();
  if (const auto prefix = keys.find("prefix"); prefix && !prefix->is("")) {
    prefix_ = prefix->text();
    if (!prefix_.ends_with('.')) prefix_ += '.';
  }
  if (const auto skip = keys.find("skip")) {
    for (const config::Value& glob : skip->items()) skips_.push_back({glob.text(), glob.place()});
  }
}

void WeightsFile::read_into(LazyTensors& values, const Tensors& tensors,
                            const std::string& layer_prefix) const {
  const formats::StoredTensors file = open();
  Strings unused;
  for (const auto& [name, tensor] : file) unused.push_back(name);
  Strings all_names = unused;
  Strings missing;
  Strings fresh;
  std::set<std::string> used;
  const std::string own_prefix = layer_prefix.empty() ? "" : layer_prefix + ".";
  for (const Tensor& tensor : tensors.all()) {
    if (!tensor.name.starts_with(own_prefix)) continue;
    const std::string name = all_names.emplace_back(tensor.name.substr(own_prefix.size()));
    const auto entry = file.find(name);
    if (tensor.lora.base && !conventions_ && entry != file.end() && !skips(name)) {
      place_.refuse(
          fmt::format("under lora, {} must come from the pretrained model's path; export these weights to a "
                      "folder, and name that there",
                      name));
    }
    const bool comes_from_elsewhere = tensor.is_tied || tensor.lora.base;
    // Those that are skipped are not reported as unused either.
    used.insert(name);
    if (comes_from_elsewhere || skips(name)) continue;
    if (starts_fresh(file, name, tensor)) {
      if (conventions_ && !tensor.lora.is_adapter) fresh.push_back(name);
    } else if (entry == file.end()) {
      missing.push_back(name);
    } else {
      values[tensor.name] = reader_of(entry->second, name, tensor);
    }
  }
  std::erase_if(unused, [&](const std::string& name) { return used.contains(name); });
  if (!missing.empty())
    place_.refuse(fmt::format("{} lacks {}{}", location_.name(), join_some(missing),
                              conventions_ ? "" : hint_at_prefix(missing[0], unused)));
  check_skips(all_names);
  if (!fresh.empty()) log::info("{}: these start fresh: {}", place_.to_string(), join_some(fresh));
  report_unused(std::move(unused));
}

void WeightsFile::read_as_base(const Tensors& tensors, const std::string& layer_prefix,
                               const std::function<void(const Tensor&, HostTensor)>& take) const {
  const formats::StoredTensors file = open();
  for (const Tensor& tensor : tensors.all()) {
    if (!tensor.lora.base || tensor.lora.base->layer_prefix != layer_prefix) continue;
    const std::string name = tensor.name.substr(layer_prefix.empty() ? 0 : layer_prefix.size() + 1);
    if (!file.contains(name))
      place_.refuse(fmt::format("{} lacks {}; to train its module, add that to lora.modules_to_save",
                                location_.name(), name));
    take(tensor, reader_of(file.at(name), name, tensor)());
  }
}

bool WeightsFile::starts_fresh(const formats::StoredTensors& file, const std::string& name,
                               const Tensor& tensor) const {
  // Older files have no counter, and PyTorch accepts them too.
  if (!file.contains(name) && (tensor.lora.is_adapter || name.ends_with("num_batches_tracked"))) return true;
  if (!conventions_ || (file.contains(name) && file.at(name).shape == tensor.shape())) return false;
  return std::ranges::any_of(conventions_->optional,
                             [&](const std::string& glob) { return matches_glob(glob, name); });
}

std::function<HostTensor()> WeightsFile::reader_of(const formats::StoredTensor& stored,
                                                   const std::string& name, const Tensor& tensor) const {
  if (stored.shape != tensor.shape()) {
    place_.refuse(fmt::format("{} is {} in {}, but {} in the model{}", name, to_string(stored.shape),
                              location_.name(), to_string(tensor.shape()),
                              conventions_ ? "" : "; list it in skip to start it fresh"));
  }
  return [this, read = stored.read, name, &tensor] {
    const DType dtype = tensor.variable.type.dtype;
    HostTensor value = converted(read(is_half(dtype) ? DType::f32 : dtype), dtype);
    if (!tensor.can_hold(value))
      place_.refuse(fmt::format("{} in {} holds NaN or infinity", name, location_.name()));
    return value;
  };
}

void WeightsFile::report_unused(Strings unused) const {
  std::erase_if(unused, [this](const std::string& name) {
    return skips(name) || (conventions_ && contains(conventions_->spare, name));
  });
  if (!unused.empty())
    log::warning("{}: unused in {}: {}", place_.to_string(), location_.name(), join_some(unused));
}

formats::StoredTensors WeightsFile::open() const {
  try {
    const hub::Location file = conventions_ || location_.is_folder() ? find_weights_in(location_) : location_;
    formats::StoredTensors tensors = lowercase(file.path().extension().string()) == ".json"
                                         ? read_shards(file, prefix_)
                                         : read_weights(file.fetch(), prefix_);
    if (conventions_) conventions_->rename(tensors);
    return tensors;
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

LazyTensors open_weights(const WeightsFiles& files, const Tensors& tensors) {
  LazyTensors values;
  for (const auto& [prefix, file] : files) file.read_into(values, tensors, prefix);
  return values;
}

}  // namespace trainer::nn

#include "state/checkpoint.hpp"

#include <charconv>

namespace trainer::state {
namespace {

constexpr std::string_view attachment_prefix = "attachment:";

std::string entry(const formats::SafetensorsFile& file, const std::string& key) {
  const auto found = file.metadata().find(key);
  return found == file.metadata().end() ? "" : found->second;
}

int number_entry(const formats::SafetensorsFile& file, const std::string& key) {
  const std::string text = entry(file, key);
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

formats::SafetensorsFile open_file(const Path& path) {
  try {
    return formats::SafetensorsFile(path);
  } catch (const InputError& error) {
    throw DamagedCheckpoint(error.what());
  }
}

}  // namespace

void check_attachments_size(const config::Attachments& attachments) {
  // A header holds 100 MB, and escaping can double the text.
  constexpr size_t max_mebibytes = 32;
  size_t bytes = 0;
  for (const auto& [file, text] : attachments) {
    bytes += text.size();
    if (bytes > max_mebibytes << 20)
      refuse("with {}, the graphs and tokenizers that a checkpoint must keep are over the limit of {} MiB",
             file, max_mebibytes);
  }
}

Checkpoint Checkpoint::open(const Path& path) {
  formats::SafetensorsFile file = open_file(path);
  if (entry(file, "format_version").empty() && entry(file, "progress").empty()) {
    throw DamagedCheckpoint(fmt::format(
        "{} is not a checkpoint; to start from its tensors, name it in a layer's weights", path.string()));
  }
  const int version = number_entry(file, "format_version");
  const bool intact = file.checksum_matches();
  if (version > checkpoint_format_version) {
    const std::string message = fmt::format("{} has format version {}, but this trainer reads up to {}",
                                            path.string(), version, checkpoint_format_version);
    // If the checksum is wrong, the version number itself may be the damage.
    if (intact) throw InputError(message);
    throw DamagedCheckpoint(message);
  }
  if (!intact)
    throw DamagedCheckpoint(fmt::format("{} is damaged: its checksum does not match", path.string()));
  const auto state = parse_trainer_state(entry(file, "progress"));
  RunMetadata run_metadata{entry(file, "config"), entry(file, "first_config"),
                           number_entry(file, "first_ranks")};
  if (!state || state->step < 0 || state->position.epoch < 0 || state->position.sample < 0 ||
      run_metadata.first_ranks < 1) {
    throw DamagedCheckpoint(fmt::format("{} is damaged: its progress cannot be read", path.string()));
  }
  const auto metadata = data::DatasetMetadata::from_header(file.metadata());
  if (!metadata)
    throw DamagedCheckpoint(
        fmt::format("{} is damaged: its class names or columns cannot be read", path.string()));
  if (metadata->version > data::DataVersion::latest) {
    refuse("{} has data version {}, but this trainer reads up to {}", path.string(),
           static_cast<int>(metadata->version), static_cast<int>(data::DataVersion::latest));
  }
  run_metadata.dataset = *metadata;
  const auto bases = file.metadata().contains("bases") ? parse_bases(entry(file, "bases")) : Bases();
  if (!bases) throw DamagedCheckpoint(fmt::format("{} is damaged: its bases cannot be read", path.string()));
  run_metadata.bases = *bases;
  for (const auto& [key, text] : file.metadata()) {
    if (key.starts_with(attachment_prefix))
      run_metadata.attachments[key.substr(attachment_prefix.size())] = text;
  }
  return {std::move(file), std::move(run_metadata), *state};
}

std::optional<int64_t> Checkpoint::peek_step(const Path& path) {
  try {
    const auto state = parse_trainer_state(formats::read_safetensors_metadata(path)["progress"]);
    return state ? std::optional(state->step) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool Checkpoint::is_intact(const Path& path) {
  try {
    return formats::SafetensorsFile(path).checksum_matches();
  } catch (const InputError&) {
    return false;
  }
}

void Checkpoint::write(const Path& path, const formats::TensorSource& tensors,
                       const RunMetadata& run_metadata, const TrainerState& state) {
  formats::Metadata header{{"format_version", std::to_string(checkpoint_format_version)},
                           {"config", run_metadata.config},
                           {"first_config", run_metadata.first_config},
                           {"first_ranks", std::to_string(run_metadata.first_ranks)},
                           {"progress", to_json(state)}};
  if (!run_metadata.bases.empty()) header["bases"] = to_json(run_metadata.bases);
  header.merge(run_metadata.dataset.to_header());
  for (const auto& [file, text] : run_metadata.attachments)
    header[std::string(attachment_prefix) + file] = text;
  formats::stream_safetensors(path, tensors, std::move(header));
}

std::string describe(const Checkpoint& checkpoint) {
  const TrainerState& state = checkpoint.state;
  std::vector<Strings> facts{{"file", checkpoint.file.path().string()},
                             {"format_version", entry(checkpoint.file, "format_version")},
                             {"checksum", entry(checkpoint.file, "checksum") + " (verified)"},
                             {"step", std::to_string(state.step)},
                             {"position", fmt::format("{} and {}", count_of(state.position.epoch, "epoch"),
                                                      count_of(state.position.sample, "sample"))}};
  for (const auto& row : {state.train, state.val}) {
    if (row)
      facts.push_back({row->split, fmt::format("{} at step {}{}", metrics::format_metrics(row->metrics),
                                               row->step, row->ema ? " (EMA weights)" : "")});
  }
  if (const auto& best = state.best) {
    facts.push_back(
        {"best", fmt::format("{} at step {}", metrics::format_metrics({{best->monitor, best->value}}),
                             best->row.step)});
  }
  const data::DatasetMetadata& metadata = checkpoint.run_metadata.dataset;
  for (const auto& [heading, names] : metadata.name_lists()) facts.push_back({heading, join_some(names)});
  for (const auto& [layer, base] : checkpoint.run_metadata.bases)
    facts.push_back({dotted(layer, "base"), fmt::format("{} ({})", base.path, base.digest)});
  std::vector<Strings> tensors{{"tensor", "type", "shape"}};
  for (const auto& [name, tensor] : checkpoint.file.entries())
    tensors.push_back({name, tensor.dtype, to_string(tensor.shape)});
  return fmt::format("{}\n{}\n{}", format_table(facts), format_table(tensors),
                     checkpoint.run_metadata.config);
}

}  // namespace trainer::state

#include "run/resolved_config.hpp"

#include "base/contains.hpp"
#include "base/log.hpp"
#include "config/yaml.hpp"

namespace trainer::run {
namespace {

namespace fs = std::filesystem;
using config::Difference;

/// Input paths are absolute in a resolved config, which is how this recognises them.
void for_each_input(const config::Node& node, const std::function<void(const Path&)>& visit) {
  if (node.text.starts_with('/') && node.key != "output_dir") visit(formats::file_of_array(node.text));
  for (const config::Node& child : node.children) for_each_input(child, visit);
}

config::Attachments broadcast_attachments(const config::Attachments& on_first_rank,
                                          comm::Communicator& world) {
  config::Attachments received;
  for (auto next = on_first_rank.begin(); world.broadcast(next != on_first_rank.end());) {
    std::pair<std::string, std::string> attachment;
    if (world.is_first()) attachment = *next++;
    world.broadcast(attachment.first);
    world.broadcast(attachment.second);
    received.insert(std::move(attachment));
  }
  return received;
}

}  // namespace

void ResolvedConfig::refuse_replacing_input(const Path& output) const {
  if (!fs::is_regular_file(output)) return;
  for_each_input(tree, [&](const Path& input) {
    if (same_file(input, output))
      refuse("--output {} is one of the run's own inputs, and will not be replaced", output.string());
  });
}

void ResolvedConfig::refuse_inputs_under(const Path& folder) const {
  for_each_input(tree, [&](const Path& input) {
    std::error_code missing;
    const Path within = fs::relative(input, folder, missing);
    if (!within.empty() && *within.begin() != "..")
      refuse("the input {} would be replaced; copy it out, or set another output_dir", input.string());
  });
}

Strings launch_keys_and(Strings others) {
  others.insert(others.end(), {"train.max_time", "train.cuda_graph", "train.gradient_checkpointing",
                               "train.max_memory", "device", "threads", "distributed", "output_dir", "log"});
  return others;
}

ResolvedConfig configure_from_text(const std::string& yaml, std::string source_name, const Strings& overrides,
                                   int ranks, config::Attachments known) {
  config::Layers layers = new_layers();
  layers.add(config::parse_yaml(yaml, {std::move(source_name), fs::current_path(), false}));
  for (const std::string& assignment : overrides) layers.add_override(assignment);
  return {layers.resolve(), ranks, std::move(known)};
}

bool state_cannot_follow(const Difference& difference) {
  const Strings names = split(difference.path, '.');
  return (names[0] == "model" && !contains(names, "weights") && names.back() != "precision") ||
         difference.path == "optimizer";
}

ResolvedConfig stored_config(const state::Checkpoint& checkpoint, int ranks) {
  return configure_from_text(checkpoint.run_metadata.config, checkpoint.file.path().string(), {}, ranks,
                             checkpoint.run_metadata.attachments);
}

ResolvedConfig configure_from(const state::Checkpoint& checkpoint, const Strings& overrides, int ranks) {
  const std::string name = checkpoint.file.path().string();
  ResolvedConfig stored = stored_config(checkpoint, ranks);
  if (overrides.empty()) return stored;
  ResolvedConfig changed =
      configure_from_text(checkpoint.run_metadata.config, name, overrides, ranks, stored.attachments);
  for (const Difference& difference : differences(stored.tree, changed.tree)) {
    // The base's digest tells whether a new path holds the same model.
    const bool moves_base = !checkpoint.run_metadata.bases.empty() && difference.path.ends_with(".path");
    if (difference.path == "tokenizer" && stored.settings.tokenizer)
      refuse("tokenizer cannot change, because the model has learned its ids");
    if (state_cannot_follow(difference) && !moves_base) {
      refuse(
          "{} cannot change, because the checkpoint's state would not fit; to start a new run from its "
          "weights, set model.weights={}",
          difference.path == "optimizer" ? "optimizer.type" : difference.path, name);
    }
    log::info("{}: {} -> {}", difference.path, difference.before, difference.after);
    const auto mentions = [&](const char* word) {
      return (difference.path + difference.after).find(word) != std::string::npos;
    };
    if (difference.is_under("data") &&
        std::ranges::any_of(std::array{"holdout", "folds", ".fold", "split_seed", ".group"}, mentions))
      log::warning("{} now holds out other samples, which the model may have trained on", difference.path);
  }
  return changed;
}

Settings broadcast_settings(const ResolvedConfig* on_first_rank, comm::Communicator& world) {
  std::string yaml = world.is_first() ? config::to_yaml(on_first_rank->tree) : "";
  world.broadcast(yaml);
  config::Attachments attachments =
      broadcast_attachments(world.is_first() ? on_first_rank->attachments : config::Attachments(), world);
  Settings settings =
      world.is_first()
          ? on_first_rank->settings
          : configure_from_text(yaml, "config", {}, world.size(), std::move(attachments)).settings;
  world.set_timeout(settings.device.timeout_seconds);
  if (settings.train.reproducible) world.order_sums();
  return settings;
}

}  // namespace trainer::run

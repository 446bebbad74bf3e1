#include "commands/run_setup.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "config/difference.hpp"
#include "config/yaml.hpp"
#include "run/run_files.hpp"

namespace trainer::commands {
namespace {

using config::Difference;

bool auto_resume_allows(const Difference& difference) {
  return difference.is_under_any(run::launch_keys_and(
      {"train.epochs", "train.steps", "train.early_stopping", "eval", "checkpoint", "sweep"}));
}

bool may_lengthen_run(const Difference& difference) {
  return difference.is_under("train") && !difference.is_under_any(run::launch_keys_and({}));
}

void refuse_changes_since(const config::Node& first, const config::Node& now, const Path& directory) {
  Strings refused;
  for (const Difference& difference : differences(first, now)) {
    if (!auto_resume_allows(difference)) refused.push_back(difference.in_words());
  }
  if (!refused.empty()) {
    refuse("{0} was started with other settings: {1}; use a new output_dir, or --resume {0} with KEY=VALUE",
           directory.string(), join(refused, ", "));
  }
}

/// The overrides that give the stored config this launch's length, device and so on.
Strings allowed_changes(const config::Node& stored, const config::Node& now) {
  Strings overrides;
  for (const Difference& difference : differences(stored, now)) {
    if (auto_resume_allows(difference)) overrides.push_back(difference.assignment());
  }
  return overrides;
}

bool sets_output_dir(const Strings& overrides) {
  return std::any_of(overrides.begin(), overrides.end(), [](const std::string& assignment) {
    return config::parse_override(assignment).key == "output_dir";
  });
}

}  // namespace

RunSetup::RunSetup(const TrainRequest& request, int ranks) : request_(request), ranks_(ranks) {
  if (request.resume) {
    resume_from(*request.resume);
  } else if (request.resume_auto) {
    resume_automatically();
  } else {
    start_new({tree_from_files(), ranks});
    if (!request.print_config) open_for_new_run();
  }
  run_metadata_.config = config::to_yaml(configured_->tree);
  config::check_resolved_size(run_metadata_.config);
  run_metadata_.attachments = configured_->attachments;
  state::check_attachments_size(run_metadata_.attachments);
}

run::RunDirectory& RunSetup::begin(int64_t batch_size) {
  if (configured_->settings.train.chooses_batch_size) {
    config::Node& train = *configured_->tree.find("train");
    train.set("batch_size", config::parse_yaml(std::to_string(batch_size), {}));
    run_metadata_.config = config::to_yaml(configured_->tree);
  }
  if (!checkpoint_) {
    directory_->start(run_metadata_.config);
  } else if (forks_) {
    directory_->fork(run_metadata_.config, *checkpoint_, forked_run_);
  } else {
    directory_->resume(run_metadata_.config, *checkpoint_);
  }
  checkpoint_.reset();
  return *directory_;
}

config::Node RunSetup::tree_from_files() const {
  config::Node tree = new_layers(request_.configs, request_.overrides).resolve();
  if (tree.find("output_dir") == nullptr)
    tree.set_text("output_dir", "runs" / request_.configs.back().stem());
  return tree;
}

void RunSetup::start_new(run::ResolvedConfig configured) {
  run_metadata_ = {.first_config = config::to_yaml(configured.tree),
                   .first_ranks = ranks_,
                   .dataset = {.version = request_.data_version}};
  configured_ = std::move(configured);
}

void RunSetup::resume_automatically() {
  // The rest of the config is parsed later, since it may need a checkpoint's attachments.
  config::Node tree = tree_from_files();
  const Path path = config::Reader(tree).root().require("output_dir").path();
  open_directory(path);
  if (directory_->checkpoints().is_empty()) {
    run::ResolvedConfig given(std::move(tree), ranks_);
    if (const auto file = directory_->config_file()) {
      run::ResolvedConfig first =
          run::configure_from_text(read_file(*file), file->string(), {}, ranks_, given.attachments);
      // The ranks of that launch are unknown, and with no checkpoint nothing depends on them.
      first.tree.find("train")->set("global_batch_size", *given.tree.find_path("train.global_batch_size"));
      if (given.settings.train.chooses_batch_size)
        first.tree.find("train")->set("batch_size", *given.tree.find_path("train.batch_size"));
      refuse_changes_since(first.tree, given.tree, path);
      if (exists(path / run::run_files::metrics))
        log::info("{} has no checkpoint yet, so the run starts again", path.string());
    }
    return start_new(std::move(given));
  }
  checkpoint_ = directory_->checkpoints().open_newest();
  run_metadata_ = checkpoint_->run_metadata;
  const run::ResolvedConfig given(std::move(tree), run_metadata_.first_ranks, run_metadata_.attachments);
  const run::ResolvedConfig first = run::configure_from_text(
      run_metadata_.first_config, checkpoint_->file.path().string(), {}, ranks_, run_metadata_.attachments);
  refuse_changes_since(first.tree, given.tree, path);
  const config::Node stored = run::stored_config(*checkpoint_, ranks_).tree;
  configured_ = run::configure_from(*checkpoint_, allowed_changes(stored, given.tree), ranks_);
  const std::vector<Difference> changes = differences(stored, configured_->tree);
  if (std::none_of(changes.begin(), changes.end(), may_lengthen_run))
    finished_summary_ = directory_->finished_summary();
}

void RunSetup::resume_from(const Path& path) {
  checkpoint_ = state::find_checkpoint(path);
  run_metadata_ = checkpoint_->run_metadata;
  configured_ = run::configure_from(*checkpoint_, request_.overrides, ranks_);
  warn_of_ignored_config();

  const auto home = run::home_of(*checkpoint_);
  const Path& named = configured_->settings.output_dir;
  forks_ = !home || (sets_output_dir(request_.overrides) && !same_file(*home, named));
  if (!forks_ && !same_file(*home, named)) {
    // The run has moved, or we are in another working directory.
    configured_->tree.find("output_dir")->text = (configured_->settings.output_dir = *home).string();
  }
  if (forks_ && home) forked_run_.emplace(*home).hold();
  if (request_.overwrite && !forks_)
    refuse("--overwrite goes with --resume only to fork into another output_dir");
  if (request_.print_config) return;
  forks_ ? open_for_new_run() : open_directory(named);
}

void RunSetup::warn_of_ignored_config() const {
  if (request_.configs.empty()) return;
  const run::ResolvedConfig given(tree_from_files(), run_metadata_.first_ranks, configured_->attachments);
  for (const Difference& difference : differences(configured_->tree, given.tree)) {
    if (difference.path == "output_dir") continue;
    if (difference.path == "train.batch_size" && given.settings.train.chooses_batch_size) continue;
    log::warning("{} stays {}, as stored, although the config says {}; {}", difference.path,
                 difference.before, difference.after,
                 run::state_cannot_follow(difference) ? "a resumed run cannot change it"
                                                      : "to change it, add " + difference.shell_word());
  }
}

void RunSetup::open_directory(const Path& path) {
  directory_.emplace(path);
  if (!request_.only_shows()) directory_->lock_if_used();
}

void RunSetup::open_for_new_run() {
  open_directory(configured_->settings.output_dir);
  const auto obstacle = directory_->obstacle_to_new_run(request_.overwrite);
  if (!obstacle) return;
  // The config of a run that exists is still worth looking at.
  if (!request_.dry_run) refuse("{}", *obstacle);
  log::warning("{}", *obstacle);
}

}  // namespace trainer::commands

#include "run/mlflow_run.hpp"

#include <random>

#include "base/log.hpp"
#include "config/yaml.hpp"
#include "http/http.hpp"
#include "run/event_log.hpp"
#include "run/metrics_log.hpp"
#include "run/run_files.hpp"

namespace trainer::run {
namespace {

using namespace std::chrono_literals;

constexpr const char* key_tag = "trainer.key";

/// Empty if the directory has none. It goes into a query, so nothing but hexadecimal digits will do.
std::string read_key(const Path& directory) {
  const std::string key(trim(read_if_present(directory / run_files::mlflow)));
  return key.find_first_not_of("0123456789abcdef") == std::string::npos ? key : "";
}

std::string read_or_create_key(const Path& directory) {
  std::string key = read_key(directory);
  if (!key.empty()) return key;
  std::random_device random;
  key = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  write_atomically(directory / run_files::mlflow, {key, "\n"});
  return key;
}

std::string key_of_sweep_around(const Path& directory) {
  const Path sweep = directory.parent_path().parent_path();
  return exists(sweep / run_files::sweep) ? read_key(sweep) : "";
}

void flatten(const config::Node& node, const std::string& path, MlflowApi::Pairs& params) {
  // Older servers take no more.
  constexpr size_t longest_value = 500;
  if (!node.is_map()) {
    params[MlflowApi::as_key(path)] =
        (node.is_scalar() ? node.text : config::to_one_line(node)).substr(0, longest_value);
    return;
  }
  for (const config::Node& child : node.children) flatten(child, dotted(path, child.key), params);
}

MlflowApi::Pairs params_of(const std::string& yaml) {
  MlflowApi::Pairs params;
  flatten(config::parse_yaml(yaml, {}), "", params);
  return params;
}

}  // namespace

MlflowRun::MlflowRun(MlflowSettings server, const Path& directory, const std::string& config)
    : server_(std::move(server)),
      directory_(canonical(directory)),
      key_(read_or_create_key(directory_)),
      parent_key_(key_of_sweep_around(directory_)),
      params_(params_of(config)),
      worker_([this](const std::stop_token& stop) { work(stop); }) {}

MlflowRun::~MlflowRun() {
  if (!final_status_) finish(Summary::Status::diverged);
}

void MlflowRun::log(const state::Row& row) {
  const std::scoped_lock lock(mutex_);
  if (is_done_) return;
  for (const auto& [name, value] : scalars_of(row))
    pending_.push_back({MlflowApi::as_key(name), value, row.step, MlflowApi::now()});
}

bool MlflowRun::finish(Summary::Status status) {
  std::unique_lock lock(mutex_);
  final_status_ = status == Summary::Status::finished  ? "FINISHED"
                  : status == Summary::Status::stopped ? "KILLED"
                                                       : "FAILED";
  changed_.notify_all();
  while (!is_done_) {
    if (changed_.wait_for(lock, 5s, [this, seen = progress_] { return is_done_ || progress_ > seen; }))
      continue;
    log::warning("MLflow at {} lacks the end of this run; resuming {} sends the rest", server_.uri,
                 directory_.string());
    break;
  }
  worker_.request_stop();
  return is_done_;
}

void MlflowRun::work(const std::stop_token& stop) {
  const MlflowApi api(server_.uri, stop);
  std::optional<MlflowApi::Run> run;
  bool is_down = false;
  bool has_connected = false;
  while (!stop.stop_requested()) {
    try {
      if (!run) run = connect(api);
      if (std::exchange(is_down, false)) log::info("MLflow at {} answers again", server_.uri);
      if (!std::exchange(has_connected, true)) note_progress();
      if (send_pending(api, *run)) break;
    } catch (const http::TransientError& error) {
      // The request may have arrived all the same, so the server is asked again what it has.
      run.reset();
      if (!std::exchange(is_down, true) && !stop.stop_requested())
        log::warning("MLflow at {}: {}; training goes on, and the metrics follow when it answers",
                     server_.uri, error.what());
    } catch (const std::exception& error) {
      log::warning("MLflow at {} gets no more of this launch: {}", server_.uri, error.what());
      break;
    }
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, 1s, [this, was_ending = final_status_.has_value()] {
      return final_status_ && !was_ending;
    });
  }
  const std::scoped_lock lock(mutex_);
  is_done_ = true;
  pending_.clear();
  changed_.notify_all();
}

MlflowApi::Run MlflowRun::connect(const MlflowApi& api) const {
  const std::string experiment = api.find_or_create_experiment(server_.experiment);
  std::optional<MlflowApi::Run> run = api.find_run(experiment, key_tag, key_);
  if (run) {
    api.set_status(run->id, "RUNNING");
  } else {
    MlflowApi::Pairs tags{{key_tag, key_}, {"trainer.output_dir", directory_.string()}};
    if (!parent_key_.empty()) {
      const std::optional<MlflowApi::Run> parent = api.find_run(experiment, key_tag, parent_key_);
      if (!parent) throw http::TransientError("it does not have this trial's sweep yet");
      tags["mlflow.parentRunId"] = parent->id;
    }
    run = api.create_run(experiment, directory_.filename().string(), tags);
  }
  // A param cannot change, so a setting that differs on a resume becomes a tag.
  MlflowApi::Pairs added;
  MlflowApi::Pairs changed;
  for (const auto& [key, value] : params_) {
    const auto known = run->params.find(key);
    if (known == run->params.end() || known->second != value)
      (known == run->params.end() ? added : changed)[key] = value;
  }
  api.log_pairs(run->id, "params", added);
  api.log_pairs(run->id, "tags", changed);
  return *run;
}

bool MlflowRun::send_pending(const MlflowApi& api, const MlflowApi::Run& run) {
  for (;; note_progress()) {
    std::unique_lock lock(mutex_);
    const auto count = static_cast<ptrdiff_t>(std::min(pending_.size(), MlflowApi::max_metrics));
    std::vector batch(pending_.begin(), pending_.begin() + count);
    const std::optional<std::string> status = final_status_;
    lock.unlock();
    std::erase_if(batch, [&](const MlflowApi::Metric& metric) {
      return run.last_steps.contains(metric.key) && metric.step <= run.last_steps.at(metric.key);
    });
    if (!batch.empty()) api.log_metrics(run.id, batch);
    lock.lock();
    pending_.erase(pending_.begin(), pending_.begin() + count);
    lock.unlock();
    if (static_cast<size_t>(count) == MlflowApi::max_metrics) continue;
    if (status) api.set_status(run.id, *status);
    return status.has_value();
  }
}

void MlflowRun::note_progress() {
  const std::scoped_lock lock(mutex_);
  ++progress_;
  changed_.notify_all();
}

bool catch_up_mlflow(const MlflowSettings& server, const Path& directory) {
  const auto summary = parse_summary(read_if_present(directory / run_files::summary));
  if (!summary) return true;
  MlflowRun run(server, directory, read_file(directory / run_files::config));
  for_each_row(directory, [&](const state::Row& row) { run.log(row); });
  return run.finish(summary->status);
}

}  // namespace trainer::run

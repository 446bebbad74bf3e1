#include "train/run_logger.hpp"

#include <cmath>

#include "base/log.hpp"
#include "train/profile_report.hpp"

namespace trainer::train {

RunLogger::RunLogger(engine::Job& job, const TrainingPlan& plan, comm::Communicator& world,
                     run::RunDirectory* directory)
    : job_(job),
      plan_(plan),
      world_(world),
      directory_(directory),
      reporter_(plan, job.settings().train.epochs) {
  const std::optional<MlflowSettings>& server = job.settings().log.mlflow;
  if (directory == nullptr || !server) return;
  mlflow_.emplace(*server, directory->path(), read_file(directory->config_file().value()));
  run::for_each_row(directory->path(), [this](const state::Row& row) { mlflow_->log(row); });
}

void RunLogger::append(const state::Row& row) {
  directory_->append(row);
  if (mlflow_) mlflow_->log(row);
}

void RunLogger::record_update(state::Row row, int64_t tokens, double seconds) {
  if (directory_ == nullptr) return;
  reporter_.add_update(row, tokens, seconds);
  if (!is_due(row) && row.step != plan_.total_steps) return;
  row.samples_per_second = std::round(static_cast<double>(row.samples) / seconds * 1e4) / 1e4;
  if (tokens > 0) row.tokens_per_second = std::round(static_cast<double>(tokens) / seconds * 100) / 100;
  append(row);
  reporter_.log_line(row);
}

void RunLogger::record_evaluation(run::EvaluationRecord evaluation, Strings warnings) {
  if (directory_ == nullptr) return;
  const state::Row& row = unwritten_.emplace(std::move(evaluation)).row;
  warnings_[row.split] = std::move(warnings);
  append(row);
  log::info("{}  epoch {}  step {}  {}", row.split, row.epoch, row.step, run::format_scores(*unwritten_));
}

void RunLogger::record_samples(int64_t step) const {
  for (size_t i = 0; i < job_.prompts.size(); ++i) {
    std::string text;
    const auto generate = [&] {
      job_.generator->run(job_.prompts[i], {}, [&](std::string_view piece) { text += piece; });
    };
    job_.model.gathers_for_inference() ? generate() : world_.on_first(generate);
    world_.on_first([&] {
      log::info("sample  {:?} -> {:?}", job_.settings().log.prompts[i], text);
      directory_->append(run::GeneratedText{step, job_.settings().log.prompts[i], text});
    });
  }
}

void RunLogger::flush_evaluation() {
  if (unwritten_) directory_->write_evaluation(*std::exchange(unwritten_, std::nullopt));
}

void RunLogger::record_early_stop(const state::TrainerState& state) const {
  log::info("stopping early: {} has not improved in {}", plan_.best->name(),
            count_of(state.scores_since_best, "score"));
  if (const auto decay = job_.settings().train.ema_decay) optim::warn_of_young_average(*decay, state.step);
}

void RunLogger::record_divergence(std::string_view what_is_not_finite, int64_t step) const {
  if (!world_.is_first()) return;
  log::error(fmt::format(
      "diverged: {} is not finite at step {}; earlier checkpoints are kept. Try a lower optimizer.lr, "
      "a warm-up or train.clip_grad_norm{}",
      what_is_not_finite, step, plan_.loss_scale ? "; bf16 has a wider range than fp16" : ""));
}

void RunLogger::finish(const run::Summary& summary) {
  const double seconds = reporter_.finish();
  world_.on_first([&] {
    const std::string json = to_json(summary);
    directory_->sync_metrics();
    flush_evaluation();
    directory_->write_summary(json);
    if (mlflow_) mlflow_->finish(summary.status);
    if (const runtime::Profile* profile = job_.model.backend.profile()) {
      log::requested(profile_tables(*profile));
      log::requested("the trace is in " + directory_->write_profile(chrome_trace(*profile)).string());
    }
    if (summary.status != run::Summary::Status::finished) warnings_.clear();
    for (const auto& [split, warnings] : warnings_) {
      for (const std::string& warning : warnings) log::warning("{}", warning);
    }
    log::info("{} at step {} after {}; the run is in {}", summary.paused ? "paused" : name_of(summary.status),
              summary.step, format_duration(seconds), directory_->path().string());
    if (summary.status == run::Summary::Status::stopped && !summary.paused)
      log::info("to go on: trainer --resume {}", directory_->path().string());
    log::result(json + "\n");
  });
}

}  // namespace trainer::train

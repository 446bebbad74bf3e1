#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "run/mlflow_api.hpp"
#include "run/summary.hpp"

namespace trainer::run {

/// Sends a run or a sweep to MLflow from a thread of its own, so that the server can never hold up training.
/// It keeps what it could not send, and tries again. A random key in the directory, which is also a tag in
/// MLflow, lets a later launch find the same run, and a trial find that of its sweep.
class MlflowRun {
 public:
  /// `config` is resolved YAML, and gives the params.
  MlflowRun(MlflowSettings server, const Path& directory, const std::string& config);
  MlflowRun(const MlflowRun&) = delete;
  MlflowRun& operator=(const MlflowRun&) = delete;
  /// Without `finish`, the run has failed.
  ~MlflowRun();

  /// Steps that the server already has are not sent again.
  void log(const state::Row& row);
  /// Waits until all is sent, or for a few seconds if the server does not answer, which gives false.
  bool finish(Summary::Status status);

 private:
  void work(const std::stop_token& stop);
  MlflowApi::Run connect(const MlflowApi& api) const;
  /// Returns whether the run's end has been sent too.
  bool send_pending(const MlflowApi& api, const MlflowApi::Run& run);
  void note_progress();

  MlflowSettings server_;
  Path directory_;
  std::string key_;
  std::string parent_key_;
  MlflowApi::Pairs params_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<MlflowApi::Metric> pending_;
  std::optional<std::string> final_status_;
  int64_t progress_ = 0;
  bool is_done_ = false;
  std::jthread worker_;  ///< Last, so that it starts after the rest and stops before it.
};

/// Sends what the server lacks of a run that has ended. False if it does not answer.
bool catch_up_mlflow(const MlflowSettings& server, const Path& directory);

}  // namespace trainer::run

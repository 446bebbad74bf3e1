#pragma once

#include <functional>
#include <optional>

#include "optim/monitor.hpp"

namespace trainer::optim {

/// Where an update lies in the run.
struct Moment {
  int64_t update = 0;  ///< From 0.
  int64_t total_updates = 0;
  int64_t updates_per_epoch = 0;
};

/// ReduceLROnPlateau, as a factor on every group's lr.
class Plateau {
 public:
  struct State {
    double factor = 1;
    std::optional<double> best;
    int64_t bad_epochs = 0;
    int64_t cooldown_left = 0;
  };

  Plateau(const config::Section& keys, double base_lr);

  const Monitor& monitor() const { return monitor_; }
  void observe(double value, State& state) const;

 private:
  bool improves(double value, double best) const;

  Monitor monitor_;
  double factor_;
  int64_t patience_;
  double threshold_;
  bool relative_threshold_;
  int64_t cooldown_;
  double min_factor_ = 0;
  double min_change_ = 0;
};

/// The config's `schedule`: a factor on every group's lr.
class Schedule {
 public:
  Schedule(const config::Section& keys, double base_lr);

  /// Without the plateau's part, which depends on how the run goes.
  double factor(const Moment& moment) const;
  int64_t warmup_updates(int64_t updates_per_epoch) const {
    return warmup_.updates({.updates_per_epoch = updates_per_epoch});
  }
  const std::optional<Plateau>& plateau() const { return plateau_; }

  /// `progress` runs from 0, after the warm-up, towards 1.
  using Curve = std::function<double(const Moment& moment, double progress)>;

  /// A number of updates, given as steps or as epochs.
  struct Duration {
    double amount = 0;
    bool in_epochs = false;

    int64_t updates(const Moment& moment) const;
  };

 private:
  Curve curve_;
  Duration warmup_;
  std::optional<Plateau> plateau_;
};

}  // namespace trainer::optim

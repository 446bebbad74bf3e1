#pragma once

#include <optional>

#include "optim/monitor.hpp"

namespace trainer::optim {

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

}  // namespace trainer::optim

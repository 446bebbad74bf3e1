#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "config/reader.hpp"
#include "graph/storage.hpp"
#include "kernels/optimizers.hpp"

namespace trainer::optim {

inline constexpr int64_t forever = INT64_MAX;

/// A trainable tensor, and the settings that the groups give it.
struct Parameter {
  std::string name;
  bool is_norm = false;
  bool is_bias = false;
  graph::Variable weights;
  bool uses_muon = false;  ///< Before `assign`: whether it is a hidden matrix.

  kernels::Hyperparameters settings;
  int64_t frozen_epochs = 0;
  Strings groups;

  /// Epochs count from 0.
  bool is_frozen_in(int64_t epoch) const { return epoch < frozen_epochs; }
};

/// The hyperparameters that the optimizer block or one param group sets.
struct Overrides {
  std::optional<double> lr, weight_decay, momentum, dampening, beta1, beta2, eps, alpha;
  std::optional<bool> maximize, nesterov, amsgrad, centered, muon;
  std::optional<int64_t> frozen_epochs;
};

struct Group {
  struct Pattern {
    std::string glob;
    config::Place place;
  };

  config::Place place;
  std::string name;
  std::vector<Pattern> patterns;
  bool picks_norm = false;
  bool picks_bias = false;
  Overrides overrides;
};

struct MuonSettings {
  int64_t steps = 0;
  std::array<float, 3> coefficients{};
  bool matches_rms_of_adamw = false;
};

/// The config's `optimizer`.
class Settings {
 public:
  explicit Settings(const config::Section& keys);

  /// Under Muon, the optimizer of all other tensors.
  kernels::Optimizer kind() const { return kind_; }
  const std::optional<MuonSettings>& muon() const { return muon_; }
  double lr() const { return *defaults_.lr; }
  const std::vector<Group>& groups() const { return groups_; }

  /// Sets each hyperparameter of each parameter from the last matching group that gives it. `parameters`
  /// are in the order of the model.
  void assign(std::vector<Parameter>& parameters) const;

 private:
  Group parse_group(const config::Section& keys) const;

  config::Place place_;
  kernels::Optimizer kind_;
  std::optional<MuonSettings> muon_;
  Overrides defaults_;
  std::optional<double> layer_decay_;
  std::vector<Group> groups_;
};

}  // namespace trainer::optim

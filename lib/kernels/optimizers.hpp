#pragma once

#include <cmath>
#include <utility>

#include "kernels/elementwise.hpp"

/// torch.optim's arithmetic. A rule is made once per tensor and update, then applied to each element.
namespace trainer::kernels {

enum class Optimizer { sgd, adam, adamw, rmsprop };

struct Hyperparameters {
  double lr = 0;
  double weight_decay = 0;
  bool maximize = false;
  double momentum = 0;
  double dampening = 0;
  bool nesterov = false;
  double beta1 = 0;
  double beta2 = 0;
  double eps = 0;
  bool amsgrad = false;
  double alpha = 0;
  bool centered = false;
};

/// A slot is one number of optimizer state for each weight. A rule has from `fewest_slots` to
/// `most_slots`, and an `apply` for each count.
class SgdRule {
 public:
  static constexpr unsigned fewest_slots = 0;
  static constexpr unsigned most_slots = 1;
  PORTABLE static unsigned slots(const Hyperparameters& h) { return h.momentum != 0 ? 1 : 0; }

  /// `step` counts the tensor's own updates, from 1.
  PORTABLE SgdRule(const Hyperparameters& h, double lr, double step)
      : lr_(static_cast<float>(lr)),
        decay_(static_cast<float>(h.weight_decay)),
        momentum_(static_cast<float>(h.momentum)),
        intake_(step == 1 ? 1.0F : static_cast<float>(1 - h.dampening)),
        nesterov_(h.nesterov) {}

  PORTABLE void apply(float gradient, float& weight) const { weight -= lr_ * (gradient + decay_ * weight); }

  PORTABLE void apply(float gradient, float& weight, float& buffer) const {
    const float decayed = gradient + decay_ * weight;
    const float velocity = momentum_ * buffer + intake_ * decayed;
    buffer = velocity;
    weight -= lr_ * (nesterov_ ? decayed + momentum_ * velocity : velocity);
  }

 private:
  float lr_, decay_, momentum_, intake_;
  bool nesterov_;
};

class AdamRule {
 public:
  static constexpr unsigned fewest_slots = 2;
  static constexpr unsigned most_slots = 3;
  PORTABLE static unsigned slots(const Hyperparameters& h) { return h.amsgrad ? 3 : 2; }

  PORTABLE AdamRule(const Hyperparameters& h, double lr, double step, bool decoupled_decay)
      : coupled_decay_(decoupled_decay ? 0.0F : static_cast<float>(h.weight_decay)),
        shrink_(decoupled_decay ? static_cast<float>(1 - lr * h.weight_decay) : 1.0F),
        intake1_(static_cast<float>(1 - h.beta1)),
        beta2_(static_cast<float>(h.beta2)),
        intake2_(static_cast<float>(1 - h.beta2)),
        step_size_(static_cast<float>(lr / (1 - std::pow(h.beta1, step)))),
        unbias2_(static_cast<float>(1 / std::sqrt(1 - std::pow(h.beta2, step)))),
        eps_(static_cast<float>(h.eps)) {}

  PORTABLE void apply(float gradient, float& weight, float& average, float& square) const {
    track(gradient + coupled_decay_ * weight, average, square);
    move(weight, average, square);
  }

  /// AMSGrad.
  PORTABLE void apply(float gradient, float& weight, float& average, float& square, float& max_square) const {
    track(gradient + coupled_decay_ * weight, average, square);
    max_square = square > max_square ? square : max_square;
    move(weight, average, max_square);
  }

 private:
  PORTABLE void track(float gradient, float& average, float& square) const {
    average += intake1_ * (gradient - average);
    square = beta2_ * square + intake2_ * gradient * gradient;
  }

  PORTABLE void move(float& weight, float average, float square) const {
    weight = weight * shrink_ - step_size_ * (average / (std::sqrt(square) * unbias2_ + eps_));
  }

  float coupled_decay_, shrink_, intake1_, beta2_, intake2_, step_size_, unbias2_, eps_;
};

class RmsPropRule {
 public:
  static constexpr unsigned fewest_slots = 1;
  static constexpr unsigned most_slots = 3;
  PORTABLE static unsigned slots(const Hyperparameters& h) {
    return 1 + (h.momentum != 0 ? 1 : 0) + (h.centered ? 1 : 0);
  }

  PORTABLE RmsPropRule(const Hyperparameters& h, double lr)
      : lr_(static_cast<float>(lr)),
        decay_(static_cast<float>(h.weight_decay)),
        alpha_(static_cast<float>(h.alpha)),
        intake_(static_cast<float>(1 - h.alpha)),
        momentum_(static_cast<float>(h.momentum)),
        eps_(static_cast<float>(h.eps)),
        centered_(h.centered) {}

  PORTABLE void apply(float gradient, float& weight, float& square) const {
    weight -= lr_ * scaled(gradient + decay_ * weight, square, 0);
  }

  /// `other` is the mean gradient if it is centered, and else the momentum.
  PORTABLE void apply(float gradient, float& weight, float& square, float& other) const {
    const float decayed = gradient + decay_ * weight;
    const float average = other + intake_ * (decayed - other);
    const float step = scaled(decayed, square, centered_ ? average : 0);
    other = centered_ ? average : momentum_ * other + step;
    weight -= lr_ * (centered_ ? step : other);
  }

  PORTABLE void apply(float gradient, float& weight, float& square, float& buffer, float& average) const {
    const float decayed = gradient + decay_ * weight;
    average += intake_ * (decayed - average);
    buffer = momentum_ * buffer + scaled(decayed, square, average);
    weight -= lr_ * buffer;
  }

 private:
  PORTABLE float scaled(float gradient, float& square, float average) const {
    square = alpha_ * square + intake_ * gradient * gradient;
    return gradient / (std::sqrt(square - average * average) + eps_);
  }

  float lr_, decay_, alpha_, intake_, momentum_, eps_;
  bool centered_;
};

/// Calls visit(std::index_sequence) with the indices of the slots that the rule has under these settings.
template <class Rule, unsigned count = Rule::fewest_slots, class Visit>
PORTABLE void with_slots(const Hyperparameters& h, const Visit& visit) {
  if constexpr (count < Rule::most_slots) {
    if (Rule::slots(h) > count) return with_slots<Rule, count + 1>(h, visit);
  }
  visit(std::make_index_sequence<count>());
}

/// Whether an update is applied, and how its gradients are scaled. It stays on the device, so the optimizer
/// never waits for the host.
struct GradientStatus {
  float gradient_norm = 0;  ///< Unscaled, after clipping by value and before clipping by norm.
  float gradient_scale = 0;
  float finite = 0;
  float accepted = 0;
  float unscale = 0;  ///< Undoes the loss scale.

  /// Unscales and clips a stored gradient, and negates it for `maximize`.
  PORTABLE float clip(float gradient, float clip_value, bool maximize) const {
    return clamp_magnitude(gradient * unscale, clip_value) * (maximize ? -gradient_scale : gradient_scale);
  }
};

PORTABLE inline GradientStatus make_gradient_status(double squared_norm, float clip_norm, float loss,
                                                    bool has_targets, float unscale) {
  constexpr float guard = 1e-6F;  // As in clip_grad_norm_.
  const auto norm = static_cast<float>(std::sqrt(squared_norm));
  const bool finite = std::isfinite(norm) && std::isfinite(loss);
  return {norm, std::fmin(1.0F, clip_norm / (norm + guard)), static_cast<float>(finite),
          static_cast<float>(finite && has_targets), unscale};
}

}  // namespace trainer::kernels

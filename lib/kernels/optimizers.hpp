#pragma once

#include <cmath>

/// torch.optim's arithmetic. A rule is made once per tensor and update, then applied to each element.
namespace trainer::kernels {

enum class Optimizer { sgd, adam, adamw };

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
};

class SgdRule {
 public:
  /// `step` counts the tensor's own updates, from 1.
  SgdRule(const Hyperparameters& h, double lr, double step)
      : lr_(static_cast<float>(lr)),
        decay_(static_cast<float>(h.weight_decay)),
        momentum_(static_cast<float>(h.momentum)),
        intake_(step == 1 ? 1.0F : static_cast<float>(1 - h.dampening)),
        nesterov_(h.nesterov) {}

  void apply(float gradient, float& weight) const { weight -= lr_ * (gradient + decay_ * weight); }

  void apply(float gradient, float& weight, float& buffer) const {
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
  AdamRule(const Hyperparameters& h, double lr, double step, bool decoupled_decay)
      : coupled_decay_(decoupled_decay ? 0.0F : static_cast<float>(h.weight_decay)),
        shrink_(decoupled_decay ? static_cast<float>(1 - lr * h.weight_decay) : 1.0F),
        intake1_(static_cast<float>(1 - h.beta1)),
        beta2_(static_cast<float>(h.beta2)),
        intake2_(static_cast<float>(1 - h.beta2)),
        step_size_(static_cast<float>(lr / (1 - std::pow(h.beta1, step)))),
        unbias2_(static_cast<float>(1 / std::sqrt(1 - std::pow(h.beta2, step)))),
        eps_(static_cast<float>(h.eps)) {}

  void apply(float gradient, float& weight, float& average, float& square) const {
    track(gradient + coupled_decay_ * weight, average, square);
    move(weight, average, square);
  }

  /// AMSGrad.
  void apply(float gradient, float& weight, float& average, float& square, float& max_square) const {
    track(gradient + coupled_decay_ * weight, average, square);
    max_square = square > max_square ? square : max_square;
    move(weight, average, max_square);
  }

 private:
  void track(float gradient, float& average, float& square) const {
    average += intake1_ * (gradient - average);
    square = beta2_ * square + intake2_ * gradient * gradient;
  }

  void move(float& weight, float average, float square) const {
    weight = weight * shrink_ - step_size_ * (average / (std::sqrt(square) * unbias2_ + eps_));
  }

  float coupled_decay_, shrink_, intake1_, beta2_, intake2_, step_size_, unbias2_, eps_;
};

}  // namespace trainer::kernels

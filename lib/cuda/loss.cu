#include <limits>

#include "cuda/lowering.hpp"
#include "cuda/strips.cuh"

namespace trainer::cuda {
namespace {

/// The operands of cross entropy. A warp takes a row, and its lanes share out the classes.
template <class P>
class Classification {
 public:
  Classification(const graph::CrossEntropy& op, Site& site)
      : classes(site.in[0].channels()),
        targets(site.in[1].as<int32_t>()),
        ignored(op.ignore_index),
        mass(target_mass(op, site)),
        logits_(site.in[0]) {}

  __device__ float logit(unsigned row, unsigned c) const { return logits_[row * classes + c][0]; }

  __device__ kernels::LogSoftmax log_softmax(unsigned row, unsigned lane) const {
    float max = std::numeric_limits<float>::lowest();
    for (unsigned c = lane; c < classes; c += warp_threads) max = std::fmax(max, logit(row, c));
    max = across_warp(max, [](float a, float b) { return std::fmax(a, b); });
    float sum = 0;
    for (unsigned c = lane; c < classes; c += warp_threads) sum += std::exp(logit(row, c) - max);
    return {max, std::log(warp_sum(sum))};
  }

  unsigned classes;
  const int32_t* targets;
  int32_t ignored;
  kernels::TargetMass mass;

 private:
  static kernels::TargetMass target_mass(const graph::CrossEntropy& op, Site& site) {
    const std::vector<float> weights = op.weights_of(site.in[0].channels());
    return {weights, site.constant(weights), op.label_smoothing};
  }

  Packs<P> logits_;
};

template <class P>
void cross_entropy(P /*single*/, const graph::CrossEntropy& op, Site& site) {
  const Classification<P> task(op, site);
  const unsigned rows = site.in[0].rows();
  auto* losses = site.scratch<float>(rows);
  for_each_warp(site, rows, [=] __device__(unsigned row, unsigned lane) {
    const int32_t target = task.targets[row];
    float loss = 0;
    if (target != task.ignored) {
      const auto log_softmax = task.log_softmax(row, lane);
      for (unsigned c = lane; c < task.classes; c += warp_threads)
        loss -= task.mass(c, target) * log_softmax(task.logit(row, c));
      loss = warp_sum(loss);
    }
    if (lane == 0) losses[row] = loss;
  });
  sum_floats(site, losses, rows, StoreTotal{site.out[0].as()});
}

template <class P>
void cross_entropy_gradient(P /*single*/, const graph::CrossEntropy& op, Site& site) {
  const Classification<P> task(op, site);
  const float* dy = site.in[2].as();
  const Packs<P> gradient(site.out[0]);
  for_each_warp(site, site.in[0].rows(), [=] __device__(unsigned row, unsigned lane) {
    const int32_t target = task.targets[row];
    const auto log_softmax = task.log_softmax(row, lane);
    for (unsigned c = lane; c < task.classes; c += warp_threads) {
      float slope = 0;
      if (target != task.ignored) slope = *dy * task.mass.slope(c, target, log_softmax(task.logit(row, c)));
      gradient.store(row * task.classes + c, {slope});
    }
  });
}

template <class P>
void distance(P /*single*/, kernels::Distance kind, Site& site) {
  const Packs<P> outputs(site.in[0]);
  const Packs<Floats<P>> targets(site.in[1]);
  sum_strips<1, P>(
      site, {nullptr, {{site.in[0].elements(), 1}}},
      [=] __device__(const Strip& strip, Sums<1, P>& sums) {
        strip.walk([&](unsigned /*index*/, Lanes<1> output,
                       Lanes<1> target) { sums[0][0] += kernels::distance(kind, output[0], target[0]); },
                   outputs, targets);
      },
      StoreTotal{site.out[0].as()});
}

template <class P>
void distance_gradient(P /*pack*/, kernels::Distance kind, Site& site) {
  const Packs<P> outputs(site.in[0]);
  const Packs<Floats<P>> targets(site.in[1]);
  const float* dy = site.in[2].as();
  const Packs<P> gradient(site.out[0]);
  for_each_item(site, site.out[0].elements() / P::width, [=] __device__(unsigned i) {
    const auto slope = [&](float output, float target) {
      return *dy * kernels::distance_slope(kind, output, target);
    };
    gradient.store(i, each_lane(slope, outputs[i], targets[i]));
  });
}

}  // namespace

void lower(const graph::CrossEntropy& op, Site& site) {
  with_single(site.in[0], [&](auto single) { cross_entropy(single, op, site); });
}

void lower(const graph::CrossEntropyGrad& op, Site& site) {
  with_single(site.in[0], [&](auto single) { cross_entropy_gradient(single, op.forward, site); });
}

void lower(const graph::DistanceLoss& op, Site& site) {
  with_single(site.in[0], [&](auto single) { distance(single, op.kind, site); });
}

void lower(const graph::DistanceLossGrad& op, Site& site) {
  with_flat_pack(site.in[0], [&](auto pack) { distance_gradient(pack, op.kind, site); });
}

}  // namespace trainer::cuda

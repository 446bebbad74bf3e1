#pragma once

#include "cuda/site.hpp"

/// One function per op, with no catch-all: an op without a lowering does not compile.
namespace trainer::cuda {

// memory.cu
void lower(const graph::Load& op, Site& site);
void lower(const graph::Store& op, Site& site);
void lower(const graph::Zeros& op, Site& site);
void lower(const graph::Reshape& op, Site& site);
void lower(const graph::Transpose& op, Site& site);
void lower(const graph::Concat& op, Site& site);
void lower(const graph::SliceChannels& op, Site& site);
void add_copy(const Operand& from, const Operand& to, Site& site);

// collective.cpp
void lower(const graph::AllReduce& op, Site& site);
void lower(const graph::StartReduce& op, Site& site);
void lower(const graph::FinishReduce& op, Site& site);

// broadcast.cu
void lower(const graph::Binary& op, Site& site);
void lower(const graph::SumTo& op, Site& site);
/// Adds `bias` to every row of `y`.
void add_bias(const Operand& bias, const Operand& y, Site& site);

// elementwise.cu
void lower(const graph::Cast& op, Site& site);
void lower(const graph::Scale& op, Site& site);
void lower(const graph::Clamp& op, Site& site);
void lower(const graph::Activation& op, Site& site);
void lower(const graph::ActivationGrad& op, Site& site);
void lower(const graph::Dropout& op, Site& site);

// linear.cpp
void lower(const graph::MatMul& op, Site& site);
void lower(const graph::Conv& op, Site& site);
void lower(const graph::ConvInputGrad& op, Site& site);
void lower(const graph::ConvFilterGrad& op, Site& site);

// pool.cu
void lower(const graph::MaxPool& op, Site& site);
void lower(const graph::MaxPoolGrad& op, Site& site);
void lower(const graph::AvgPool& op, Site& site);
void lower(const graph::AvgPoolGrad& op, Site& site);

// upsample.cu
void lower(const graph::Upsample& op, Site& site);
void lower(const graph::UpsampleGrad& op, Site& site);

// statistics.cu
void lower(const graph::Moments& op, Site& site);
void lower(const graph::BatchStatistics& op, Site& site);
void lower(const graph::StoredStatistics& op, Site& site);
void lower(const graph::RunningShare& op, Site& site);
void lower(const graph::BlendRunning& op, Site& site);

// normalize.cu
void lower(const graph::Normalize& op, Site& site);
void lower(const graph::NormalizeSums& op, Site& site);
void lower(const graph::NormalizeGrad& op, Site& site);

// loss.cu
void lower(const graph::CrossEntropy& op, Site& site);
void lower(const graph::CrossEntropyGrad& op, Site& site);
void lower(const graph::DistanceLoss& op, Site& site);
void lower(const graph::DistanceLossGrad& op, Site& site);

// optimizer.cu
void lower(const graph::JudgeUpdate& op, Site& site);
void lower(const graph::OptimizerStep& op, Site& site);
void lower(const graph::TrackAverage& op, Site& site);

}  // namespace trainer::cuda

#pragma once

#include "cpu/site.hpp"

/// One function per op, with no catch-all: an op without a lowering does not compile.
namespace trainer::cpu {

// memory.cpp
Kernel lower(const graph::Load& op, Site& site);
Kernel lower(const graph::Store& op, Site& site);
Kernel lower(const graph::Zeros& op, Site& site);
Kernel lower(const graph::Reshape& op, Site& site);
Kernel lower(const graph::Transpose& op, Site& site);
Kernel lower(const graph::Concat& op, Site& site);
Kernel lower(const graph::SliceChannels& op, Site& site);

// precision.cpp
Kernel lower(const graph::Cast& op, Site& site);

// collective.cpp
Kernel lower(const graph::AllReduce& op, Site& site);
Kernel lower(const graph::StartReduce& op, Site& site);
Kernel lower(const graph::FinishReduce& op, Site& site);

// broadcast.cpp
Kernel lower(const graph::Binary& op, Site& site);
Kernel lower(const graph::SumTo& op, Site& site);

// elementwise.cpp
Kernel lower(const graph::Scale& op, Site& site);
Kernel lower(const graph::Clamp& op, Site& site);
Kernel lower(const graph::Activation& op, Site& site);
Kernel lower(const graph::ActivationGrad& op, Site& site);
Kernel lower(const graph::Dropout& op, Site& site);

// linear.cpp
Kernel lower(const graph::MatMul& op, Site& site);
Kernel lower(const graph::Conv& op, Site& site);
Kernel lower(const graph::ConvInputGrad& op, Site& site);
Kernel lower(const graph::ConvFilterGrad& op, Site& site);

// pool.cpp
Kernel lower(const graph::MaxPool& op, Site& site);
Kernel lower(const graph::MaxPoolGrad& op, Site& site);
Kernel lower(const graph::AvgPool& op, Site& site);
Kernel lower(const graph::AvgPoolGrad& op, Site& site);

// upsample.cpp
Kernel lower(const graph::Upsample& op, Site& site);
Kernel lower(const graph::UpsampleGrad& op, Site& site);

// statistics.cpp
Kernel lower(const graph::Moments& op, Site& site);
Kernel lower(const graph::BatchStatistics& op, Site& site);
Kernel lower(const graph::StoredStatistics& op, Site& site);
Kernel lower(const graph::RunningShare& op, Site& site);
Kernel lower(const graph::BlendRunning& op, Site& site);

// normalize.cpp
Kernel lower(const graph::Normalize& op, Site& site);
Kernel lower(const graph::NormalizeSums& op, Site& site);
Kernel lower(const graph::NormalizeGrad& op, Site& site);

// loss.cpp
Kernel lower(const graph::CrossEntropy& op, Site& site);
Kernel lower(const graph::CrossEntropyGrad& op, Site& site);
Kernel lower(const graph::DistanceLoss& op, Site& site);
Kernel lower(const graph::DistanceLossGrad& op, Site& site);

// optimizer.cpp
Kernel lower(const graph::JudgeUpdate& op, Site& site);
Kernel lower(const graph::OptimizerStep& op, Site& site);
Kernel lower(const graph::TrackAverage& op, Site& site);

}  // namespace trainer::cpu

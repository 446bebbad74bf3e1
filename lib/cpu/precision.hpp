#pragma once

#include "cpu/site.hpp"

namespace trainer::cpu {

/// Lowers an op in any precision. Unless oneDNN has a bf16 kernel for it, its fp32 kernel runs on widened
/// copies and the results are rounded.
Kernel lower_in_precision(const graph::Op& op, Site& site);

}  // namespace trainer::cpu

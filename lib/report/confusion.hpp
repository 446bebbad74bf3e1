#pragma once

#include "report/html.hpp"
#include "train/records.hpp"

namespace trainer::report {

/// Of many classes it shows those with the most mistakes. Nothing if the evaluation has no matrix.
Html confusion_matrix(const train::Evaluation& evaluation);

}  // namespace trainer::report

#pragma once

#include "base/files.hpp"
#include "report/examples.hpp"

namespace trainer::report {

/// Refuses a directory that is neither a run's nor a sweep's.
bool is_sweep(const Path& directory);

/// These may be unfinished.
Html run_page(const Path& directory, const Examples& examples);
Html sweep_page(const Path& directory);
Html comparison_page(const std::vector<Path>& runs);

}  // namespace trainer::report

#include "report/report.hpp"

#include "base/error.hpp"
#include "run/run_files.hpp"
#include "sweep/directory.hpp"

namespace trainer::report {

bool is_sweep(const Path& directory) {
  if (!is_directory(directory)) refuse("there is no directory {}", directory.string());
  if (sweep::Directory(directory).holds_sweep()) return true;
  if (exists(directory / run::run_files::metrics)) return false;
  refuse("{} is not the directory of a run or a sweep: it has no {}", directory.string(),
         run::run_files::metrics);
}

}  // namespace trainer::report

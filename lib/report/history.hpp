#pragma once

#include <map>

#include "base/files.hpp"
#include "report/plot.hpp"

namespace trainer::report {

/// A run's metrics, by step.
struct History {
  /// The values of each metric, with the names in the order in which they first appear.
  class Columns {
   public:
    void add(const std::string& name, Sample sample);
    const Strings& names() const { return names_; }
    /// Empty if there is no such column.
    const std::vector<Sample>& operator[](const std::string& name) { return samples_[name]; }

   private:
    Strings names_;
    std::map<std::string, std::vector<Sample>> samples_;
  };

  explicit History(const Path& run_directory);

  /// By a name such as val.loss.
  const std::vector<Sample>& samples_of(const std::string& metric);

  std::map<std::string, Columns> splits;
  Columns group_lr;
  int64_t steps = 0;
  int64_t epochs = 0;
  double steps_per_epoch = 0;  ///< Exact once a row has ended an epoch.
};

}  // namespace trainer::report

#pragma once

#include <functional>
#include <vector>

#include "base/stopwatch.hpp"
#include "base/terminal.hpp"

namespace trainer {

/// How far some work has come, in ASCII.
struct Status {
  struct Field {
    std::string text;
    int worth = 0;      ///< A narrow terminal drops the least first.
    std::string brief;  ///< Before that it takes this, if there is one.
  };

  std::string title;
  double fraction = 0;
  std::vector<Field> fields;
};

/// A line that stays under the log on a terminal, for as long as this object lives.
class ProgressBar {
 public:
  /// Where there is no terminal, the status goes to the log every `plain_seconds`, if that is given.
  explicit ProgressBar(std::optional<double> plain_seconds = std::nullopt) : plain_seconds_(plain_seconds) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { remove(); }

  /// Cheap to call often: `status` is asked only when it will be shown.
  void update(const std::function<Status()>& status);
  void remove();

  double seconds() const { return since_start_.seconds(); }
  /// At the pace since this object was made.
  std::string time_left(double done, double to_do) const;
  std::string time_left(int64_t done, int64_t to_do) const {
    return time_left(static_cast<double>(done), static_cast<double>(to_do));
  }

 private:
  std::optional<double> plain_seconds_;
  Stopwatch since_start_;
  Stopwatch since_shown_;
  bool is_drawn_ = false;
};

}  // namespace trainer

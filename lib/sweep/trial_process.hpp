#pragma once

#include <cstdio>
#include <memory>

#include "base/text.hpp"
#include "comm/child.hpp"
#include "sweep/slots.hpp"

namespace trainer::sweep {

/// This program, started again in a slot. No shell comes between.
class TrialProcess {
 public:
  TrialProcess(const Strings& arguments, const Slot& slot);

  std::optional<int> exit_status() { return child_.poll(); }
  void signal(int number) const { child_.signal(number); }
  /// What it has said of its end: its error, or else the last that it printed.
  std::string complaint() const;

 private:
  std::shared_ptr<std::FILE> messages_;
  comm::Child child_;
};

}  // namespace trainer::sweep

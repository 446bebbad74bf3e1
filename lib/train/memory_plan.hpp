#pragma once

#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "graph/storage.hpp"

namespace trainer::train {

/// What one rank will hold, by purpose.
class MemoryPlan {
 public:
  void add(const graph::Storage& storage);
  void add(const std::string& purpose, size_t bytes);

  double total() const;
  /// The total, and its parts in brackets.
  std::string to_string() const;

  /// Collective. Refuses a plan that the ranks of some host cannot hold.
  void check(comm::Communicator& world) const;

 private:
  std::vector<std::pair<std::string, double>> parts_;
};

}  // namespace trainer::train

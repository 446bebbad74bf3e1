#pragma once

#include <memory>
#include <span>
#include <string>

#include "runtime/plan.hpp"

namespace trainer::runtime {

class Program {
 public:
  virtual ~Program() = default;

  /// May return before the work is done; `Backend::read` waits for it.
  virtual void run() = 0;
};

/// A device: it holds the variables, and turns plans into programs.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string description() const = 0;

  /// Reserves all variables, as zeros. Call it once, before anything below.
  virtual void allocate(const graph::Storage& storage) = 0;
  virtual std::unique_ptr<Program> lower(const Plan& plan) = 0;
  /// What the programs so far need beside the variables and the arena.
  virtual size_t workspace_bytes() const = 0;

  virtual void write(const graph::Variable& variable, std::span<const std::byte> bytes) = 0;
  virtual void read(const graph::Variable& variable, std::span<std::byte> bytes) = 0;

  template <class T>
  void set(const graph::Variable& variable, const T& value) {
    write(variable, std::as_bytes(std::span(&value, 1)));
  }

  template <class T>
  T get(const graph::Variable& variable) {
    T value{};
    read(variable, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  /// These two translate between PyTorch's order of axes and the graph's.
  void upload(const graph::Variable& variable, HostTensor tensor);
  HostTensor download(const graph::Variable& variable);
};

}  // namespace trainer::runtime

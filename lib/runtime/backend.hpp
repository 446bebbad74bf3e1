#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>

#include "base/text.hpp"
#include "graph/precision.hpp"
#include "runtime/plan.hpp"
#include "runtime/profile.hpp"

namespace trainer::runtime {

class Program {
 public:
  virtual ~Program() = default;

  /// May return before the work is done; `Backend::read` waits for it.
  virtual void run() = 0;
};

/// A device. It stores the variables, and turns plans into programs.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string description() const = 0;
  /// What a user should know about the speed of a model that uses these precisions.
  virtual Strings notes_on(const std::set<graph::Precision>& precisions) const = 0;
  /// How many threads the data loader may use. The loader has more work if it `decodes` images.
  virtual int loader_threads(bool decodes) const = 0;
  /// How many bytes this rank may use on a device that has its own memory; nullopt for the CPU.
  virtual std::optional<size_t> device_memory() const = 0;
  /// Above this arena size, recomputing activations is better than keeping them.
  virtual size_t ample_arena_bytes() const = 0;
  virtual bool rounding_follows_threads() const = 0;

  /// The compiler folds constants on the host, whatever the device.
  void set_host_evaluator(Evaluate evaluate) { host_evaluator_ = evaluate; }
  Evaluate host_evaluator() const { return host_evaluator_; }

  /// Makes the programs that are lowered from now on time their ops.
  void start_profile() { profile_ = std::make_unique<Profile>(); }
  Profile* profile() const { return profile_.get(); }
  /// Runs `work`, as one of the profile's activities if there is a profile.
  template <class Work>
  void time(const char* phase, const char* name, const Work& work) {
    profile_ ? profile_->time(profile_->entry({phase, name}), work) : work();
  }

  /// Reserves all variables, filled with zeros. Call it before any method below, and again when buffers have
  /// grown. A buffer that grows loses its content.
  virtual void allocate(const graph::Storage& storage) = 0;
  virtual std::unique_ptr<Program> lower(const Plan& plan) = 0;
  /// The memory that the programs lowered so far need, in addition to the variables and the arena.
  virtual size_t workspace_bytes() const = 0;
  /// What that would be if only these plans were lowered. It reserves nothing.
  virtual size_t workspace_for(std::span<const Plan> plans, const graph::Storage& storage) const = 0;

  /// Takes effect after the programs that were already started. Writing a streamed variable or a single
  /// number does not block until they finish.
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

  /// Unlike `write` and `read`, these two convert layouts: a download is row-major.
  void upload(const graph::Variable& variable, HostTensor tensor);
  HostTensor download(const graph::Variable& variable);

 protected:
  static void check_size(const graph::Variable& variable, size_t bytes);

 private:
  std::unique_ptr<Profile> profile_;
  Evaluate host_evaluator_ = nullptr;
};

}  // namespace trainer::runtime

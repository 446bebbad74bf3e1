#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace trainer::comm {

/// A collective has timed out.
class MissingRanks : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The ranks of this job, like PyTorch's default process group. A process creates exactly one. All ranks must
/// make the same calls in the same order.
class Communicator {
 public:
  Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  int rank() const { return rank_; }
  int size() const { return size_; }
  int rank_on_host() const { return rank_on_host_; }
  bool is_first() const { return rank_ == 0; }

  /// How long a collective waits for the other ranks.
  void set_timeout(double seconds);
  double timeout() const;

  /// Makes later float sums reproducible: they are added in rank order, and `start_sum` blocks.
  void order_sums() { ordered_ = size_ > 1; }

  void sum(std::span<float> values);
  void sum(std::span<double> values);
  void sum(std::span<int64_t> values);
  /// Sums over the ranks on this host only.
  void sum_on_host(std::span<double> values);

  /// The largest of the ranks' values.
  int64_t largest(int64_t value);

  // These three start collectives that make progress only during `poll` and the waits. The last two need a
  // job of several ranks.
  /// An all-reduce in place.
  void start_sum(std::span<float> values);
  /// An all-gather of equal parts. `own` may be this rank's part of `whole`.
  void start_gather(std::span<const float> own, std::span<float> whole);
  /// Writes or adds to `own` this rank's part of the sum of all ranks' `whole`.
  void start_reduce_scatter(std::span<const float> whole, std::span<float> own, bool accumulate);
  void poll();
  void wait();
  /// Waits only for the collective on this `whole`, and for those before it.
  void wait_for(const float* whole);

  /// `whole` is the ranks' parts one after another, of these `sizes`. Only rank 0 needs the two.
  void scatter_from_first(std::span<const std::byte> whole, const std::vector<int>& sizes,
                          std::span<std::byte> own);
  void gather_to_first(std::span<const std::byte> own, const std::vector<int>& sizes,
                       std::span<std::byte> whole);

  /// Broadcasts from rank 0.
  void broadcast(std::span<std::byte> bytes);
  void broadcast(std::string& text);
  bool broadcast(bool flag);

  /// An all-gather: returns every rank's text, on every rank.
  Strings gather(const std::string& text);
  /// Concatenates the ranks' lists in rank order, on every rank. The items may hold any bytes.
  Strings concatenate(const Strings& items);

  /// Runs `work`, which must not call a collective. If it throws on any rank, the lowest such rank prints the
  /// error and all ranks throw SharedFailure.
  void together(const std::function<void()>& work);
  /// Like `together`, but only rank 0 runs `work`.
  void on_first(const std::function<void()>& work);

  /// Ends the job when only this rank has failed. MPI_Finalize would wait for the others.
  [[noreturn]] static void abort(ExitStatus status);

 private:
  struct Handles;

  double timeout_seconds_ = 1800;
  std::unique_ptr<Handles> handles_;  ///< Null for a process that no launcher started.
  int rank_ = 0;
  int size_ = 1;
  int rank_on_host_ = 0;
  bool ordered_ = false;
};

std::string mpi_version();

}  // namespace trainer::comm

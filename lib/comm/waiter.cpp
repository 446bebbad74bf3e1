#include "comm/waiter.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <thread>

#include "base/stopwatch.hpp"

namespace trainer::comm {
namespace {

void nap() { std::this_thread::sleep_for(std::chrono::microseconds(20)); }

}  // namespace

bool all_done(Requests& pending) {
  int done = 1;
  if (!pending.empty())
    MPI_Testall(static_cast<int>(pending.size()), pending.data(), &done, MPI_STATUSES_IGNORE);
  if (done != 0) pending.clear();
  return done != 0;
}

Waiter::Waiter() {
  MPI_Comm_dup(MPI_COMM_WORLD, &calls_);
  MPI_Comm_rank(calls_, &rank_);
  MPI_Comm_size(calls_, &size_);
}

Waiter::~Waiter() { MPI_Comm_free(&calls_); }

void Waiter::finish(Requests pending) const {
  // A long wait means that another rank is loading or saving, and could use the core.
  const double spin_seconds = std::min(2.0, timeout_seconds / 8);
  const double roll_call_seconds = 2 * spin_seconds;
  const Stopwatch waited;
  while (!all_done(pending)) {
    if (waited.seconds() < spin_seconds) {
      sched_yield();
    } else if (waited.seconds() > timeout_seconds - roll_call_seconds || is_called()) {
      give_up(call_roll(roll_call_seconds));
    } else {
      nap();
    }
  }
}

bool Waiter::is_called() const {
  int called = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, 0, calls_, &called, MPI_STATUS_IGNORE);
  return called != 0;
}

std::vector<bool> Waiter::call_roll(double seconds) const {
  // The job ends after this, so the sends are never completed.
  Requests sends(size_);
  for (int rank = 0; rank < size_; ++rank) MPI_Isend(nullptr, 0, MPI_BYTE, rank, 0, calls_, &sends[rank]);
  std::vector<bool> present(size_);
  for (const Stopwatch listened; listened.seconds() < seconds; nap()) {
    while (is_called()) {
      MPI_Status status;
      MPI_Recv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, calls_, &status);
      present[status.MPI_SOURCE] = true;
    }
  }
  return present;
}

void Waiter::give_up(const std::vector<bool>& present) const {
  Strings missing;
  for (size_t rank = 0; rank < present.size(); ++rank) {
    if (!present[rank])
      missing.push_back(fmt::format("rank {}{}", rank, host_names.empty() ? "" : " on " + host_names[rank]));
  }
  // The lowest rank that is present speaks for all; its abort ends the others while they sleep.
  if (std::count(present.begin(), present.begin() + rank_, true) > 0)
    std::this_thread::sleep_for(std::chrono::seconds(10));
  throw std::runtime_error(fmt::format(
      "{} did not answer within distributed.timeout ({}); the run can resume from its last checkpoint",
      missing.empty() ? "some rank" : join_some(missing), format_duration(timeout_seconds)));
}

}  // namespace trainer::comm

#include "comm/communicator.hpp"

#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/log.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "comm/launcher.hpp"

namespace trainer::comm {
namespace {

/// MPI counts are ints.
constexpr size_t max_count = 1 << 28;

template <class T, class Start>
void start_in_pieces(std::span<T> values, std::vector<MPI_Request>& pending, const Start& start) {
  for (size_t at = 0; at < values.size(); at += max_count) {
    start(&values[at], static_cast<int>(std::min(max_count, values.size() - at)), &pending.emplace_back());
  }
}

template <class T>
std::vector<MPI_Request> start_all_reduce(std::span<T> values, MPI_Datatype type, MPI_Op op, MPI_Comm ranks) {
  std::vector<MPI_Request> pending;
  start_in_pieces(values, pending, [&](T* piece, int count, MPI_Request* request) {
    MPI_Iallreduce(MPI_IN_PLACE, piece, count, type, op, ranks, request);
  });
  return pending;
}

bool all_done(std::vector<MPI_Request>& pending) {
  int done = 1;
  if (!pending.empty())
    MPI_Testall(static_cast<int>(pending.size()), pending.data(), &done, MPI_STATUSES_IGNORE);
  if (done != 0) pending.clear();
  return done != 0;
}

void finish(std::vector<MPI_Request> pending, double timeout_seconds) {
  // A long wait means that another rank is loading or saving, and could use the core.
  constexpr double spin_seconds = 2;
  const Stopwatch waited;
  while (!all_done(pending)) {
    if (waited.seconds() > timeout_seconds) {
      throw std::runtime_error(fmt::format("the other ranks did not answer within distributed.timeout ({})",
                                           format_duration(timeout_seconds)));
    }
    if (waited.seconds() > spin_seconds) {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    } else {
      sched_yield();
    }
  }
}

/// A lone process needs no daemon and no network; probing for them costs a third of a second.
void configure_singleton() {
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "self", 0);
}

}  // namespace

// MPI's default error handler aborts the job, so no call here has a status to check.
struct Communicator::Handles {
  MPI_Comm host = MPI_COMM_NULL;
  std::vector<MPI_Request> started;
};

Communicator::Communicator() : handles_(std::make_unique<Handles>()) {
  if (!may_join_job()) {
    refuse_foreign_launcher();
    configure_singleton();
  }
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  if (size_ == 1) refuse_foreign_launcher();
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &handles_->host);
  MPI_Comm_rank(handles_->host, &rank_on_host_);
}

Communicator::~Communicator() {
  MPI_Comm_free(&handles_->host);
  MPI_Finalize();
}

void Communicator::sum(std::span<float> values) {
  finish(start_all_reduce(values, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD), timeout_seconds_);
}

void Communicator::sum(std::span<double> values) {
  finish(start_all_reduce(values, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD), timeout_seconds_);
}

void Communicator::sum(std::span<int64_t> values) {
  finish(start_all_reduce(values, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD), timeout_seconds_);
}

void Communicator::sum_on_host(std::span<double> values) {
  finish(start_all_reduce(values, MPI_DOUBLE, MPI_SUM, handles_->host), timeout_seconds_);
}

void Communicator::start_sum(std::span<float> values) {
  const auto requests = start_all_reduce(values, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  handles_->started.insert(handles_->started.end(), requests.begin(), requests.end());
}

void Communicator::poll() { all_done(handles_->started); }

void Communicator::wait() { finish(std::exchange(handles_->started, {}), timeout_seconds_); }

void Communicator::broadcast(std::span<std::byte> bytes) {
  std::vector<MPI_Request> pending;
  start_in_pieces(bytes, pending, [](std::byte* piece, int count, MPI_Request* request) {
    MPI_Ibcast(piece, count, MPI_BYTE, 0, MPI_COMM_WORLD, request);
  });
  finish(std::move(pending), timeout_seconds_);
}

void Communicator::broadcast(std::string& text) {
  size_t length = text.size();
  broadcast(std::as_writable_bytes(std::span(&length, 1)));
  text.resize(length);
  broadcast(std::as_writable_bytes(std::span(text)));
}

bool Communicator::broadcast(bool flag) {
  broadcast(std::as_writable_bytes(std::span(&flag, 1)));
  return flag;
}

Strings Communicator::gather(const std::string& text) {
  std::vector<int64_t> lengths(size_);
  lengths[rank_] = std::ssize(text);
  sum(std::span(lengths));
  const auto longest = static_cast<int>(*std::max_element(lengths.begin(), lengths.end()));
  std::string all(static_cast<size_t>(longest) * size_, ' ');
  text.copy(&all[static_cast<size_t>(longest) * rank_], text.size());
  std::vector<MPI_Request> pending(1);
  MPI_Iallgather(MPI_IN_PLACE, 0, MPI_CHAR, all.data(), longest, MPI_CHAR, MPI_COMM_WORLD, pending.data());
  finish(std::move(pending), timeout_seconds_);
  Strings texts;
  for (size_t rank = 0; rank < lengths.size(); ++rank)
    texts.push_back(all.substr(longest * rank, lengths[rank]));
  return texts;
}

void Communicator::together(const std::function<void()>& work) {
  constexpr int statuses = 256;
  int lowest_failure = size_ * statuses;
  std::string message;
  try {
    work();
  } catch (const std::exception& error) {
    message = error.what();
    lowest_failure = rank_ * statuses + static_cast<int>(exit_status_of(error));
  }
  finish(start_all_reduce(std::span(&lowest_failure, 1), MPI_INT, MPI_MIN, MPI_COMM_WORLD), timeout_seconds_);
  const int failed_rank = lowest_failure / statuses;
  if (failed_rank == size_) return;
  if (failed_rank == rank_) log::error(is_first() ? message : fmt::format("rank {}: {}", rank_, message));
  // The first rank to exit takes the job down, so nobody leaves before the message is out.
  MPI_Barrier(MPI_COMM_WORLD);
  throw SharedFailure(static_cast<ExitStatus>(lowest_failure % statuses));
}

void Communicator::on_first(const std::function<void()>& work) {
  together([&] {
    if (is_first()) work();
  });
}

void Communicator::abort(ExitStatus status) {
  MPI_Abort(MPI_COMM_WORLD, static_cast<int>(status));
  std::_Exit(static_cast<int>(status));
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return split(text.data(), ',')[0];
}

}  // namespace trainer::comm

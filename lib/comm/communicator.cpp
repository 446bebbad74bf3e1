#include "comm/communicator.hpp"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>

#include "base/host.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "comm/transfer_queue.hpp"
#include "launch/launcher.hpp"
#include "launch/signals.hpp"

namespace trainer::comm {
namespace {

/// MPI counts are ints.
constexpr size_t max_count = 1 << 28;

template <class T, class Start>
void start_in_chunks(std::span<T> values, Requests& pending, const Start& start) {
  for (size_t at = 0; at < values.size(); at += max_count) {
    start(&values[at], static_cast<int>(std::min(max_count, values.size() - at)), &pending.emplace_back());
  }
}

template <class T>
Requests start_all_reduce(std::span<T> values, MPI_Datatype type, MPI_Op op, MPI_Comm ranks) {
  Requests pending;
  start_in_chunks(values, pending, [&](T* chunk, int count, MPI_Request* request) {
    MPI_Iallreduce(MPI_IN_PLACE, chunk, count, type, op, ranks, request);
  });
  return pending;
}

/// A reproducible all-reduce: each rank sums one shard of the values in rank order, and then all gather the
/// shards.
template <class T>
void sum_in_rank_order(std::span<T> values, MPI_Datatype type, int ranks, const Waiter& waiter) {
  constexpr size_t chunk_size = 1 << 20;
  for (size_t at = 0; at < values.size(); at += chunk_size) {
    const std::span<T> chunk = values.subspan(at, std::min(chunk_size, values.size() - at));
    const size_t shard = (chunk.size() + ranks - 1) / ranks;
    std::vector<T> padded(shard * ranks);
    std::vector<T> terms(padded.size());
    std::copy(chunk.begin(), chunk.end(), padded.begin());
    const auto count = static_cast<int>(shard);
    Requests pending(1);
    MPI_Ialltoall(padded.data(), count, type, terms.data(), count, type, MPI_COMM_WORLD, pending.data());
    waiter.finish(pending);
    for (size_t first = shard; first < terms.size(); first += shard) {
      for (size_t i = 0; i < shard; ++i) terms[i] += terms[first + i];
    }
    MPI_Iallgather(terms.data(), count, type, padded.data(), count, type, MPI_COMM_WORLD, pending.data());
    waiter.finish(pending);
    std::copy_n(padded.begin(), chunk.size(), chunk.begin());
  }
}

/// A reduce-scatter of the same few elements of each rank's part. They are copied together first, which also
/// bounds the memory that MPI takes for it. It is an all-to-all and a sum, because Open MPI's own
/// MPI_Ireduce_scatter_block sends everything through rank 0, and adds in an order that depends on the ranks.
struct ScatterRound {
  std::span<const float> whole;
  std::span<float> own;
  size_t first;
  size_t count;
  bool accumulate;

  size_t ranks() const { return whole.size() / own.size(); }

  Requests start(std::vector<float>& staging) const {
    staging.resize(std::max(staging.size(), 2 * ranks() * count));
    float* sent = &staging[ranks() * count];
    for (size_t rank = 0; rank < ranks(); ++rank)
      std::copy_n(&whole[rank * own.size() + first], count, sent + rank * count);
    const auto length = static_cast<int>(count);
    Requests pending(1);
    MPI_Ialltoall(sent, length, MPI_FLOAT, staging.data(), length, MPI_FLOAT, MPI_COMM_WORLD, pending.data());
    return pending;
  }

  /// The terms are added to the total so far in the order of the ranks, as in `sum_in_rank_order`.
  void finish(const std::vector<float>& staging) const {
    float* total = &own[first];
    if (!accumulate) std::copy_n(staging.data(), count, total);
    for (size_t term = accumulate ? 0 : 1; term < ranks(); ++term)
      std::transform(total, total + count, &staging[term * count], total, std::plus<>());
  }
};

std::vector<int> offsets_of(const std::vector<int>& sizes) {
  std::vector<int> offsets(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), 0);
  return offsets;
}

}  // namespace

// MPI's default error handler aborts the job, so no call here has a status to check.
struct Communicator::Handles {
  MPI_Comm host = MPI_COMM_NULL;
  std::optional<Waiter> waiter;
  std::optional<TransferQueue> transfers;
  std::vector<float> staging;
};

// A process without a launcher never starts MPI. It does not need it, and MPI_Init would tie it to a session
// directory shared with other launches, and to any SLURM step named in its environment.
Communicator::Communicator() {
  if (!launch::may_join_job()) {
    launch::explain_crashes();
    return;
  }
  handles_ = std::make_unique<Handles>();
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  if (size_ == 1) launch::refuse_foreign_launcher();
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &handles_->host);
  MPI_Comm_rank(handles_->host, &rank_on_host_);
  handles_->waiter.emplace(timeout_seconds_);
  handles_->transfers.emplace(*handles_->waiter);
  handles_->waiter->host_names = gather(host::name());
}

Communicator::~Communicator() {
  if (!handles_) return;
  handles_->waiter.reset();
  MPI_Comm_free(&handles_->host);
  MPI_Finalize();
}

void Communicator::set_timeout(double seconds) { timeout_seconds_ = seconds; }

double Communicator::timeout() const { return timeout_seconds_; }

void Communicator::sum(std::span<float> values) {
  if (!handles_) return;
  handles_->transfers->start_all();
  if (ordered_) return sum_in_rank_order(values, MPI_FLOAT, size_, *handles_->waiter);
  handles_->waiter->finish(start_all_reduce(values, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD));
}

void Communicator::sum(std::span<double> values) {
  if (!handles_) return;
  handles_->transfers->start_all();
  if (ordered_) return sum_in_rank_order(values, MPI_DOUBLE, size_, *handles_->waiter);
  handles_->waiter->finish(start_all_reduce(values, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD));
}

void Communicator::sum(std::span<int64_t> values) {
  if (!handles_) return;
  handles_->waiter->finish(start_all_reduce(values, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD));
}

void Communicator::sum_on_host(std::span<double> values) {
  if (!handles_) return;
  handles_->waiter->finish(start_all_reduce(values, MPI_DOUBLE, MPI_SUM, handles_->host));
}

int64_t Communicator::largest(int64_t value) {
  if (handles_)
    handles_->waiter->finish(start_all_reduce(std::span(&value, 1), MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD));
  return value;
}

void Communicator::start_sum(std::span<float> values) {
  if (!handles_) return;
  if (ordered_) return sum(values);
  handles_->transfers->add(
      {values.data(), [values] { return start_all_reduce(values, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD); }});
}

void Communicator::start_gather(std::span<const float> own, std::span<float> whole) {
  if (own.size() > INT32_MAX) refuse("a rank's part of one block is over MPI's limit of 2^31 values");
  const bool is_in_place = own.data() == &whole[rank_ * own.size()];
  const auto start = [own, whole, is_in_place] {
    const auto count = static_cast<int>(own.size());
    Requests pending(1);
    MPI_Iallgather(is_in_place ? MPI_IN_PLACE : own.data(), count, MPI_FLOAT, whole.data(), count, MPI_FLOAT,
                   MPI_COMM_WORLD, pending.data());
    return pending;
  };
  handles_->transfers->add({whole.data(), start});
}

void Communicator::start_reduce_scatter(std::span<const float> whole, std::span<float> own, bool accumulate) {
  // A round of this many values stays in the cache. Between many ranks, messages must not become too short.
  constexpr size_t round_count = 1 << 18;
  constexpr size_t shortest_message = 1 << 14;
  const size_t step = std::max(round_count / size_, shortest_message);
  std::vector<float>& staging = handles_->staging;
  for (size_t first = 0; first < own.size(); first += step) {
    const ScatterRound round{whole, own, first, std::min(step, own.size() - first), accumulate};
    handles_->transfers->add({whole.data(), [round, &staging] { return round.start(staging); },
                              [round, &staging] { round.finish(staging); }});
  }
}

void Communicator::poll() {
  if (handles_) handles_->transfers->poll();
}

void Communicator::wait() {
  if (handles_) handles_->transfers->wait_for_all();
}

void Communicator::wait_for(const float* whole) { handles_->transfers->wait_for(whole); }

void Communicator::scatter_from_first(std::span<const std::byte> whole, const std::vector<int>& sizes,
                                      std::span<std::byte> own) {
  if (!handles_) return void(std::ranges::copy(whole, own.begin()));
  const std::vector<int> offsets = offsets_of(sizes);
  Requests pending(1);
  MPI_Iscatterv(whole.data(), sizes.data(), offsets.data(), MPI_BYTE, own.data(),
                static_cast<int>(own.size()), MPI_BYTE, 0, MPI_COMM_WORLD, pending.data());
  handles_->waiter->finish(std::move(pending));
}

void Communicator::gather_to_first(std::span<const std::byte> own, const std::vector<int>& sizes,
                                   std::span<std::byte> whole) {
  if (!handles_) return void(std::ranges::copy(own, whole.begin()));
  const std::vector<int> offsets = offsets_of(sizes);
  Requests pending(1);
  MPI_Igatherv(own.data(), static_cast<int>(own.size()), MPI_BYTE, whole.data(), sizes.data(), offsets.data(),
               MPI_BYTE, 0, MPI_COMM_WORLD, pending.data());
  handles_->waiter->finish(std::move(pending));
}

void Communicator::broadcast(std::span<std::byte> bytes) {
  if (!handles_) return;
  Requests pending;
  start_in_chunks(bytes, pending, [](std::byte* chunk, int count, MPI_Request* request) {
    MPI_Ibcast(chunk, count, MPI_BYTE, 0, MPI_COMM_WORLD, request);
  });
  handles_->waiter->finish(std::move(pending));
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
  if (!handles_) return {text};
  std::vector<int64_t> lengths(size_);
  lengths[rank_] = std::ssize(text);
  sum(std::span(lengths));
  const auto longest = static_cast<int>(*std::max_element(lengths.begin(), lengths.end()));
  std::string all(static_cast<size_t>(longest) * size_, ' ');
  text.copy(&all[static_cast<size_t>(longest) * rank_], text.size());
  Requests pending(1);
  MPI_Iallgather(MPI_IN_PLACE, 0, MPI_CHAR, all.data(), longest, MPI_CHAR, MPI_COMM_WORLD, pending.data());
  handles_->waiter->finish(std::move(pending));
  Strings texts;
  for (size_t rank = 0; rank < lengths.size(); ++rank)
    texts.push_back(all.substr(longest * rank, lengths[rank]));
  return texts;
}

Strings Communicator::concatenate(const Strings& items) {
  std::string own;
  for (const std::string& item : items) {
    const uint64_t length = item.size();
    own.append(reinterpret_cast<const char*>(&length), sizeof(length)).append(item);
  }
  Strings all;
  for (std::string_view rest : gather(own)) {
    for (uint64_t length = 0; !rest.empty(); rest.remove_prefix(sizeof(length) + length)) {
      std::memcpy(&length, rest.data(), sizeof(length));
      all.emplace_back(rest.substr(sizeof(length), length));
    }
  }
  return all;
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
  if (handles_)
    handles_->waiter->finish(
        start_all_reduce(std::span(&lowest_failure, 1), MPI_INT, MPI_MIN, MPI_COMM_WORLD));
  const int failed_rank = lowest_failure / statuses;
  if (failed_rank == size_) return;
  if (failed_rank == rank_) log::error(is_first() ? message : fmt::format("rank {}: {}", rank_, message));
  if (handles_) {
    // The first rank to exit ends the whole job, so all wait until the message has been printed.
    Requests barrier(1);
    MPI_Ibarrier(MPI_COMM_WORLD, barrier.data());
    handles_->waiter->finish(barrier);
  }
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

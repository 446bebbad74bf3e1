#include "base/mapped_files.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

#include "base/error.hpp"

namespace trainer {
namespace {

struct Watched {
  std::string_view map;
  std::string message;
};

/// The table has a fixed size, because a signal handler cannot take a lock. If it is full, a fault in a
/// further mapping is a plain SIGBUS.
std::array<std::atomic<const Watched*>, 64> watched;
struct sigaction earlier_action;

void explain_fault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  const auto* address = static_cast<const char*>(info->si_addr);
  for (const Watched* entry : watched) {
    if (entry == nullptr || address < entry->map.begin() || address >= entry->map.end()) continue;
    [[maybe_unused]] const ssize_t written =
        write(STDERR_FILENO, entry->message.data(), entry->message.size());
    _exit(static_cast<int>(ExitStatus::failed));
  }
  sigaction(SIGBUS, &earlier_action, nullptr);
  raise(SIGBUS);
}

void catch_faults() {
  struct sigaction action {};
  action.sa_sigaction = explain_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &earlier_action);
}

}  // namespace

std::shared_ptr<const void> explain_faults_in(std::string_view map, const std::string& path) {
  static std::once_flag caught;
  std::call_once(caught, catch_faults);
  const auto entry = std::make_shared<const Watched>(Watched{
      map, fmt::format("error: cannot read {} any more: it was cut short or has gone; checkpoints are kept\n",
                       path)});
  for (std::atomic<const Watched*>& slot : watched) {
    const Watched* empty = nullptr;
    if (slot.compare_exchange_strong(empty, entry.get()))
      return {entry.get(), [entry, &slot](const void* /*entry*/) { slot = nullptr; }};
  }
  return nullptr;
}

void release_mapped_pages(std::string_view map) {
  madvise(const_cast<char*>(map.data()), map.size(), MADV_DONTNEED);
}

}  // namespace trainer

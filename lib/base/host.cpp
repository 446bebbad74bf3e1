#include "base/host.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <sstream>

#include "base/contains.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace trainer::host {
namespace {

/// The folders of our cgroup and all its ancestors, in cgroup v2 and in `controller`'s v1 hierarchy.
std::vector<Path> control_groups(const Path& root, const std::string& controller) {
  std::vector<Path> folders;
  for (const std::string& line : split(read_if_present(root / "proc/self/cgroup"), '\n')) {
    const Strings fields = split(line, ':');
    if (fields.size() < 3) continue;
    const Strings controllers = split(fields[1], ',');
    const bool unified = fields[1].empty();
    if (!unified && !contains(controllers, controller)) continue;
    const Path group = join({fields.begin() + 2, fields.end()}, ":");
    folders.push_back(root / "sys/fs/cgroup" / (unified ? "" : controller));
    for (const Path& part : group.relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

struct OutOfMemory : std::bad_alloc {
  /// Formatted in advance, since there may be no memory left to do it when it is needed.
  static inline std::string message;

  const char* what() const noexcept override { return message.c_str(); }
};

std::string describe_memory_limit() {
  const size_t limit = process_memory_limit();
  return fmt::format("this process may use {}{}", format_bytes(static_cast<double>(limit)),
                     limit < memory_limit() ? ", by ulimit -v or -d" : "");
}

}  // namespace

std::optional<std::string> environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) return std::nullopt;
  return value;
}

int64_t environment_number(const std::string& name, int64_t fallback) {
  const auto text = environment(name);
  return text ? std::strtoll(text->c_str(), nullptr, 10) : fallback;
}

std::optional<Path> folder_in(const std::string& variable) {
  std::string folder = environment(variable).value_or("");
  if (const auto home = environment("HOME"); home && folder.starts_with("~/")) folder.replace(0, 1, *home);
  return folder.empty() ? std::nullopt : std::optional<Path>(folder);
}

Path cache_folder() {
  if (const auto given = folder_in("XDG_CACHE_HOME")) return *given;
  if (const auto home = folder_in("HOME")) return *home / ".cache";
  refuse("there is no folder for caches; set HOME or XDG_CACHE_HOME");
}

std::string name() { return std::string(trim(read_if_present("/proc/sys/kernel/hostname"))); }

Path own_executable() {
  static const Path first_seen = std::filesystem::read_symlink("/proc/self/exe");
  return first_seen;
}

std::optional<double> cpu_quota(const Path& root) {
  std::optional<double> tightest;
  for (const Path& group : control_groups(root, "cpu")) {
    std::istringstream text(read_if_present(group / "cpu.max") + read_if_present(group / "cpu.cfs_quota_us") +
                            read_if_present(group / "cpu.cfs_period_us"));
    double quota = 0;
    double period = 0;
    if (text >> quota >> period && quota > 0 && period > 0) {
      tightest = std::min(tightest.value_or(quota / period), quota / period);
    }
  }
  return tightest;
}

size_t memory_limit(const Path& root) {
  auto tightest = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const Path& group : control_groups(root, "memory")) {
    std::istringstream text(read_if_present(group / "memory.max") +
                            read_if_present(group / "memory.limit_in_bytes"));
    if (size_t limit = 0; text >> limit) tightest = std::min(tightest, limit);
  }
  return tightest;
}

size_t process_memory_limit() {
  size_t tightest = memory_limit();
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      tightest = std::min<size_t>(tightest, limit.rlim_cur);
  }
  return tightest;
}

void require_memory(double bytes, std::string_view what) {
  if (bytes <= static_cast<double>(process_memory_limit())) return;
  refuse("{} needs {}, which does not fit in memory: {}", what, format_bytes(bytes), describe_memory_limit());
}

void set_up_allocator() {
#if defined(__GLIBC__)
  // glibc's fast bins scatter the many small objects of a deep model's graph across the heap, which makes the
  // time to process a graph grow faster than its size.
  mallopt(M_MXFAST, 0);
#endif
  OutOfMemory::message = "out of memory: " + describe_memory_limit();
  std::set_new_handler([] { throw OutOfMemory(); });
}

std::string process_file(int process, std::string_view name) {
  return read_if_present(fmt::format("/proc/{}/{}", process, name));
}

int parent_of(int process) {
  const std::string status = process_file(process, "status");
  const size_t field = status.find("\nPPid:");
  return field == std::string::npos ? 0 : static_cast<int>(std::strtol(&status[field + 6], nullptr, 10));
}

}  // namespace trainer::host

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/files.hpp"

/// The environment of this process, and the resources that the machine and its cgroups allow it.
namespace trainer::host {

std::optional<std::string> environment(const std::string& name);
int64_t environment_number(const std::string& name, int64_t fallback = 0);

/// The folder that a variable names, with a leading ~/ expanded.
std::optional<Path> folder_in(const std::string& variable);
/// Where the user's programs keep their caches.
Path cache_folder();

std::string name();

/// Cached on the first call, because /proc/self/exe is no longer a valid path once the file has been rebuilt.
Path own_executable();

/// The content of /proc/<process>/<name>, or an empty string.
std::string process_file(int process, std::string_view name);
/// Returns 0 if the process has no parent.
int parent_of(int process);

/// The smallest CPU quota among our cgroups, in cores. `root` is the folder that holds proc/ and sys/.
std::optional<double> cpu_quota(const Path& root = "/");
/// The size of physical memory, or the cgroup limit if that is smaller.
size_t memory_limit(const Path& root = "/");
/// Like `memory_limit`, but also takes `ulimit -v` and `ulimit -d` into account.
size_t process_memory_limit();
/// Refuses `what` if the `bytes` that it needs exceed this process's memory limit.
void require_memory(double bytes, std::string_view what);
/// Call this at start-up. Afterwards, the error for a failed allocation states the process's memory limit.
void set_up_allocator();

}  // namespace trainer::host

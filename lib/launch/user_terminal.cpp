#include "launch/user_terminal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/host.hpp"
#include "base/text.hpp"
#include "launch/launcher.hpp"

namespace trainer::launch {
namespace {

namespace fs = std::filesystem;

std::string target_of(const Path& link) {
  std::error_code gone;
  return fs::read_symlink(link, gone).string();
}

/// A wrapper script may have sent our stderr elsewhere.
bool reads_our_stderr(const Path& descriptors) {
  const std::string ours = target_of("/proc/self/fd/2");
  std::error_code forbidden;
  return ours.starts_with("pipe:") &&
         std::any_of(fs::directory_iterator(descriptors, forbidden), fs::directory_iterator(),
                     [&](const fs::directory_entry& entry) { return target_of(entry) == ours; });
}

/// Flags such as --tag-output and --output-filename decorate or divert what the ranks print.
bool reshapes_output(int launcher) {
  const std::string own_name = host::own_executable().filename();
  for (const std::string& word : split(host::process_file(launcher, "cmdline"), '\0')) {
    if (Path(word).filename() == own_name) break;
    for (const char* flag : {"-output", "-xml", "-merge-stderr"}) {
      if (word.starts_with('-') && word.find(flag) != std::string::npos) return true;
    }
  }
  return false;
}

}  // namespace

std::optional<Terminal> find_terminal() {
  if (!may_join_job()) return Terminal::at(STDERR_FILENO);
  const auto launcher = find_launcher();
  if (!launcher || reshapes_output(*launcher)) return std::nullopt;
  const Path descriptors = fmt::format("/proc/{}/fd", *launcher);
  const std::string device = target_of(descriptors / "2");
  if (!device.starts_with("/dev/") || !reads_our_stderr(descriptors)) return std::nullopt;
  // The log goes straight to the terminal, because Open MPI 5 would hold back the bar's unfinished line.
  // Ranks are not in the foreground, so under `stty tostop` writing would suspend them.
  std::signal(SIGTTOU, SIG_IGN);
  return Terminal::at(open(device.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC));
}

}  // namespace trainer::launch

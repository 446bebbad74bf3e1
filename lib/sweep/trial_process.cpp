#include "sweep/trial_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <system_error>

#include "comm/processes.hpp"

namespace trainer::sweep {
namespace {

std::shared_ptr<std::FILE> scratch_file() {
  std::FILE* file = std::tmpfile();
  if (file == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot make a temporary file");
  return {file, [](std::FILE* open) { std::fclose(open); }};
}

}  // namespace

TrialProcess::TrialProcess(const Strings& arguments, const Slot& slot)
    : messages_(scratch_file()), child_([&]() -> int {
        // The sweep passes Ctrl-C on as a request; a second one would end a trial unsaved.
        setpgid(0, 0);
        const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
        if (nothing < 0) throw std::system_error(errno, std::generic_category(), "cannot open /dev/null");
        dup2(nothing, STDIN_FILENO);
        dup2(nothing, STDOUT_FILENO);
        dup2(fileno(messages_.get()), STDERR_FILENO);
        host::set_affinity(slot.cpus);
        if (const Strings& names = slot.accelerators.names; !names.empty())
          setenv(slot.accelerators.variable.c_str(), join(names, ",").c_str(), 1);
        comm::restart(arguments);
      }) {}

std::string TrialProcess::complaint() const {
  constexpr std::string_view prefix = "error: ";
  std::string last;
  for (const std::string& line :
       split(read_if_present(fmt::format("/proc/self/fd/{}", fileno(messages_.get()))), '\n')) {
    if (line.starts_with(prefix)) return line.substr(prefix.size());
    if (line.find_first_not_of("- ") != std::string::npos && !line.starts_with("warning: ")) last = line;
  }
  return last;
}

}  // namespace trainer::sweep

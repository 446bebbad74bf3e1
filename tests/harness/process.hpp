#pragma once

#include <sys/types.h>

#include "support/folder.hpp"

namespace trainer::test {

struct Result {
  int status = 0;
  std::string out;
  std::string err;
};

/// A child process. One that is never waited for is killed.
class Process {
 public:
  /// `command` may start with NAME=VALUE words, as for env(1).
  Process(const Strings& command, const Path& directory);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  Result wait();

 private:
  Folder scratch_;
  pid_t id_ = 0;
};

Strings operator+(Strings first, const Strings& second);

/// These are the build's unless TRAINER_TEST_BINARY, TRAINER_TEST_SOURCE or TRAINER_TEST_MPIEXEC say
/// otherwise.
std::string trainer_binary();
Path source_folder();
/// The real mpirun, with the flags that it needs here.
Strings mpirun(int ranks);

}  // namespace trainer::test

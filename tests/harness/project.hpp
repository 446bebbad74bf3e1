#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "harness/process.hpp"

namespace trainer::test {

using Json = nlohmann::json;
using State = std::map<std::string, Numbers>;

/// What a run left in its directory.
struct Run {
  Path directory;
  Result result;

  std::vector<Json> rows(const std::string& split = "train") const;
  Numbers series(const std::string& key, const std::string& split = "train") const;
  Json summary() const;
  Path checkpoint(const std::string& name = "last") const;
  State state(const std::string& name = "last") const;
  Strings checkpoint_names() const;
};

/// The same metrics and final state, to within rounding.
void check_equal(const Run& a, const Run& b);
/// The same losses and gradient norms, to within what rounding to `precision` can do.
void check_similar(const Run& a, const Run& b, const std::string& precision);
/// The same metrics and final state, bit for bit.
void check_identical(const Run& a, const Run& b);

/// Exit status 2, nothing on stdout, and one error, which has all of `parts`.
void check_bad_input(const Result& result, const Strings& parts);

/// A small network with batch norm, dropout and augmentation: 22 samples, three updates an epoch, two epochs.
extern const char* const small_config;

/// A user's folder with a config.yaml, in which the real binary runs.
class Project : public Folder {
 public:
  explicit Project(const std::string& config = small_config) { write("config.yaml", config); }

  /// Stand-ins for CIFAR-10's files, in cifar/.
  void write_cifar(int samples_per_file) const;

  Result execute(const Strings& command) const { return Process(command, path()).wait(); }
  /// Under mpirun if there are several ranks.
  Result trainer(const Strings& arguments, int ranks = 1) const;
  /// Trains config.yaml, with TRAINER_TEST_OVERRIDES, into a new directory. It must end with `status`.
  Run train(const Strings& overrides = {}, int ranks = 1, int status = 0);
  /// Resumes in the run's own directory; it must succeed.
  Run resume(const Path& from, const Strings& arguments = {}, int ranks = 1) const;
  /// Trains config.yaml, which must be refused before anything is written.
  void check_refused(const Strings& overrides, const Strings& parts, int ranks = 1) const;

  std::string binary = trainer_binary();
  Strings environment;  ///< NAME=VALUE words.

 private:
  int runs_ = 0;
};

}  // namespace trainer::test

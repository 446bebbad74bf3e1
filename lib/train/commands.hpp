#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"
#include "comm/communicator.hpp"
#include "runtime/backend.hpp"

/// What the command line can ask for. Those that take the ranks are collective, and print from the first.
namespace trainer::train {

struct DeviceSettings;

/// This library knows no backend: the application picks one.
using MakeBackend =
    std::function<std::unique_ptr<runtime::Backend>(const DeviceSettings&, comm::Communicator&)>;

struct TrainRequest {
  std::vector<Path> configs;
  Strings overrides;
  std::optional<Path> resume;
  bool resume_auto = false;
  bool overwrite = false;
  bool profile = false;
  bool dry_run = false;
  bool print_config = false;
  std::optional<int> ranks;  ///< For the two above, which plan for ranks without starting them.

  bool only_shows() const { return dry_run || print_config; }
};

struct EvalRequest {
  Path checkpoint;
  Strings overrides;
  std::string split = "val";
  bool no_ema = false;
};

ExitStatus train(const TrainRequest& request, comm::Communicator& world, const MakeBackend& make_backend);
void evaluate(const EvalRequest& request, comm::Communicator& world, const MakeBackend& make_backend);
void inspect(const Path& checkpoint);

}  // namespace trainer::train

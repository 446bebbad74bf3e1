#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"
#include "comm/communicator.hpp"
#include "formats/array.hpp"
#include "formats/csv_numbers.hpp"
#include "formats/data_version.hpp"
#include "optim/monitor.hpp"
#include "runtime/device_settings.hpp"

namespace trainer {
struct Settings;
}

/// What the command line can ask for. Those that take the ranks are collective, and print from the first.
namespace trainer::commands {

/// This library knows no backend: the application picks one.
using MakeBackend =
    std::function<std::unique_ptr<runtime::Backend>(const runtime::DeviceSettings&, comm::Communicator&)>;

struct TrainRequest {
  std::vector<Path> configs;
  Strings overrides;
  std::optional<Path> resume;
  bool resume_auto = false;
  bool overwrite = false;
  bool profile = false;
  std::optional<int64_t> pause_after;                                ///< In epochs after the warm-up.
  formats::DataVersion data_version = formats::DataVersion::latest;  ///< For a new run.
  bool dry_run = false;
  bool print_config = false;
  std::optional<int> ranks;  ///< For the two above, which plan for ranks without starting them.

  bool only_shows() const { return dry_run || print_config; }
};

/// What the commands that use a trained model have in common.
struct UseRequest {
  Path checkpoint;
  Strings overrides;
  bool no_ema = false;
  bool best = false;
};

struct EvalRequest : UseRequest {
  std::vector<Path> configs;  ///< In place of a checkpoint.
  std::string split = "val";
};

struct PredictRequest : UseRequest {
  std::vector<Path> inputs;          ///< Those that are given as NAME=FILE are among the overrides.
  std::optional<std::string> split;  ///< In place of inputs.
  std::optional<std::string> head;
  std::optional<std::string> layer;
  bool keeps_own_size = false;
  Path output;
  std::optional<formats::Decimal> decimal;
  std::optional<formats::AxisOrder> layout;
};

struct ExportRequest : UseRequest {
  Path output;
  Shape size;  ///< Of ONNX's images: none, one side, or height and width.
  bool adapter = false;
  bool preprocesses = false;
  bool has_dynamic_size = false;
  std::optional<std::string> layer;  ///< Its output takes the place of the heads in ONNX.
};

struct GenerateRequest : UseRequest {
  std::string prompt;
  bool is_chat = false;
  int64_t max_new_tokens = 128;
  std::optional<double> temperature;
  int64_t top_k = 0;
  double top_p = 1;
  uint64_t seed = 0;
};

struct ReportRequest {
  std::vector<Path> directories;
  Path output;
  bool shows_samples = true;
};

ExitStatus train(const TrainRequest& request, comm::Communicator& world, const MakeBackend& make_backend);
/// A silent dry run, for a run that will have `ranks` and must give `monitor`.
void dry_run_silently(const Settings& settings, formats::DataVersion version, const optim::Monitor& monitor,
                      int ranks, comm::Communicator& world, const MakeBackend& make_backend);
/// What a run with data.val watches, unless it is told otherwise. That follows the shape of the model's
/// output.
std::string default_metric(const Settings& settings, formats::DataVersion version, int ranks,
                           comm::Communicator& world, const MakeBackend& make_backend);
void evaluate(const EvalRequest& request, comm::Communicator& world, const MakeBackend& make_backend);
void predict(const PredictRequest& request, comm::Communicator& world, const MakeBackend& make_backend);
void generate(const GenerateRequest& request, comm::Communicator& world, const MakeBackend& make_backend);
void write_report(const ReportRequest& request, comm::Communicator& world, const MakeBackend& make_backend);
void export_model(const ExportRequest& request);
/// A checkpoint, or a .pt2 file.
void inspect(const Path& file);

}  // namespace trainer::commands

#include "backends.hpp"
#include "options.hpp"

namespace trainer::app {
namespace {

constexpr const char* checkpoint_help = "A checkpoint file, or a run directory for its newest intact one";

CLI::Option* add_use_options(CLI::App& app, commands::UseRequest& request) {
  app.add_flag("--best", request.best, "Takes the run's best checkpoint, not its newest");
  app.add_flag("--no-ema", request.no_ema, "Uses the trained weights, not their moving average");
  return app.add_option("CHECKPOINT", request.checkpoint, checkpoint_help)->required()->type_name("");
}

bool is_override(const std::string& word) {
  std::error_code missing;
  return word.find('=') < word.find('/') && !std::filesystem::exists(word, missing);
}

/// With --config there is no checkpoint, so the first word is a setting too.
void check_subject(commands::EvalRequest& request) {
  if (request.configs.empty() && request.checkpoint.empty())
    refuse("CHECKPOINT is required, or --config FILE to score a model's starting weights");
  if (request.configs.empty()) return;
  if (is_override(request.checkpoint))
    request.overrides.insert(request.overrides.begin(), std::exchange(request.checkpoint, {}));
  if (!request.checkpoint.empty() || request.best)
    refuse("--config scores a model's starting weights, so it takes no CHECKPOINT and no --best");
}

void add_eval(CLI::App& root, Command& command) {
  CLI::App& app = add_command(root, "eval", "Scores a checkpoint, as one JSON object",
                              "trainer eval runs/fashion_mnist --split test");
  const auto request = std::make_shared<commands::EvalRequest>();
  add_use_options(app, *request)->required(false);
  add_configs(app, request->configs)
      ->description("Scores this config's starting weights, in place of a checkpoint");
  add_overrides(app, request->overrides);
  app.add_option("--split", request->split, "The data to score (val)")
      ->check(CLI::IsMember({"val", "test", "train"}));
  add_launch_options(app, command);
  app.callback([request, &command] {
    check_subject(*request);
    command.run = [request](comm::Communicator& world) {
      commands::evaluate(*request, world, choose_backend);
      return ExitStatus::finished;
    };
  });
}

void add_predict(CLI::App& root, Command& command) {
  CLI::App& app = add_command(root, "predict", "Runs a checkpoint on new images, tables, arrays or texts",
                              "trainer predict runs/pets photos/ --output predictions.csv");
  const auto request = std::make_shared<commands::PredictRequest>();
  const auto words = std::make_shared<Strings>();
  add_use_options(app, *request);
  app.add_option("INPUT", *words,
                 "An image, a folder of images, or a CSV, npy, idx or text file; NAME=FILE for a named "
                 "input; or KEY=VALUE")
      ->type_name("");
  app.add_option("--split", request->split,
                 "Takes one of the run's own splits as input, and adds each sample's label and loss")
      ->check(CLI::IsMember({"val", "test", "train"}));
  app.add_flag("--original-size", request->keeps_own_size, "Gives each mask the size of its image");
  app.add_option("-o,--output", request->output, "A .csv or .npy file, or a folder for masks")
      ->required()
      ->type_name("PATH");
  CLI::Option* head =
      app.add_option("--head", request->head,
                     "The named loss whose output to write; by default all, or for .npy the first")
          ->type_name("NAME");
  app.add_option("--layer", request->layer, "Writes this layer's output, such as an embedding")
      ->type_name("NAME")
      ->excludes(head);
  add_decimal(app, request->decimal);
  const auto set_layout = [request](const std::string& order) {
    request->layout = order == "nhwc" ? formats::AxisOrder::nhwc : formats::AxisOrder::nchw;
  };
  app.add_option_function<std::string>("--layout", set_layout,
                                       "For an array of images; by default the run's own")
      ->check(CLI::IsMember({"nchw", "nhwc"}));
  add_launch_options(app, command);
  app.callback([request, words, &command] {
    if (words->empty() && !request->split) refuse("INPUT is required, or --split val or test");
    for (const std::string& word : *words)
      is_override(word) ? request->overrides.push_back(word) : request->inputs.push_back(word);
    command.run = [request](comm::Communicator& world) {
      commands::predict(*request, world, choose_backend);
      return ExitStatus::finished;
    };
  });
}

void add_generate(CLI::App& root, Command& command) {
  CLI::App& app = add_command(root, "generate", "Continues a text with a language model",
                              "trainer generate runs/chat --chat --prompt \"What is a tensor?\"");
  const auto request = std::make_shared<commands::GenerateRequest>();
  add_use_options(app, *request);
  add_overrides(app, request->overrides);
  app.add_option("--prompt", request->prompt, "The text to continue")->required();
  app.add_flag("--chat", request->is_chat, "Makes the prompt a user's message, and prints the reply");
  app.add_option("--max-new-tokens", request->max_new_tokens, "The most tokens to add (128)")
      ->check(CLI::Range(1, INT32_MAX).description(""))
      ->type_name("N");
  app.add_option("--temperature", request->temperature,
                 "0 is greedy; it is the default, unless --top-k or --top-p makes that 1")
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->type_name("T");
  app.add_option("--top-k", request->top_k, "Samples from the K likeliest tokens")
      ->check(CLI::Range(0, INT32_MAX).description(""))
      ->type_name("K");
  app.add_option("--top-p", request->top_p, "Samples from the fewest tokens whose probabilities reach P")
      ->check(CLI::Range(0.0, 1.0).description(""))
      ->type_name("P");
  app.add_option("--seed", request->seed, "For sampling (0)")->type_name("S");
  add_quiet(app, command);
  app.callback([request, &command] {
    command.run = [request](comm::Communicator& world) {
      commands::generate(*request, world, choose_backend);
      return ExitStatus::finished;
    };
  });
}

void add_export(CLI::App& root, Command& command) {
  constexpr int64_t max_side = 1 << 14;
  CLI::App& app =
      add_command(root, "export", "Writes a checkpoint's model for PyTorch or Transformers, or as ONNX",
                  "trainer export runs/pets --output pets.onnx");
  const auto request = std::make_shared<commands::ExportRequest>();
  add_use_options(app, *request);
  add_overrides(app, request->overrides);
  app.add_option("-o,--output", request->output, "A .safetensors or .onnx file, or a folder for Transformers")
      ->required()
      ->type_name("PATH");
  app.add_flag("--adapter", request->adapter, "Writes only the LoRA adapters, as a folder for PEFT");
  app.add_flag("--preprocess", request->preprocesses,
               "Makes ONNX take raw pixels or numbers, and normalise them itself");
  app.add_option("--layer", request->layer, "Makes ONNX give this layer's output, such as an embedding")
      ->type_name("NAME");
  app.add_flag("--dynamic-size", request->has_dynamic_size, "Makes ONNX take images of any height and width");
  app.add_option("--size", request->size, "The size of ONNX's images, in place of val's")
      ->expected(1, 2)
      ->check(CLI::Range(int64_t{1}, max_side).description(""))
      ->type_name("HEIGHT [WIDTH]");
  add_quiet(app, command);
  app.callback(
      [request, &command] { command.run = on_first_rank([request] { commands::export_model(*request); }); });
}

void add_inspect(CLI::App& root, Command& command) {
  CLI::App& app = add_command(
      root, "inspect",
      "Verifies a checkpoint, and lists its progress, tensors and config; or describes a .pt2 file",
      "trainer inspect runs/fashion_mnist/checkpoints/best.safetensors");
  const auto checkpoint = std::make_shared<Path>();
  app.add_option("CHECKPOINT", *checkpoint, checkpoint_help)->required()->type_name("");
  app.callback([checkpoint, &command] {
    command.run = on_first_rank([checkpoint] { commands::inspect(*checkpoint); });
  });
}

}  // namespace

void add_checkpoint_commands(CLI::App& root, Command& command) {
  add_eval(root, command);
  add_predict(root, command);
  add_generate(root, command);
  add_export(root, command);
  add_inspect(root, command);
}

}  // namespace trainer::app

#include <cmath>

#include "base/log.hpp"
#include "commands/trained_model.hpp"
#include "engine/generator.hpp"

namespace trainer::commands {

void generate(const GenerateRequest& request, comm::Communicator& world, const MakeBackend& make_backend) {
  world.together([&] {
    if (std::isnan(request.temperature.value_or(0) + request.top_p))
      refuse("--temperature and --top-p must be numbers");
  });
  const TrainedModel trained(request, world);
  std::optional<engine::Prompt> prompt;
  world.together(
      [&] { prompt.emplace(trained.settings(), request.prompt, request.is_chat, request.max_new_tokens); });
  const std::unique_ptr<runtime::Backend> backend = make_backend(trained.settings().device, world);
  engine::DeviceModel model(trained.settings(), *backend, world);
  std::optional<engine::Generator> generator;
  world.together([&] {
    generator.emplace(model, prompt->most_tokens()).prepare();
    generator->check(*prompt);
  });
  trained.load_into(model, trained.metadata().inputs);
  // As in Transformers, a temperature of 1 goes with top-k and top-p.
  const bool samples = request.top_k > 0 || request.top_p < 1;
  const engine::Sampler sampler{request.temperature.value_or(samples ? 1 : 0), request.top_k, request.top_p,
                                request.seed};
  world.on_first([&] {
    const bool has_ended = generator->run(*prompt, sampler, log::result);
    log::result("\n");
    if (!has_ended && prompt->new_tokens < request.max_new_tokens)
      log::warning("stopped after {} tokens in all, which is as many as the model has positions for",
                   prompt->most_tokens());
  });
}

}  // namespace trainer::commands

#include "engine/steps.hpp"

namespace trainer::engine {

void Steps::trace(const Datasets& datasets) {
  if (trains_) {
    train_step.emplace(model, datasets.at("train"));
    if (settings_.train.ema_decay) model.average.emplace(model.tensors.changing_buffers(), model.sharding);
  }
  for (const std::string& split : settings_.data.names()) {
    if (datasets.contains(split) && !(trains_ && split == "train"))
      evaluators.try_emplace(split, model, split, datasets.at(split));
  }
  if (trains_ && !settings_.log.prompts.empty()) read_prompts(datasets.at("train"));
}

// The prompts of a run on chats are a user's messages.
void Steps::read_prompts(const data::Dataset& train) {
  const LogSettings& log = settings_.log;
  if (!evaluators.contains("val"))
    log.place.refuse("samples are written at each validation, but there is no data.val");
  const bool is_chat = train.text() != nullptr && train.text()->has_chats();
  int64_t most_tokens = 0;
  try {
    for (const std::string& given : log.prompts)
      most_tokens = std::max(
          most_tokens, prompts.emplace_back(settings_, given, is_chat, log.sample_tokens).most_tokens());
  } catch (const InputError& error) {
    log.place.refuse(fmt::format("samples: {}", error.what()));
  }
  generator.emplace(model, most_tokens);
}

std::vector<runtime::Plan> Steps::plans() {
  std::vector<runtime::Plan> all;
  if (train_step) all = train_step->plans();
  for (const auto& [split, evaluator] : evaluators) all.push_back(evaluator.inference.full_plan());
  if (generator) std::ranges::move(generator->plans(), std::back_inserter(all));
  return all;
}

void Steps::prepare() {
  if (train_step) train_step->prepare();
  for (auto& [split, evaluator] : evaluators) evaluator.inference.prepare();
  if (!generator) return;
  generator->prepare();
  for (const Prompt& prompt : prompts) generator->check(prompt);
}

}  // namespace trainer::engine

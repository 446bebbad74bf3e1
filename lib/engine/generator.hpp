#pragma once

#include "engine/device_model.hpp"
#include "engine/sampler.hpp"
#include "nn/transformer.hpp"

namespace trainer::engine {

/// A text to continue.
struct Prompt {
  /// With `is_chat` the text is a user's message, and goes through the chat template.
  Prompt(const Settings& settings, const std::string& text, bool is_chat, int64_t max_new_tokens);

  std::vector<tokenizer::Id> ids;
  std::vector<tokenizer::Id> stop_tokens;
  int64_t new_tokens = 0;  ///< At most. The model's positions may allow fewer than were asked for.

  int64_t most_tokens() const { return std::ssize(ids) + new_tokens; }
};

/// Continues prompts a token at a time, with a key-value cache. It is collective only if the model gathers
/// for inference.
class Generator {
 public:
  Generator(DeviceModel& model, int64_t most_tokens);

  std::vector<runtime::Plan> plans();
  /// Lowers its programs. That adds variables, so it must come before the model's tensors are loaded.
  void prepare();
  /// Refuses a prompt that the prepared model cannot read.
  void check(const Prompt& prompt) const;
  /// Passes the continuation to `write`, piece by piece. Returns whether it ended with a stop token.
  bool run(const Prompt& prompt, const Sampler& sampler, const std::function<void(std::string_view)>& write);

 private:
  /// The prompt goes into the cache this many tokens at a time.
  static constexpr int64_t prompt_chunk = 32;

  graph::Variable input(graph::BufferId buffer, int64_t length) const;
  ProgramCache::Planned plan(int64_t length);
  runtime::Program& program(int64_t length);
  /// Runs the program for `length` tokens on these, which may be fewer.
  void feed(std::span<const tokenizer::Id> ids, int64_t offset, int64_t length);

  DeviceModel& model_;
  nn::KeyValueCache cache_;
  graph::BufferId ids_;
  graph::BufferId positions_;
  graph::Variable logits_;
};

}  // namespace trainer::engine

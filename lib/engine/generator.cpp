#include "engine/generator.hpp"

#include "base/contains.hpp"
#include "base/encoding.hpp"
#include "base/unicode.hpp"
#include "data/text/inputs.hpp"

namespace trainer::engine {
namespace {

const models::TransformersModel& language_model_of(const Settings& settings) {
  const models::TransformersModel* model = settings.model.as_transformers();
  if (model == nullptr || !model->is_language_model())
    refuse(
        "only a language model can generate: a model whose type is pretrained, gpt2, llama, qwen2 or qwen3, "
        "with no num_classes");
  if (!settings.tokenizer)
    refuse("the run has no tokenizer; set tokenizer to bytes, a folder or hf://OWNER/NAME");
  return *model;
}

/// Decodes the prompt too, because a token's text can depend on what comes before it.
class TextStream {
 public:
  TextStream(const tokenizer::Tokenizer& tokenizer, std::vector<tokenizer::Id> prompt)
      : tokenizer_(tokenizer), ids_(std::move(prompt)), written_(tokenizer.decode(ids_).size()) {}

  /// The new text. It holds back a character whose last bytes may still come.
  std::string add(tokenizer::Id id) {
    ids_.push_back(id);
    const std::string text = tokenizer_.decode(ids_);
    return text.ends_with(unicode::encode(unicode::replacement)) ? "" : take(text);
  }

  std::string finish() { return take(tokenizer_.decode(ids_)); }

 private:
  std::string take(const std::string& text) {
    return text.size() > written_ ? unicode::repaired(text.substr(std::exchange(written_, text.size()))) : "";
  }

  const tokenizer::Tokenizer& tokenizer_;
  std::vector<tokenizer::Id> ids_;
  size_t written_;
};

}  // namespace

Prompt::Prompt(const Settings& settings, const std::string& text, bool is_chat, int64_t max_new_tokens) {
  const int64_t positions = language_model_of(settings).max_positions();
  const tokenizer::PretrainedTokenizer& tokenizer = *settings.tokenizer;
  if (!is_utf8(text)) refuse("the prompt is not UTF-8");
  stop_tokens = tokenizer.stop_tokens();
  tokenizer::Tokens tokens;
  if (is_chat) {
    const tokenizer::ChatTemplate& chat = tokenizer.chat_template();
    tokens = tokenizer.tokenizer().tokenize(chat.apply({{tokenizer::message_of("user", text)}}, true));
    if (const auto end = chat.end_of_reply()) stop_tokens.push_back(*end);
  } else {
    tokens = tokenizer.tokenize_with_start(text);
  }
  for (const tokenizer::Token& token : tokens) ids.push_back(token.id);
  // In training, a document starts after the end of another.
  if (ids.empty()) ids.push_back(tokenizer.end_token());
  if (std::ssize(ids) >= positions)
    refuse("the prompt has {} tokens, and the model has positions for {}", ids.size(), positions);
  new_tokens = std::min(max_new_tokens, positions - std::ssize(ids));
}

Generator::Generator(DeviceModel& model, int64_t most_tokens)
    : model_(model),
      cache_(model.storage, most_tokens + prompt_chunk),
      ids_(model.storage.add_buffer("batches")),
      positions_(model.storage.add_buffer("batches")) {
  cache_.offset = model.storage.add(model.storage.add_buffer("batches"), {{1}, DType::i64});
  logits_.buffer = model.storage.add_buffer("batches");
}

std::vector<runtime::Plan> Generator::plans() { return {plan(prompt_chunk).plan, plan(1).plan}; }

void Generator::prepare() {
  program(prompt_chunk);
  program(1);
}

void Generator::check(const Prompt& prompt) const {
  if (const int64_t largest = std::ranges::max(prompt.ids); largest >= logits_.type.elements())
    refuse("the prompt has the token {}, but the model's vocabulary has {}", largest,
           logits_.type.elements());
}

graph::Variable Generator::input(graph::BufferId buffer, int64_t length) const {
  return model_.storage.fit(buffer, {{1, length}, DType::i64});
}

ProgramCache::Planned Generator::plan(int64_t length) {
  graph::Graph graph;
  nn::Trace trace(graph, model_.tensors, {.precision = model_.settings.train.precision, .cache = &cache_});
  trace.inputs = {{std::string(data::input_ids), graph.load(input(ids_, length))},
                  {std::string(data::position_ids), graph.load(input(positions_, length))}};
  const graph::Value logits = model_.settings.model.apply(trace);
  // A chunk of the prompt only fills the cache, so its output layer is dropped.
  if (length == 1)
    graph.store(logits_ = model_.storage.fit(logits_.buffer, {logits.shape()}), cast(logits, DType::f32));
  if (model_.average) model_.average->substitute_into(graph);
  return {compiler::compile(std::move(graph), model_.compiler_options())};
}

runtime::Program& Generator::program(int64_t length) {
  return *model_.programs.get(GenerationStep{length}, [&] { return plan(length); }).program;
}

// Later tokens overwrite what the padding leaves in the cache, and no query looks ahead.
void Generator::feed(std::span<const tokenizer::Id> ids, int64_t offset, int64_t length) {
  std::vector<int64_t> values(length);
  std::ranges::copy(ids, values.begin());
  model_.backend.write(input(ids_, length), std::as_bytes(std::span(values)));
  for (int64_t i = 0; i < std::ssize(ids); ++i) values[i] = offset + i;
  model_.backend.write(input(positions_, length), std::as_bytes(std::span(values)));
  model_.backend.set(cache_.offset, offset);
  program(length).run();
}

bool Generator::run(const Prompt& prompt, const Sampler& sampler,
                    const std::function<void(std::string_view)>& write) {
  const tokenizer::Tokenizer& tokenizer = model_.settings.tokenizer->tokenizer();
  const std::span<const tokenizer::Id> earlier(prompt.ids.data(), prompt.ids.size() - 1);
  for (int64_t at = 0; at < std::ssize(earlier); at += prompt_chunk)
    feed(earlier.subspan(at, std::min(prompt_chunk, std::ssize(earlier) - at)), at, prompt_chunk);
  TextStream text(tokenizer, prompt.ids);
  tokenizer::Id last = prompt.ids.back();
  bool has_ended = false;
  for (uint32_t step = 0; step < prompt.new_tokens && !has_ended; ++step) {
    feed({&last, 1}, std::ssize(earlier) + step, 1);
    const HostTensor logits = model_.backend.download(logits_);
    // A model may have more outputs than the tokenizer has tokens.
    last = sampler.choose(logits.as<float>().first(std::min(tokenizer.size(), logits.type.elements())), step);
    // Ranks on different processors could choose differently, and then stop at different times.
    if (model_.gathers_for_inference()) model_.world.broadcast(std::as_writable_bytes(std::span(&last, 1)));
    has_ended = contains(prompt.stop_tokens, last);
    if (!has_ended) write(text.add(last));
  }
  write(text.finish());
  return has_ended;
}

}  // namespace trainer::engine

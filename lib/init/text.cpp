#include <algorithm>
#include <bit>

#include "init/recipes.hpp"
#include "tensor/tensor.hpp"

namespace trainer::init {
namespace {

void add_text_source(Draft& draft, const std::string& text_column, int64_t max_length) {
  draft.add("data:\n  train:\n    type: text\n    path: {}", draft.path_to(draft.request.data));
  if (text_column != "text") draft.add("    text_column: {}", as_yaml(text_column));
  draft.add("    max_length: {}", max_length);
}

}  // namespace

void draft_text_classifier(Draft& draft, const ColumnProfile& text, const Target& target) {
  constexpr const char* model = "hf://distilbert/distilbert-base-uncased";
  const bool is_pretrained = draft.can_start_from(model);
  // Most texts are shorter than four times the mean. A word is a token or two, or about six bytes.
  const int64_t words = ceil_div(text.words, text.filled());
  const auto wanted = static_cast<uint64_t>(is_pretrained ? 5 * words : 16 * words);
  const int64_t max_length = std::clamp<int64_t>(static_cast<int64_t>(std::bit_ceil(wanted)), 64, 256);
  draft.explain(
      "The model reads the words of {}, which has {} on average, and no other column. Longer texts are cut "
      "to max_length tokens.",
      text.name, words);
  add_text_source(draft, text.name, max_length);
  target.add_keys(draft);
  target.add_holdout(draft);
  draft.add("  val: {{holdout: {}}}", target.holdout());
  draft.leave_line();
  const int64_t steps_per_epoch = ceil_div(target.train_samples(), 16);
  if (is_pretrained) {
    draft.explain(
        "DistilBERT already knows English, so it needs few samples. For other languages, take "
        "distilbert-base-multilingual-cased. --from-scratch downloads nothing.");
    draft.add("model: {{type: pretrained, path: \"{}\", num_classes: auto}}", model);
  } else {
    draft.explain("A small convolutional network reads the text byte by byte.");
    draft.add(R"(tokenizer: bytes
model:
  layers:
    - {{type: embedding, num_embeddings: 257, embedding_dim: 32}}
    - {{type: permute, dims: [0, 2, 1]}}
    - {{type: conv1d, out_channels: 256, kernel_size: 7, padding: same}}
    - {{type: relu}}
    - {{type: max_pool1d, kernel_size: {}}}
    - {{type: flatten}}
    - {{type: dropout, p: 0.3}}
    - {{type: linear, out_features: auto}})",
              max_length);
  }
  draft.leave_line();
  // A short run needs larger steps.
  const char* pretrained_lr = steps_per_epoch < 20 ? "1e-4" : "5e-5";
  const char* lr = is_pretrained ? pretrained_lr : "0.002";
  const int64_t epochs = is_pretrained ? std::clamp<int64_t>(ceil_div(200, steps_per_epoch), 2, 5)
                                       : std::clamp<int64_t>(ceil_div(2000, steps_per_epoch), 5, 20);
  draft.add(
      "optimizer: {{type: adamw, lr: {}}}\nschedule: {{type: linear, warmup_epochs: 0.2}}\ntrain: {{epochs: "
      "{}, batch_size: 16, clip_grad_norm: 1}}",
      lr, epochs);
  target.add_loss_and_metrics(draft);
}

void draft_language_model(Draft& draft, bool has_chats, int64_t bytes, const std::string& text_column) {
  const std::string model =
      has_chats ? "hf://HuggingFaceTB/SmolLM2-135M-Instruct" : "hf://HuggingFaceTB/SmolLM2-135M";
  const bool is_pretrained = draft.can_start_from(model);
  // A short text must still give enough samples to hold some out.
  const int64_t max_length = std::clamp<int64_t>(
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes / 200 + 1))), 16, 256);
  draft.explain(
      "There are no labels, so the model learns to {}. For a classifier, give init a CSV or JSON Lines file, "
      "and --target.",
      has_chats ? "write the replies" : "continue the text");
  add_text_source(draft, text_column, has_chats ? 512 : max_length);
  draft.explain("The best checkpoint is the one with the lowest loss on these samples.");
  draft.add("  val: {{holdout: 0.1}}");
  draft.leave_line();
  if (is_pretrained) {
    draft.explain(
        "LoRA trains small adapters on a pretrained model, which keeps checkpoints small. --from-scratch "
        "downloads nothing.");
    draft.add(
        "model:\n  type: pretrained\n  path: {}\n  lora: {{r: 8, lora_alpha: 16, target_modules: "
        "all-linear}}",
        model);
  } else {
    draft.explain("A small GPT reads the text byte by byte.");
    draft.add(
        "tokenizer: bytes\nmodel: {{type: gpt2, n_layer: 4, n_head: 4, n_embd: 128, n_positions: 512}}");
  }
  draft.leave_line();
  draft.add(
      "optimizer: {{type: adamw, lr: {}}}\nschedule: {{type: cosine, warmup_steps: 10}}\ntrain: {{epochs: "
      "{}, batch_size: {}, clip_grad_norm: 1}}",
      is_pretrained ? "5e-4" : "0.002", is_pretrained ? 1 : 10, is_pretrained ? 4 : 16);
}

}  // namespace trainer::init

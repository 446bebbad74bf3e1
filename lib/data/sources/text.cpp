#include <cstring>

#include "base/contains.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "data/sources/labels.hpp"
#include "data/text/inputs.hpp"
#include "data/text/text_source.hpp"

namespace trainer::data {
namespace {

Strings text_inputs_for(const ModelHints& hints) {
  Strings names;
  for (const std::string_view name : text_inputs) {
    if (name == input_ids || contains(hints.inputs, name)) names.emplace_back(name);
  }
  return names;
}

TextSource::Options parse_row_length(const config::Section& keys, const SourceContext& context) {
  constexpr int64_t usual_length = 1024;
  constexpr int64_t longest_length = 1 << 20;
  const std::optional<int64_t>& positions = context.hints.max_positions;
  const int64_t fallback =
      context.train_length.value_or(std::min(usual_length, positions.value_or(usual_length)));
  const config::Value value = keys.get_or("max_length", std::to_string(fallback));
  const int64_t length = value.integer(1, longest_length);
  if (length > positions.value_or(length))
    value.refuse(fmt::format("is {}, but the model has positions for {} tokens", length, *positions));
  return {.max_length = length, .has_fixed_length = !positions};
}

void report_losses(const std::string& split, const Corpus::Summary& summary, int64_t kept,
                   int64_t max_length) {
  if (kept == 0 && summary.dropped == 0) refuse("it holds no text");
  constexpr const char* causes = "a sample needs a reply or a completion that starts within max_length";
  if (kept == 0) refuse("none of its {} has a target; {}", count_of(summary.dropped, "sample"), causes);
  if (summary.cut > 0)
    log::info("data.{}: cut {} of {} samples to {} tokens", split, summary.cut, kept, max_length);
  if (!summary.unread_fields.empty()) {
    log::warning("data.{}: these fields are not read: {}", split,
                 join_some({summary.unread_fields.begin(), summary.unread_fields.end()}));
  }
  if (summary.dropped > 0)
    log::warning("data.{}: dropped {} with no target; {}", split, count_of(summary.dropped, "sample"),
                 causes);
}

std::vector<float> encode_text_labels(const Corpus& corpus, const TokenSamples& samples,
                                      const Opening& opening) {
  if (corpus.summary().labels.empty()) return {};
  if (opening.usage.targets.empty()) return std::vector<float>(samples.size());
  const auto text = [&](int64_t row) -> std::string_view {
    return corpus.summary().labels.at(corpus.rows()[row].label);
  };
  return encode_labels({samples.size(), text, [&](int64_t row) { return samples.locate(row); }},
                       opening.usage.targets[0], opening);
}

struct TextSettings {
  std::string split;
  Path path;
  TextSource::Options options;
  TextEncoder encoder;
  bool looks_for_label = false;

  Corpus::Recipe recipe() const {
    if (!encoder.tokenizer) {
      refuse(
          "text needs a tokenizer, and the model has no tokenizer.json; set tokenizer to bytes, a folder or "
          "hf://OWNER/NAME");
    }
    Corpus::Recipe made{find_text_files(path, split), encoder, looks_for_label};
    if (encoder.classifies && format_of(made.files[0]) == TextFormat::documents)
      refuse("a classifier needs a CSV or JSON Lines file with {} and {}", encoder.fields.text,
             encoder.fields.label);
    return made;
  }

  /// The first rank reads the files, and tokenises them if need be. The others get their names and the key.
  Listing list() const {
    const Corpus::Recipe made = recipe();
    const std::string key = made.key();
    Corpus::cached(made, key);
    Listing listing;
    for (const Path& file : made.files) listing.add({file.native(), listing.size() == 0 ? key : "", ""});
    return listing;
  }

  SourcePointer open(const Opening& opening) const {
    Corpus::Recipe made{{}, encoder, looks_for_label};
    for (int64_t i = 0; i < opening.listing.size(); ++i) made.files.emplace_back(opening.listing[i].image);
    const Corpus corpus = Corpus::cached(made, std::string(opening.listing[0].target));
    const auto samples = samples_of(corpus, made.files, options.max_length);
    report_losses(split, corpus.summary(), samples->size(), options.max_length);
    if (opening.is_train) opening.metadata.classifies_text = !corpus.summary().labels.empty();
    TextSource::Options own = options;
    own.packs &= !corpus.summary().is_stream;
    own.has_chats = corpus.summary().has_chats;
    const auto& targets = opening.usage.targets;
    if (own.packs && !targets.empty() && targets[0].kind != TargetUsage::Kind::classes)
      refuse("packing needs cross_entropy");
    return std::make_shared<TextSource>(samples, encode_text_labels(corpus, *samples, opening), opening.usage,
                                        own);
  }

  SourcePointer open_unlabelled(const std::vector<Path>& paths, const Usage& usage, bool classifies) const {
    if (!encoder.tokenizer) refuse("the run has no tokenizer");
    Corpus::Recipe made{.encoder = encoder};
    made.encoder.classifies = classifies;
    made.encoder.is_for_prediction = true;
    for (const Path& given : paths) std::ranges::copy(find_text_files(given), std::back_inserter(made.files));
    const Corpus corpus = Corpus::in_memory(made);
    const auto samples = samples_of(corpus, made.files, options.max_length);
    if (samples->size() == 0) refuse("{} holds no text", made.files[0].string());
    if (corpus.summary().cut > 0)
      log::info("cut {} of {} samples to {} tokens", corpus.summary().cut, samples->size(),
                options.max_length);
    TextSource::Options own{options.max_length, options.has_fixed_length};
    if (!classifies && !own.has_fixed_length) {
      // A language model's logits go into one array, so all samples are padded alike.
      own = {0, true};
      for (int64_t i = 0; i < samples->size(); ++i)
        own.max_length = std::max(own.max_length, samples->length(i));
    }
    return std::make_shared<TextSource>(samples, std::vector<float>(), usage, own);
  }
};

SourceSettings with_text_inputs(const TextSettings& text, const ModelHints& hints) {
  return {.inputs = text_inputs_for(hints),
          .max_length = text.options.max_length,
          .open_text = [text](const std::vector<Path>& paths, const Usage& usage, bool classifies) {
            return text.open_unlabelled(paths, usage, classifies);
          }};
}

/// llm.c's files start with 256 integers: a magic number, a version, and the number of tokens.
TokenStream open_token_file(const Path& file, size_t width) {
  constexpr size_t header_bytes = 1024;
  constexpr int32_t of_gpt2 = 20240520;
  constexpr int32_t of_llama3 = 20240801;
  TokenStream stream{file.string(), map_file(file), width};
  std::string_view& bytes = stream.bytes.view;
  std::array<int32_t, 3> header{};
  if (bytes.size() >= header_bytes) std::memcpy(header.data(), bytes.data(), sizeof(header));
  if (header[0] == of_gpt2 || header[0] == of_llama3) {
    stream.width = header[0] == of_gpt2 ? 2 : 4;
    bytes.remove_prefix(header_bytes);
    if (static_cast<uint32_t>(header[2]) * stream.width != bytes.size())
      refuse("{} has {} tokens, but its header says {}", stream.name, stream.size(), header[2]);
    return stream;
  }
  if (bytes.starts_with("\x93NUMPY")) refuse("{} is an .npy file; write the ids with tofile", stream.name);
  if (bytes.size() % width != 0) refuse("{} is not a whole number of {}-bit ids", stream.name, 8 * width);
  // Wider ids would have a 0 after each.
  constexpr size_t enough = 128;
  bool is_wider = bytes.size() >= enough;
  for (size_t at = width; is_wider && at < std::min(bytes.size(), header_bytes); at += 2 * width)
    is_wider = bytes.substr(at, width).find_first_not_of('\0') == std::string_view::npos;
  if (is_wider) {
    refuse(
        "every second id of {} is 0; {}", stream.name,
        width == 2 ? "if its ids are wider, set dtype: uint32" : "write 64-bit ids with astype(np.uint32)");
  }
  return stream;
}

}  // namespace

SourceSettings parse_text(const config::Section& keys, const SourceContext& context) {
  const ModelHints& hints = context.hints;
  TextSettings text{context.split, keys.require("path").input_path(), parse_row_length(keys, context)};
  text.encoder = {hints.tokenizer, context.train_fields, text.options.max_length};
  const config::Value packing = keys.get("packing");
  text.options.packs = packing.boolean();
  if (text.options.packs && !hints.max_positions)
    packing.refuse("only the built-in and pretrained transformers can keep packed samples apart");
  if (const auto column = keys.find("text_column")) {
    text.encoder.fields.text = column->text();
    text.encoder.fields.names_text = true;
  }
  const auto target = keys.find("target");
  if (target) text.encoder.fields.label = target->text();
  if (target && hints.is_language_model == true)
    target->refuse("a language model predicts the next token; num_classes makes it a classifier");
  text.encoder.classifies = target || hints.is_language_model == false;
  text.looks_for_label = !target && !hints.is_language_model;
  SourceSettings settings = with_text_inputs(text, hints);
  if (format_of(text.path) == TextFormat::table) settings.table = text.path;
  settings.text_fields = text.encoder.fields;
  settings.list = [text](const Usage& /*usage*/, DataVersion /*version*/) { return text.list(); };
  settings.open = [text](const Opening& opening) { return text.open(opening); };
  return settings;
}

SourceSettings parse_tokens(const config::Section& keys, const SourceContext& context) {
  TextSettings text{context.split, keys.require("path").input_path(), parse_row_length(keys, context)};
  text.encoder = {context.hints.tokenizer, {}, text.options.max_length};
  SourceSettings settings = with_text_inputs(text, context.hints);
  settings.open = [text, width = keys.get("dtype").word() == "uint16" ? 2 : 4](const Opening& opening) {
    std::vector<TokenStream> streams;
    for (const Path& file : find_token_files(text.path, text.split))
      streams.push_back(open_token_file(file, width));
    const auto samples = cut_into_windows(std::move(streams), text.options.max_length);
    if (samples->size() == 0) refuse("{} holds no tokens", text.path.string());
    return std::make_shared<TextSource>(samples, std::vector<float>(), opening.usage, text.options);
  };
  return settings;
}

}  // namespace trainer::data

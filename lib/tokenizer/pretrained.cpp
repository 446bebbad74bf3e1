#include "tokenizer/pretrained.hpp"

#include <charconv>

#include "base/contains.hpp"
#include "formats/json.hpp"
#include "tokenizer/byte_level.hpp"

namespace trainer::tokenizer {
namespace {

using formats::Json;
using Files = PretrainedTokenizer::Files;

constexpr const char* main_file = "tokenizer.json";
constexpr const char* settings_file = "tokenizer_config.json";
constexpr const char* template_file = "chat_template.jinja";
constexpr const char* generation_file = "generation_config.json";

/// Old folders leave these to the tokenizer's class in Python. They are the tokens that those classes choose.
const std::map<std::string, Strings>& usual_tokens() {
  static const std::map<std::string, Strings> tokens{{"bos_token", {"<s>"}},
                                                     {"eos_token", {"<|endoftext|>", "</s>"}},
                                                     {"unk_token", {"[UNK]", "<unk>"}},
                                                     {"sep_token", {"[SEP]"}},
                                                     {"pad_token", {"[PAD]", "<pad>"}},
                                                     {"cls_token", {"[CLS]"}},
                                                     {"mask_token", {"[MASK]", "<mask>"}}};
  return tokens;
}

/// As a tokenizer.json, so that it is exported like any other.
Files byte_tokenizer() {
  constexpr int byte_count = 256;
  Json vocabulary;
  for (int byte = 0; byte < byte_count; ++byte) vocabulary[letter_of_byte(byte)] = byte;
  const Json byte_level{
      {"type", "ByteLevel"}, {"add_prefix_space", false}, {"trim_offsets", false}, {"use_regex", false}};
  const Json end{{"id", byte_count},   {"content", "<|endoftext|>"},
                 {"special", true},    {"single_word", false},
                 {"lstrip", false},    {"rstrip", false},
                 {"normalized", false}};
  const Json json{{"version", "1.0"},
                  {"added_tokens", Json::array({end})},
                  {"pre_tokenizer", byte_level},
                  {"decoder", byte_level},
                  {"model", {{"type", "BPE"}, {"vocab", vocabulary}, {"merges", Json::array()}}}};
  return {{main_file, json.dump()}};
}

Json json_in(const Files& files, const std::string& name) {
  if (!files.contains(name)) return Json::object();
  return formats::reading(name, [&] { return formats::parse_json(files.at(name)); });
}

/// A token is written as text, or as an object with that as its content.
std::string token_in(const Json& json) {
  return json.is_null() ? "" : (json.is_object() ? json.at("content") : json).get<std::string>();
}

std::string template_in(const Files& files, const Json& settings) {
  if (files.contains(template_file)) return files.at(template_file);
  const Json& given = formats::member(settings, "chat_template");
  if (!given.is_array()) return given.is_null() ? "" : given.get<std::string>();
  for (const Json& named : given) {
    if (named.at("name") == "default") return named.at("template");
  }
  return "";
}

std::vector<Id> end_ids_in(const Json& config, const Tokenizer& tokenizer) {
  const Json& given = formats::member(config, "eos_token_id");
  std::vector<Id> ids;
  for (const Json& id : given.is_array() ? given : Json::array({given})) {
    if (id.is_number_unsigned() && id < tokenizer.size()) ids.push_back(id);
  }
  return ids;
}

/// As a time in UTC, so that it reads the same on a host in another zone.
std::time_t local_date_at_noon() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::tm noon{.tm_hour = 12, .tm_mday = local.tm_mday, .tm_mon = local.tm_mon, .tm_year = local.tm_year};
  return timegm(&noon);
}

}  // namespace

TokenizerPointer PretrainedTokenizer::parse(const config::Value& value) {
  if (value.is("bytes")) return std::make_shared<const PretrainedTokenizer>("bytes", byte_tokenizer());
  if (TokenizerPointer found = find(value)) return found;
  value.refuse(hub::Location(value).complain_of_missing(main_file));
}

TokenizerPointer PretrainedTokenizer::find(const config::Value& value) {
  const hub::Location given(value);
  const bool names_file = given.path().extension() == ".json";
  const hub::Location folder = names_file ? given.parent() : given;
  Files files{{main_file, (names_file ? given : folder / main_file).attach(value)}};
  if (files.at(main_file).empty()) return nullptr;
  for (const char* name : {settings_file, "special_tokens_map.json", template_file, generation_file}) {
    if (const std::string& text = (folder / name).attach(value); !text.empty()) files[name] = text;
  }
  // A template that writes the date must write the same one after a resume.
  const bool writes_date = std::ranges::any_of(files, [](const auto& file) {
    return file.first != main_file && file.second.find("strftime_now") != std::string::npos;
  });
  std::time_t today = 0;
  if (writes_date) {
    const std::string& noon = value.attachment("date", [] { return std::to_string(local_date_at_noon()); });
    std::from_chars(noon.data(), noon.data() + noon.size(), today);
  }
  return std::make_shared<const PretrainedTokenizer>(given.name(), std::move(files), today);
}

PretrainedTokenizer::PretrainedTokenizer(std::string name, Files files, std::time_t today)
    : name_(std::move(name)), files_(std::move(files)), today_(today) {}

const PretrainedTokenizer::Parsed& PretrainedTokenizer::parsed() const {
  const std::scoped_lock lock(mutex_);
  if (!parsed_) parsed_ = formats::reading("the tokenizer " + name_, [this] { return parse_files(); });
  return *parsed_;
}

PretrainedTokenizer::Parsed PretrainedTokenizer::parse_files() const {
  const Json settings = json_in(files_, settings_file);
  const Json token_map = json_in(files_, "special_tokens_map.json");
  Parsed parsed{.tokenizer = Tokenizer(files_.at(main_file)), .chat_template = template_in(files_, settings)};
  const Tokenizer& tokenizer = parsed.tokenizer;
  for (const auto& [key, usual] : usual_tokens()) {
    const Json& source = settings.contains(key) ? settings : token_map;
    for (const std::string& token : source.contains(key) ? Strings{token_in(source.at(key))} : usual) {
      const auto id = tokenizer.id_of(token);
      if (!id && source.contains(key) && !token.empty() && (key == "bos_token" || key == "eos_token"))
        refuse("its {} is {}, which {} does not have", key, token, main_file);
      if (id && (source.contains(key) || tokenizer.is_special(*id)))
        parsed.special_tokens.emplace(key, token);
    }
  }
  parsed.stop_tokens = end_ids_in(json_in(files_, generation_file), tokenizer);
  const char* role = parsed.special_tokens.contains("eos_token") ? "eos_token" : "sep_token";
  if (parsed.special_tokens.contains(role)) {
    const Id end = tokenizer.id_of(parsed.special_tokens.at(role)).value();
    std::erase(parsed.stop_tokens, end);
    parsed.stop_tokens.insert(parsed.stop_tokens.begin(), end);
  }
  return parsed;
}

Id PretrainedTokenizer::end_token() const {
  if (parsed().stop_tokens.empty())
    refuse("the tokenizer {} has no end token; name one as eos_token in its {}", name_, settings_file);
  return parsed().stop_tokens[0];
}

std::optional<Id> PretrainedTokenizer::special_token(const std::string& role) const {
  const auto& tokens = parsed().special_tokens;
  return tokens.contains(role) ? tokenizer().id_of(tokens.at(role)) : std::nullopt;
}

const ChatTemplate& PretrainedTokenizer::chat_template() const {
  const Parsed& parts = parsed();
  if (parts.chat_template.empty()) {
    refuse(
        "the tokenizer {} has no chat template; set tokenizer to that of a chat model, or to a folder with a "
        "{}",
        name_, template_file);
  }
  const std::scoped_lock lock(mutex_);
  if (!chat_template_) {
    chat_template_.emplace(parts.chat_template,
                           jinja::Dict(parts.special_tokens.begin(), parts.special_tokens.end()), today_,
                           parts.tokenizer);
  }
  return *chat_template_;
}

Tokens PretrainedTokenizer::tokenize_with_start(std::string_view text) const {
  Tokens tokens = tokenizer().tokenize(text);
  const std::vector<Id>& start = tokenizer().start_tokens();
  if (!start.empty() && (tokens.empty() || tokens[0].id != start[0])) {
    tokens.insert(tokens.begin(), start.size(), Token());
    for (size_t i = 0; i < start.size(); ++i) tokens[i].id = start[i];
  }
  return tokens;
}

std::string PretrainedTokenizer::fingerprint() const {
  std::string all = std::to_string(today_);
  for (const auto& [name, text] : files_) all += fmt::format("\n{} {}\n{}", name, text.size(), text);
  return all;
}

// A class such as GPT2Tokenizer would rebuild parts of the tokenizer in its own way. The general one takes
// the file as it is.
Files PretrainedTokenizer::files_to_export(const Strings& inputs, int64_t max_positions) const {
  Json settings(parsed().special_tokens);
  if (settings.contains("eos_token")) settings.emplace("pad_token", settings.at("eos_token"));
  settings["tokenizer_class"] = "PreTrainedTokenizerFast";
  settings["clean_up_tokenization_spaces"] = false;
  settings["model_max_length"] = max_positions;
  settings["model_input_names"] = {"input_ids", "attention_mask"};
  if (contains(inputs, "token_type_ids")) settings["model_input_names"].push_back("token_type_ids");
  Files files{{main_file, files_.at(main_file)}, {settings_file, settings.dump(2)}};
  if (!parsed().chat_template.empty()) files[template_file] = parsed().chat_template;
  if (files_.contains(generation_file)) files[generation_file] = files_.at(generation_file);
  return files;
}

}  // namespace trainer::tokenizer

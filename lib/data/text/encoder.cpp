#include "data/text/encoder.hpp"

#include <algorithm>
#include <map>

#include "base/contains.hpp"
#include "base/error.hpp"
#include "jinja/json.hpp"

namespace trainer::data {
namespace {

using FieldKind = jinja::Value::Kind;

/// Exports write null for the fields that a row does not use.
bool is_set(const jinja::Value& field) { return field.is_defined() && !field.is(FieldKind::none); }

Strings field_names(const jinja::Value& row) {
  Strings names;
  for (const auto& entry : row.dict()) names.push_back(entry.first.text());
  return names;
}

jinja::Value required_field(const jinja::Value& row, const std::string& name, std::string_view key = "") {
  const jinja::Value field = row.find(std::string_view(name));
  if (!field.is_defined()) {
    refuse("the field {} is missing; the row has {}{}", name, join_some(field_names(row)),
           key.empty() ? "" : fmt::format(", and the key {} can name another", key));
  }
  if (!is_set(field)) refuse("the field {} is null", name);
  return field;
}

std::string text_field(const jinja::Value& row, const std::string& name, std::string_view key = "") {
  const jinja::Value field = required_field(row, name, key);
  if (!field.is(FieldKind::text)) refuse("the field {} must be text, not {}", name, field.type_name());
  return field.text();
}

/// The text of a field that may be missing, and then a line break.
std::string line_of(const jinja::Value& row, const std::string& name) {
  const std::string text = is_set(row.find(std::string_view(name))) ? text_field(row, name) : "";
  return text.empty() ? "" : text + "\n";
}

/// Most templates would print OpenAI's list of parts as Python does, or skip it.
std::string joined_parts(const jinja::List& parts) {
  std::string text;
  for (const jinja::Value& part : parts) {
    if (!part.is(FieldKind::dict) || part.find("type") != "text")
      refuse("each part of its content must be {{\"type\": \"text\", \"text\": ...}}");
    text += text_field(part, "text");
  }
  return text;
}

/// ShareGPT has other names for the fields and the roles.
jinja::Value as_message(const jinja::Value& given) {
  static const std::map<std::string, std::string> share_gpt_roles{{"human", "user"}, {"gpt", "assistant"}};
  static const Strings roles{"system", "user", "assistant", "tool", "developer", "function", "ipython"};
  if (!given.is(FieldKind::dict))
    refuse("it must be an object with role and content, not {}", given.type_name());
  const bool is_share_gpt = given.find("from").is_defined() && !given.find("role").is_defined();
  const char* role_name = is_share_gpt ? "from" : "role";
  const char* content_name = is_share_gpt ? "value" : "content";
  std::string role = text_field(given, role_name);
  if (is_share_gpt && share_gpt_roles.contains(role)) role = share_gpt_roles.at(role);
  if (!contains(roles, role)) refuse("the role \"{}\" is unknown; {}", role, suggest(role, roles));
  jinja::Dict message{{"role", role}};
  const jinja::Value content = given.find(content_name);
  if (content.is(FieldKind::list)) {
    message.emplace_back("content", joined_parts(content.list()));
  } else if (is_set(content) || !given.find("tool_calls").is_true()) {
    message.emplace_back("content", text_field(given, content_name));
  } else if (content.is_defined()) {
    message.emplace_back("content", content);
  }
  for (const auto& entry : given.dict()) {
    if (entry.first != role_name && entry.first != content_name) message.push_back(entry);
  }
  return message;
}

void add_messages(const jinja::Value& row, const std::string& name, jinja::List& messages) {
  const jinja::Value given = required_field(row, name);
  if (!given.is(FieldKind::list))
    refuse("the field {} must be a list of messages, not {}", name, given.type_name());
  for (const jinja::Value& message : given.list()) {
    try {
      messages.push_back(as_message(message));
    } catch (const InputError& error) {
      refuse("message {}: {}", messages.size() + 1, error.what());
    }
  }
}

EncodedRecord having_read(const jinja::Value& row, const Strings& names, EncodedRecord encoded) {
  for (const auto& [name, value] : row.dict()) {
    if (value.is_true() && !contains(names, name.text())) encoded.unread_fields.push_back(name.text());
  }
  return encoded;
}

}  // namespace

jinja::Value fields_of(const TextRecord& record) {
  const jinja::Value row =
      record.kind == TextRecord::Kind::json ? jinja::from_json(record.text) : record.fields;
  if (!row.is(FieldKind::dict))
    refuse("a row must be an object, as in {{\"text\": ...}}, not {}", row.type_name());
  return row;
}

EncodedRecord TextEncoder::encode(const TextRecord& record) const {
  if (record.kind == TextRecord::Kind::document) return encode_document(record);
  if (classifies) return encode_labelled(fields_of(record));
  EncodedRecord encoded = encode_for_language(fields_of(record));
  std::vector<uint32_t>& tokens = encoded.tokens;
  encoded.was_cut = std::ssize(tokens) > max_length;
  if (encoded.was_cut) tokens.resize(max_length);
  if (is_for_prediction && tokens.empty()) refuse("the text has no tokens");
  // Nothing comes before the first token to predict it.
  const auto is_target = [](uint32_t token) { return (token & stored_token::is_target) != 0; };
  if (!is_for_prediction && (tokens.empty() || std::none_of(tokens.begin() + 1, tokens.end(), is_target)))
    tokens.clear();
  return encoded;
}

EncodedRecord TextEncoder::encode_document(const TextRecord& part) const {
  EncodedRecord encoded;
  for (const tokenizer::Token& token : part.starts_document ? tokenizer->tokenize_with_start(part.text)
                                                            : tokenizer->tokenizer().tokenize(part.text)) {
    if (token.first >= part.begin && token.first < part.end) encoded.tokens.push_back(token.id);
  }
  if (part.ends_document && (encoded.tokens.empty() || encoded.tokens.back() != tokenizer->end_token()))
    encoded.tokens.push_back(tokenizer->end_token());
  return encoded;
}

EncodedRecord TextEncoder::encode_labelled(const jinja::Value& row) const {
  const auto pair =
      is_set(row.find("text_pair")) ? std::optional(text_field(row, "text_pair")) : std::nullopt;
  const tokenizer::Encoding encoding = tokenizer->tokenizer().encode(
      text_field(row, fields.text, "text_column"), pair && !pair->empty() ? pair : std::nullopt, max_length);
  if (encoding.ids.empty()) refuse("the text has no tokens");
  EncodedRecord encoded{.was_cut = encoding.was_cut};
  for (size_t i = 0; i < encoding.ids.size(); ++i)
    encoded.tokens.push_back(encoding.ids[i] |
                             (encoding.is_second_type[i] ? stored_token::is_second_type : 0));
  if (is_for_prediction) return encoded;
  const jinja::Value label = required_field(row, fields.label, "target");
  if (!label.is(FieldKind::text) && !label.is_number())
    refuse("the field {} must be one name or number, not {}", fields.label, label.type_name());
  encoded.label = label.is(FieldKind::text) ? std::string(trim(label.text())) : jinja::to_json(label);
  return encoded;
}

EncodedRecord TextEncoder::encode_for_language(const jinja::Value& row) const {
  const auto has = [&](const char* name) { return !fields.names_text && is_set(row.find(name)); };
  jinja::List messages;
  const std::string main = has("messages")        ? "messages"
                           : has("conversations") ? "conversations"
                                                  : fields.text;
  if (main != fields.text || row.find(std::string_view(main)).is(FieldKind::list)) {
    add_messages(row, main, messages);
    return having_read(row, {main, "system", "tools"}, encode_chat(row, messages, 0));
  }
  if (has("prompt") && row.find("prompt").is(FieldKind::list)) {
    add_messages(row, "prompt", messages);
    const size_t in_prompt = messages.size();
    if (!is_for_prediction || has("completion")) add_messages(row, "completion", messages);
    return having_read(row, {"prompt", "completion", "system", "tools"},
                       encode_chat(row, messages, in_prompt));
  }
  if (has("instruction") && (has("output") || !has("text"))) {
    const std::string prompt =
        line_of(row, "system") + text_field(row, "instruction") + "\n" + line_of(row, "input");
    return having_read(row, {"system", "instruction", "input", "output"},
                       encode_completion(row, prompt, "output"));
  }
  if (has("prompt") && (has("completion") || !has("text"))) {
    return having_read(row, {"prompt", "completion"},
                       encode_completion(row, text_field(row, "prompt"), "completion"));
  }
  return having_read(row, {fields.text}, encode_text(text_field(row, fields.text, "text_column"), 0));
}

EncodedRecord TextEncoder::encode_completion(const jinja::Value& row, const std::string& prompt,
                                             const char* name) const {
  const bool is_left_open = is_for_prediction && !is_set(row.find(name));
  return encode_text(prompt + (is_left_open ? "" : text_field(row, name)), prompt.size());
}

EncodedRecord TextEncoder::encode_text(const std::string& text, size_t first_target) const {
  EncodedRecord encoded;
  for (const tokenizer::Token& token : tokenizer->tokenize_with_start(text))
    encoded.tokens.push_back(token.id | (token.last >= first_target ? stored_token::is_target : 0));
  if (is_for_prediction) return encoded;
  const uint32_t end = tokenizer->end_token() | stored_token::is_target;
  if (encoded.tokens.empty() || encoded.tokens.back() != end) encoded.tokens.push_back(end);
  return encoded;
}

// The template writes any start token itself.
EncodedRecord TextEncoder::encode_chat(const jinja::Value& row, jinja::List messages,
                                       size_t first_target) const {
  EncodedRecord encoded{.is_chat = true};
  if (messages.empty()) return encoded;
  if (row.find("system").is_true() && messages[0].find("role") != "system") {
    messages.insert(messages.begin(), tokenizer::message_of("system", text_field(row, "system")));
    ++first_target;
  }
  tokenizer::Chat chat{std::move(messages)};
  if (const jinja::Value tools = row.find("tools"); tools.is_true())
    chat.tools = tools.is(FieldKind::text) ? jinja::from_json(tools.text()) : tools;
  const tokenizer::ChatTemplate& chat_template = tokenizer->chat_template();
  tokenizer::ChatTemplate::Rendered rendered = chat_template.with_replies(chat, first_target);
  auto& [text, replies] = rendered;
  std::ranges::sort(replies, {}, &jinja::Span::begin);
  if (!is_for_prediction) chat_template.check_for_training(chat, rendered);
  auto reply = replies.begin();
  for (const tokenizer::Token& token : tokenizer->tokenizer().tokenize(text)) {
    while (reply != replies.end() && reply->end <= token.first) ++reply;
    const bool is_in_reply = reply != replies.end() && token.last >= reply->begin;
    encoded.tokens.push_back(token.id | (is_in_reply ? stored_token::is_target : 0));
  }
  return encoded;
}

}  // namespace trainer::data

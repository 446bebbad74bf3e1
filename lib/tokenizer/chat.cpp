#include "tokenizer/chat.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/unicode.hpp"
#include "jinja/strings.hpp"

namespace trainer::tokenizer {
namespace {

using jinja::Span;

size_t common_length(std::string_view a, std::string_view b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

bool is_reply(const jinja::Value& message) { return message.find("role") == "assistant"; }

bool has_no_weight(const jinja::Value& message) { return message.find("weight") == int64_t{0}; }

/// Templates skip a role that they do not know, with no complaint.
void refuse_lost_messages(const Chat& chat, const jinja::Rendering& rendering) {
  for (const jinja::Value& message : chat.messages) {
    const jinja::Value role = message.find("role");
    const jinja::Value content = message.find("content");
    if (role == "user" || role == "assistant" || !content.is(jinja::Value::Kind::text)) continue;
    if (rendering.by_item.contains(message.identity()) ||
        rendering.text.find(jinja::strip(content.text(), jinja::Side::both)) != std::string::npos)
      continue;
    refuse("message {}: the chat template writes nothing for the role {}",
           &message - chat.messages.data() + 1, role.text());
  }
}

template <class Work>
auto in_template(const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    refuse("in the chat template: {}", error.what());
  }
}

[[noreturn]] void refuse_unmarked(std::string_view what) {
  refuse(
      "cannot tell where {} lies in what the chat template writes; mark the replies in the template with "
      "{{% generation %}} and {{% endgeneration %}}",
      what);
}

}  // namespace

jinja::Value message_of(const std::string& role, const std::string& content) {
  return jinja::Dict{{"role", role}, {"content", content}};
}

ChatTemplate::ChatTemplate(std::string_view source, jinja::Dict special_tokens, std::time_t today,
                           Tokenizer tokenizer)
    : template_(in_template([&] { return jinja::Template(source); })),
      writes_tools_(source.find("tools") != std::string_view::npos),
      writes_tool_calls_(source.find("tool_calls") != std::string_view::npos),
      special_tokens_(std::move(special_tokens)),
      today_(today),
      tokenizer_(std::move(tokenizer)) {}

jinja::Rendering ChatTemplate::render(const Chat& chat, bool adds_generation_prompt) const {
  jinja::Dict variables = special_tokens_;
  variables.insert(variables.end(), {{"messages", chat.messages},
                                     {"tools", chat.tools},
                                     {"documents", nullptr},
                                     {"add_generation_prompt", adds_generation_prompt}});
  return in_template([&] { return template_.render(variables, today_); });
}

// Rendering ever longer parts of the chat would not do: some templates write a turn differently once another
// follows it. So this renders the chat once, and asks which text each message gave.
ChatTemplate::Rendered ChatTemplate::with_replies(const Chat& chat, size_t first) const {
  jinja::Rendering rendering = render(chat, false);
  const std::string_view text = rendering.text;
  refuse_lost_messages(chat, rendering);
  const auto is_wanted = [&](size_t i) { return i >= first && !has_no_weight(chat.messages[i]); };
  std::vector<Span> replies;
  if (template_.has_generation_blocks()) {
    auto block = rendering.generated.begin();
    for (size_t i = 0; i < chat.messages.size() && block != rendering.generated.end(); ++i) {
      if (!is_reply(chat.messages[i])) continue;
      if (is_wanted(i)) replies.push_back(*block);
      ++block;
    }
    // A template may mark one reply in several blocks.
    replies.insert(replies.end(), block, rendering.generated.end());
    return {std::move(rendering.text), std::move(replies)};
  }
  const std::string header = generation_prompt(chat);
  for (size_t i = 0; i < chat.messages.size(); ++i) {
    if (!is_reply(chat.messages[i]) || !is_wanted(i)) continue;
    const auto turn = rendering.by_item.find(chat.messages[i].identity());
    if (turn == rendering.by_item.end()) refuse_unmarked(fmt::format("message {}", i + 1));
    const auto [begin, end] = turn->second;
    const Span reply = find_reply(text.substr(begin, end - begin), header, chat.messages[i]);
    replies.push_back({begin + reply.begin, begin + reply.end});
  }
  return {std::move(rendering.text), std::move(replies)};
}

void ChatTemplate::check_for_training(const Chat& chat, const Rendered& rendered) const {
  if (chat.tools.is_true() && !writes_tools_) refuse("it has tools, which the chat template does not write");
  const auto calls_tools = [](const jinja::Value& message) { return message.find("tool_calls").is_true(); };
  if (!writes_tool_calls_ && std::ranges::any_of(chat.messages, calls_tools))
    refuse("it has tool_calls, which the chat template does not write");
  if (!rendered.replies.empty() &&
      !closing_token(std::string_view(rendered.text).substr(0, rendered.replies.back().end))) {
    refuse(
        "the chat template ends no reply with a special token, so the model would not learn to stop; write "
        "{{{{ eos_token }}}} after each, and inside any generation block");
  }
}

std::string ChatTemplate::generation_prompt(const Chat& chat) const {
  const auto first_reply = std::ranges::find_if(chat.messages, is_reply);
  if (first_reply == chat.messages.end()) return "";
  Chat opening{{chat.messages.begin(), first_reply}, chat.tools};
  if (opening.messages.empty()) opening.messages = {message_of("user", "Hello")};
  const std::string prompted = apply(opening, true);
  return prompted.substr(common_length(prompted, apply(opening, false)));
}

Span ChatTemplate::find_reply(std::string_view turn, std::string_view header,
                              const jinja::Value& message) const {
  const std::optional<Token> closing = closing_token(turn);
  const size_t end = closing ? closing->last + 1 : turn.size();
  if (!header.empty() && turn.starts_with(header)) return {std::min(header.size(), end), end};
  // The generation prompt is missing, or holds more than the header, such as the start of some reasoning.
  const jinja::Value content = message.find("content");
  const std::string_view said =
      content.is(jinja::Value::Kind::text) ? jinja::strip(content.text(), jinja::Side::both) : "";
  const size_t begin = turn.substr(0, closing ? closing->first : end).rfind(said);
  if (!said.empty() && begin != std::string_view::npos) return {begin, end};
  // What remains are calls of tools, and replies that the template has rewritten.
  const size_t shared = common_length(turn, header);
  if (shared == 0) refuse_unmarked("a reply");
  return {std::min(shared, end), end};
}

std::optional<Token> ChatTemplate::closing_token(std::string_view text) const {
  constexpr size_t longest_token = 256;
  const size_t end = unicode::skip_space_back(text, text.size());
  size_t begin = end - std::min(end, longest_token);
  while (begin < end && unicode::is_continuation(text[begin])) ++begin;
  const Tokens tokens = tokenizer_.tokenize(text.substr(begin, end - begin));
  if (tokens.empty() || !tokenizer_.is_special(tokens.back().id)) return std::nullopt;
  const auto offset = static_cast<uint32_t>(begin);
  return Token{tokens.back().id, tokens.back().first + offset, tokens.back().last + offset};
}

std::optional<Id> ChatTemplate::end_of_reply() const {
  const Rendered chat = with_replies({{message_of("user", "Hello"), message_of("assistant", "Hello")}});
  if (chat.replies.empty()) return std::nullopt;
  const auto closing = closing_token(std::string_view(chat.text).substr(0, chat.replies.back().end));
  return closing ? std::optional(closing->id) : std::nullopt;
}

}  // namespace trainer::tokenizer

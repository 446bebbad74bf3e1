// Answers each line of JSON on stdin with what the tokenizer in a folder makes of it, for the Python checks.
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "jinja/json.hpp"
#include "tokenizer/pretrained.hpp"

namespace {

using namespace trainer;
using Json = nlohmann::json;

Json render_chat(const tokenizer::PretrainedTokenizer& pretrained, const jinja::Value& request) {
  const tokenizer::ChatTemplate& chat_template = pretrained.chat_template();
  tokenizer::Chat chat{request.find("messages").list()};
  if (request.find("tools").is_defined()) chat.tools = request.find("tools");
  if (!request.find("replies").is_true())
    return {{"text", chat_template.apply(chat, request.find("add_generation_prompt").is_true())}};
  const auto [text, spans] = chat_template.with_replies(chat);
  Strings replies;
  for (const auto& [begin, end] : spans) replies.push_back(text.substr(begin, end - begin));
  return {{"replies", replies}};
}

Json answer(const tokenizer::PretrainedTokenizer& pretrained, const std::string& line) {
  const Json request = Json::parse(line);
  if (request.contains("messages")) return render_chat(pretrained, jinja::from_json(line));
  const tokenizer::Tokenizer& tokenizer = pretrained.tokenizer();
  if (request.contains("ids"))
    return {{"text", tokenizer.decode(request["ids"].get<std::vector<tokenizer::Id>>())}};
  const std::string text = request["text"];
  const auto pair =
      request.contains("pair") ? std::optional(request["pair"].get<std::string>()) : std::nullopt;
  const Stopwatch stopwatch;
  const tokenizer::Encoding encoding = tokenizer.encode(text, pair, request.value("max_length", SIZE_MAX));
  const double seconds = stopwatch.seconds();
  return {{"ids", encoding.ids}, {"type_ids", encoding.is_second_type}, {"seconds", seconds}};
}

}  // namespace

int main(int /*count*/, char** arguments) try {
  config::Node folder{.kind = config::Node::Kind::scalar,
                      .text = arguments[1],
                      .origin = {std::make_shared<const config::Source>(config::Source{"probe", "/"})}};
  config::Reader reader(folder);
  const auto pretrained = tokenizer::PretrainedTokenizer::parse({reader, folder, "tokenizer"});
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << answer(*pretrained, line) << '\n';
    } catch (const InputError& error) {
      std::cout << Json{{"error", error.what()}} << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

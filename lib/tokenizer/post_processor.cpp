#include "tokenizer/post_processor.hpp"

#include "tokenizer/pattern.hpp"
#include "tokenizer/vocabulary.hpp"

namespace trainer::tokenizer {
namespace {

using Part = PostProcessor::Part;

std::vector<Part> parse_template(const Json& items, const Json& special_tokens) {
  constexpr size_t max_parts = 64;
  std::vector<Part> parts;
  for (const Json& item : formats::list_of(items)) {
    const bool is_text = item.contains("Sequence");
    const Json& fields = item.at(is_text ? "Sequence" : "SpecialToken");
    const int64_t type = formats::integer_of(fields.at("type_id"));
    if (type != 0 && type != 1) refuse("the type_id {} is not supported", type);
    const std::string name = fields.at("id");
    if (is_text) {
      parts.push_back({name == "A" ? Part::Kind::first_text : Part::Kind::second_text, 0, type == 1});
    } else {
      for (const Json& id : formats::list_of(special_tokens.at(name).at("ids")))
        parts.push_back({.id = Vocabulary::parse_id(id), .is_second_type = type == 1});
    }
    if (parts.size() > max_parts) refuse("its post_processor is over the limit of {} tokens", max_parts);
  }
  return parts;
}

}  // namespace

PostProcessor::PostProcessor(const Json& json) {
  int templates = 0;
  for (const Json* step : steps_of(json, "processors")) {
    const std::string type = step->at("type");
    if (type == "ByteLevel") continue;  // It only moves offsets.
    if (++templates > 1) refuse("more than one template in its post_processor is not supported");
    if (type == "TemplateProcessing") {
      single_ = parse_template(step->at("single"), step->at("special_tokens"));
      pair_ = parse_template(step->at("pair"), step->at("special_tokens"));
      continue;
    }
    const bool is_bert = type == "BertProcessing";
    if (!is_bert && type != "RobertaProcessing") refuse("the post_processor {} is not supported", type);
    const Part separator{.id = Vocabulary::parse_id(step->at("sep").at(1))};
    pair_ =
        single_ = {{.id = Vocabulary::parse_id(step->at("cls").at(1))}, {Part::Kind::first_text}, separator};
    if (!is_bert) pair_.push_back(separator);
    pair_.push_back({Part::Kind::second_text, 0, is_bert});
    pair_.push_back({Part::Kind::special, separator.id, is_bert});
  }
}

std::vector<Id> PostProcessor::start_tokens() const {
  std::vector<Id> ids;
  for (const Part& part : single_) {
    if (part.kind != Part::Kind::special) break;
    ids.push_back(part.id);
  }
  return ids;
}

}  // namespace trainer::tokenizer

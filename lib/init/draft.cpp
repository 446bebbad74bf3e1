#include "init/draft.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "config/yaml.hpp"
#include "hub/location.hpp"

namespace trainer::init {
namespace {

std::string as_comment(std::string text, const std::string& indent) {
  constexpr size_t width = 116;
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' '; }, ' ');
  std::string lines;
  std::string line = indent + "#";
  for (const std::string& word : split(trim(text), ' ')) {
    if (line.size() + word.size() >= width && line.size() > indent.size() + 1)
      lines += std::exchange(line, indent + "#") + "\n";
    line += " " + word;
  }
  return lines + line + "\n";
}

bool hub_has(const std::string& model) {
  const log::Silence silence;
  config::Node path{.kind = config::Node::Kind::scalar, .text = model};
  config::Reader reader(path);
  try {
    return (hub::Location(config::Value(reader, path, "path")) / "config.json").find().has_value();
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace

void Draft::add_lines(const std::string& lines) {
  const std::string indent(std::min(lines.size(), lines.find_first_not_of(' ')), ' ');
  for (std::string& comment : std::exchange(comments_, {})) text_ += as_comment(std::move(comment), indent);
  text_ += lines + "\n";
}

std::string Draft::path_to(const Path& file) const {
  const Path relative = std::filesystem::proximate(
      file, absolute(request.output.empty() ? "config.yaml" : request.output).parent_path());
  // A printed config may be saved anywhere.
  const bool is_near = !request.output.empty() && !relative.string().starts_with("../../") &&
                       !relative.string().starts_with('~');
  return as_yaml(is_near ? relative : absolute(file).lexically_normal());
}

void Draft::add_decimal_mark() {
  if (request.decimal) add("    decimal: {}", request.decimal == formats::Decimal::comma ? "comma" : "point");
}

bool Draft::can_start_from(const std::string& model) {
  if (request.from_scratch) return false;
  if (hub_has(model)) return true;
  log::warning("{} cannot be fetched, so the config starts from random weights", model);
  explain(
      "{} could not be fetched. It would do better, so run trainer init again where the Hugging Face Hub can "
      "be reached.",
      model);
  return false;
}

std::string list_of(const Strings& names) {
  config::Node list{.kind = config::Node::Kind::list};
  for (const std::string& name : names)
    list.children.push_back({.kind = config::Node::Kind::scalar, .text = name, .is_text = true});
  return config::to_one_line(list);
}

std::string as_yaml(const std::string& name) {
  const std::string list = list_of({name});
  return list.substr(1, list.size() - 2);
}

}  // namespace trainer::init

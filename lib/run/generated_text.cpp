#include "run/generated_text.hpp"

#include <fstream>

#include "run/run_files.hpp"
#include "state/row_json.hpp"

namespace trainer::run {
namespace {

GeneratedText decode_generated_text(const state::Json& json) {
  return {json.at("step"), json.at("prompt"), json.at("text")};
}

}  // namespace

// A model can write bytes that are no UTF-8.
std::string to_json(const GeneratedText& sample) {
  return state::Json{{"step", sample.step}, {"prompt", sample.prompt}, {"text", sample.text}}.dump(
      -1, ' ', false, state::Json::error_handler_t::replace);
}

std::vector<GeneratedText> read_generated_text(const Path& run_directory) {
  std::vector<GeneratedText> samples;
  std::ifstream file(run_directory / run_files::samples);
  for (std::string line; std::getline(file, line);) {
    if (auto sample = state::parse_json(line, decode_generated_text)) samples.push_back(std::move(*sample));
  }
  return samples;
}

}  // namespace trainer::run

#pragma once

#include <vector>

#include "base/files.hpp"

namespace trainer::run {

/// A continuation of one of `log.samples`, and a line of samples.jsonl.
struct GeneratedText {
  int64_t step = 0;
  std::string prompt;
  std::string text;
};

std::string to_json(const GeneratedText& sample);
/// Skips damaged lines, so it is safe on a run that is still writing.
std::vector<GeneratedText> read_generated_text(const Path& run_directory);

}  // namespace trainer::run

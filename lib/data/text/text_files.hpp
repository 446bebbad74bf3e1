#pragma once

#include <vector>

#include "base/files.hpp"

/// Which files a source of text reads, and as what.
namespace trainer::data {

enum class TextFormat { documents, json, table, token_ids, compressed, columnar, typeset };

/// By its extension. An unknown one is taken for a document.
TextFormat format_of(const Path& file);

// These give the file itself, or else those in the folder and below it, sorted. If each of their names says
// which split it is for, as in train.bin and val.bin, only those of `split` count.

/// A folder's text files, or else its JSON Lines.
std::vector<Path> find_text_files(const Path& path, const std::string& split = "");
std::vector<Path> find_token_files(const Path& path, const std::string& split);

}  // namespace trainer::data

#include "data/text/text_files.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "base/contains.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/names.hpp"
#include "data/sources/folders.hpp"

namespace trainer::data {
namespace {

std::string extension_of(const Path& file) { return lowercase(file.extension().string()); }

/// A folder that links lead to in several ways is listed once, so that no text is learned twice.
std::vector<Path> list_folder(const Path& folder) {
  std::multimap<std::string, Path> sorted;
  std::set<Path> seen;
  std::map<Path, Path> real_folders;
  for (const std::string& name : list_files(folder)) {
    const Path file = folder / name;
    Path& real_folder = real_folders[file.parent_path()];
    if (real_folder.empty()) real_folder = canonical(file.parent_path());
    if (seen.insert(real_folder / file.filename()).second) sorted.emplace(composed(name), file);
  }
  std::vector<Path> files;
  files.reserve(sorted.size());
  for (auto& [key, file] : sorted) files.push_back(std::move(file));
  return files;
}

std::vector<Path> with_extension(std::vector<Path> files, const Strings& extensions) {
  std::erase_if(files, [&](const Path& file) { return !contains(extensions, extension_of(file)); });
  return files;
}

void warn_of_skipped(const Path& folder, const std::vector<Path>& all, const std::vector<Path>& read) {
  const std::set<Path> is_read(read.begin(), read.end());
  Strings skipped;
  for (const Path& file : all) {
    if (!is_read.contains(file) && format_of(file) != TextFormat::documents)
      skipped.push_back(file.lexically_relative(folder));
  }
  if (!skipped.empty()) log::warning("in {}, these are not read: {}", folder.string(), join_some(skipped));
}

/// Empty if no word of the name is that of a split.
std::string split_named_in(std::string name) {
  static const std::map<std::string, std::string> splits{{"train", "train"}, {"val", "val"},
                                                         {"valid", "val"},   {"validation", "val"},
                                                         {"dev", "val"},     {"test", "test"}};
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalpha(c) == 0; }, ' ');
  for (const std::string& word : split(lowercase(name), ' ')) {
    if (splits.contains(word)) return splits.at(word);
  }
  return "";
}

std::vector<Path> of_split(const Path& folder, std::vector<Path> files, const std::string& split) {
  std::map<std::string, std::vector<Path>> by_split;
  for (const Path& file : files) by_split[split_named_in(file.lexically_relative(folder))].push_back(file);
  if (split.empty() || by_split.size() < 2 || by_split.contains("")) return files;
  if (!by_split.contains(split))
    refuse("the files in {} are named for splits, and none for {}; name one as the path", folder.string(),
           split);
  log::info("data.{}: {} of the {} files in {} are named for this split", split, by_split.at(split).size(),
            files.size(), folder.string());
  return by_split.at(split);
}

}  // namespace

TextFormat format_of(const Path& file) {
  using enum TextFormat;
  static const std::map<std::string, TextFormat> formats{
      {".jsonl", json},       {".jsonlines", json}, {".ndjson", json},    {".json", json},
      {".csv", table},        {".tsv", table},      {".bin", token_ids},  {".gz", compressed},
      {".bz2", compressed},   {".xz", compressed},  {".zst", compressed}, {".zip", compressed},
      {".parquet", columnar}, {".arrow", columnar}, {".pdf", typeset},    {".rtf", typeset},
      {".doc", typeset},      {".docx", typeset}};
  const auto found = formats.find(extension_of(file));
  return found == formats.end() ? documents : found->second;
}

std::vector<Path> find_text_files(const Path& path, const std::string& split) {
  if (!is_directory(path)) return {path};
  const std::vector<Path> all = list_folder(path);
  const std::vector<Path> documents = with_extension(all, {".txt"});
  const std::vector<Path> rows = with_extension(all, {".jsonl", ".jsonlines", ".ndjson"});
  if (documents.empty() && rows.empty()) refuse("{} holds no .txt and no .jsonl files", path.string());
  if (!documents.empty() && !rows.empty())
    refuse("{} holds both {} and {}; a folder must be of one kind", path.string(),
           documents[0].filename().string(), rows[0].filename().string());
  const std::vector<Path>& files = documents.empty() ? rows : documents;
  warn_of_skipped(path, all, files);
  return of_split(path, files, split);
}

std::vector<Path> find_token_files(const Path& path, const std::string& split) {
  if (is_directory(path)) return of_split(path, with_extension(list_folder(path), {".bin"}), split);
  const TextFormat format = format_of(path);
  if (extension_of(path) == ".txt" || (format != TextFormat::token_ids && format != TextFormat::documents))
    refuse("{} is not a file of token ids; for text use type: text", path.string());
  return {path};
}

}  // namespace trainer::data

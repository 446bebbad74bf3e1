#include "data/sources/folders.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/names.hpp"

namespace trainer::data {
namespace {

namespace fs = std::filesystem;

class Walk {
 public:
  /// `prefix` is the way from the top to `folder`.
  void enter(const Path& folder, const std::string& prefix) {
    std::error_code error;
    const Path real = fs::canonical(folder, error);
    // A link to a folder that we are in would lead on for ever.
    if (!error && !entered_.insert(real).second) return;
    Names files;
    Names folders;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
      sort_out(*entry, prefix, files, folders);
    if (error) refuse("cannot read the folder {}: {}", folder.string(), error.message());
    for (Names* names : {&files, &folders}) std::sort(names->begin(), names->end());
    for (const auto& [key, name] : files) images.push_back(prefix + name);
    for (const auto& [key, name] : folders) enter(folder / name, prefix + name + '/');
    entered_.erase(real);
  }

  Strings images;
  Strings other_images;

 private:
  /// Each after its composed form, so that the order is the same on every system.
  using Names = std::vector<std::pair<std::string, std::string>>;

  void sort_out(const fs::directory_entry& entry, const std::string& prefix, Names& files, Names& folders) {
    static const std::set<std::string> ours{"jpg", "jpeg", "jpe", "jfif", "png"};
    static const std::set<std::string> others{"avif", "bmp", "gif",  "heic", "pgm",
                                              "ppm",  "tif", "tiff", "webp"};
    const std::string& path = entry.path().native();
    const std::string name = path.substr(path.rfind('/') + 1);
    if (name.starts_with('.') || name == "__MACOSX" || name == "@eaDir") return;
    const size_t dot = name.rfind('.');
    const std::string extension = dot == std::string::npos ? "" : lowercase(name.substr(dot + 1));
    std::error_code broken_link;
    if (entry.is_directory(broken_link)) {
      folders.emplace_back(composed(name), name);
    } else if (ours.contains(extension) && !entry.is_other(broken_link)) {
      files.emplace_back(composed(name), name);
    } else if (others.contains(extension)) {
      other_images.push_back(prefix + name);
    }
  }

  std::set<Path> entered_;
};

}  // namespace

Strings find_images(const Path& folder) {
  Walk walk;
  walk.enter(folder, "");
  if (!walk.other_images.empty()) {
    std::sort(walk.other_images.begin(), walk.other_images.end());
    log::warning("{}: only JPEG and PNG are read, which leaves out {}", folder.string(),
                 join_some(walk.other_images));
  }
  if (walk.images.empty()) refuse("{} holds no JPEG or PNG files", folder.string());
  return std::move(walk.images);
}

std::optional<Path> FileFinder::find(const std::string& written) {
  std::error_code error;
  if (fs::is_regular_file(base_ / written, error)) return base_ / written;
  Path path = base_.empty() ? "." : base_;
  for (const Path& part : Path(join(split(written, '\\'), "/"))) {
    if (fs::exists(path / part, error)) {
      path /= part;
      continue;
    }
    const auto [folder, is_new] = folders_.try_emplace(path);
    if (is_new) {
      for (const fs::directory_entry& entry : fs::directory_iterator(path, error))
        folder->second.emplace(folded(entry.path().filename().string()), entry.path());
    }
    if (folder->second.count(folded(part.string())) != 1) return std::nullopt;
    path = folder->second.find(folded(part.string()))->second;
  }
  return fs::is_regular_file(path, error) ? std::optional(path) : std::nullopt;
}

}  // namespace trainer::data

#include "data/sources/folders.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/names.hpp"
#include "formats/images/image.hpp"

namespace trainer::data {
namespace {

namespace fs = std::filesystem;

class Walk {
 public:
  /// `prefix` is the path of `folder`, relative to where the search began.
  void enter(const Path& folder, const std::string& prefix) {
    std::error_code error;
    const Path real = fs::canonical(folder, error);
    // A link to one of the folders above would make the search endless.
    if (!error && !entered_.insert(real).second) return;
    Names files;
    Names folders;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
      sort_out(*entry, files, folders);
    if (error) refuse("cannot read the folder {}: {}", folder.string(), error.message());
    for (Names* names : {&files, &folders}) std::sort(names->begin(), names->end());
    for (const auto& [key, name] : files) found.push_back(prefix + name);
    for (const auto& [key, name] : folders) enter(folder / name, prefix + name + '/');
    entered_.erase(real);
  }

  Strings found;

 private:
  /// Each path with its Unicode-composed form as the sort key, so that the order is the same on every system.
  using Names = std::vector<std::pair<std::string, std::string>>;

  static void sort_out(const fs::directory_entry& entry, Names& files, Names& folders) {
    const std::string& path = entry.path().native();
    const std::string name = path.substr(path.rfind('/') + 1);
    std::error_code broken_link;
    if (name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" || entry.is_other(broken_link))
      return;
    (entry.is_directory(broken_link) ? folders : files).emplace_back(composed(name), name);
  }

  std::set<Path> entered_;
};

}  // namespace

Strings list_files(const Path& folder) {
  Walk walk;
  walk.enter(folder, "");
  return std::move(walk.found);
}

Strings find_images(const Path& folder, formats::DataVersion version) {
  static const std::set<std::string> never_read{"avif", "dcm", "exr", "heic", "heif",
                                                "jp2",  "jxl", "pbm", "pgm",  "ppm"};
  Strings images = list_files(folder);
  Strings other_images;
  std::erase_if(images, [&](const std::string& file) {
    const size_t dot = file.rfind('.');
    const std::string extension = dot == std::string::npos ? "" : lowercase(file.substr(dot + 1));
    if (formats::is_image_extension(extension, version)) return false;
    if (never_read.contains(extension) ||
        formats::is_image_extension(extension, formats::DataVersion::latest))
      other_images.push_back(file);
    return true;
  });
  if (!other_images.empty()) {
    std::sort(other_images.begin(), other_images.end());
    log::warning("{}: only {} is read, which leaves out {}", folder.string(), formats::image_formats(version),
                 join_some(other_images));
  }
  if (images.empty()) refuse("{} holds no {} files", folder.string(), formats::image_formats(version));
  return images;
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

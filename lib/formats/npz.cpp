#include "base/contains.hpp"
#include "base/error.hpp"
#include "formats/array.hpp"
#include "formats/zip.hpp"

namespace trainer::formats {
namespace {

constexpr std::string_view member_suffix = ".npy";

Strings array_names(const ZipFile& archive, const Path& file) {
  Strings names;
  for (const std::string& member : archive.names()) {
    if (member.ends_with(member_suffix))
      names.push_back(member.substr(0, member.size() - member_suffix.size()));
  }
  if (names.empty()) refuse("{} is a zip archive, but holds no arrays", file.string());
  return names;
}

std::string choose_array(const Strings& names, const Strings& usual_names, const Path& file) {
  if (names.size() == 1) return names[0];
  Strings usual = names;
  std::erase_if(usual, [&](const std::string& name) { return !contains(usual_names, lowercase(name)); });
  if (usual.size() == 1) return usual[0];
  refuse("{} holds the arrays {}; name one, as in {}:{}", file.string(), join_some(names),
         file.filename().string(), names[0]);
}

}  // namespace

Path file_of_array(const Path& path) {
  const std::string name = path.filename().string();
  const size_t at = lowercase(name).find(".npz:");
  return at == std::string::npos ? path : path.parent_path() / name.substr(0, name.find(':', at));
}

Array read_npy(const Path& path, const Strings& usual_names) {
  const Path file = file_of_array(path);
  if (Bytes bytes = map_file(file); file == path && !is_zip(bytes.view))
    return parse_npy(file, std::move(bytes));
  const ZipFile archive(file);
  const Strings names = array_names(archive, file);
  const std::string name = file == path
                               ? choose_array(names, usual_names, file)
                               : path.filename().string().substr(file.filename().string().size() + 1);
  if (!contains(names, name)) refuse("{} has no array {}; {}", file.string(), name, suggest(name, names));
  // Labels and masks compress as far as deflate allows.
  constexpr size_t max_growth = 1100;
  Array array =
      parse_npy(file.string() + ":" + name, archive.read(name + std::string(member_suffix), max_growth));
  array.is_mapped = false;
  return array;
}

}  // namespace trainer::formats

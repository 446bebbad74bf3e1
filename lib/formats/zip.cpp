#include "formats/zip.hpp"

#include <zip.h>

#include <array>

#include "base/error.hpp"
#include "base/host.hpp"
#include "base/mapped_files.hpp"

namespace trainer::formats {

ZipFile::ZipFile(const Path& path) : path_(path), bytes_(map_file(path)) {
  zip_source_t* source = zip_source_buffer_create(bytes_.view.data(), bytes_.view.size(), 0, nullptr);
  zip_t* archive = zip_open_from_source(source, ZIP_RDONLY, nullptr);
  if (archive == nullptr) {
    zip_source_free(source);
    refuse("{} is cut short or damaged: it starts as a zip archive, but does not end as one", path.string());
  }
  archive_.reset(archive, zip_discard);
}

Strings ZipFile::names() const {
  Strings names;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    if (const char* name = zip_get_name(archive_.get(), index, 0)) names.emplace_back(name);
  }
  return names;
}

bool ZipFile::contains(const std::string& name) const {
  return zip_name_locate(archive_.get(), name.c_str(), 0) >= 0;
}

size_t ZipFile::size(const std::string& name) const {
  zip_stat_t stored{};
  if (zip_stat(archive_.get(), name.c_str(), 0, &stored) != 0)
    refuse("{} is damaged: its {} cannot be read", path_.string(), name);
  return stored.size;
}

Bytes ZipFile::read(const std::string& name, size_t max_growth) const {
  const size_t limit = size(name);
  if (limit > std::max<size_t>(1 << 20, max_growth * bytes_.view.size())) {
    refuse(
        "{} is damaged: its {} cannot be read, as it expands to over the limit of {} times the file's size",
        path_.string(), name, max_growth);
  }
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member(zip_fopen(archive_.get(), name.c_str(), 0),
                                                                  zip_fclose);
  zip_stat_t stored{};
  zip_stat(archive_.get(), name.c_str(), 0, &stored);
  host::require_memory(static_cast<double>(limit), path_.string());
  std::string content;
  content.reserve(limit);
  std::array<char, 1 << 16> block{};
  while (member && content.size() <= limit) {
    const zip_int64_t count = zip_fread(member.get(), block.data(), block.size());
    // torch.save can be told to leave checksums at 0.
    if (content.size() == limit && (count == 0 || (count < 0 && stored.crc == 0))) {
      release_mapped_pages(bytes_.view);
      return Bytes::own(std::move(content));
    }
    if (count <= 0) break;
    content.append(block.data(), count);
  }
  refuse("{} is damaged: its {} cannot be read", path_.string(), name);
}

}  // namespace trainer::formats

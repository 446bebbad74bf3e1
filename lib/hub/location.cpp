#include "hub/location.hpp"

#include <algorithm>
#include <cctype>

#include "base/contains.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "http/http.hpp"
#include "hub/cache.hpp"

namespace trainer::hub {
namespace {

constexpr std::string_view scheme = "hf://";

/// Every part becomes part of a path in the cache, and must not lead out of it.
bool stays_inside(const std::string& path) {
  return std::ranges::none_of(
      split(path, '/'), [](const std::string& part) { return part.empty() || part == "." || part == ".."; });
}

bool is_repository_name(const std::string& name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || contains(std::string_view("-_./"), c);
  };
  return stays_inside(name) && std::ranges::all_of(name, is_allowed);
}

}  // namespace

Location::Location(const config::Value& value) {
  std::string written = value.text();
  if (written.starts_with("https://huggingface.co/"))
    value.refuse("name a model on the Hub as hf://OWNER/NAME, and not by its web address");
  if (!written.starts_with(scheme)) {
    path_ = value.input_path();
    return;
  }
  while (written.size() > scheme.size() && written.ends_with('/')) written.pop_back();
  Strings parts = split(written.substr(scheme.size()), '/');
  if (parts.size() < 2) value.refuse("expected hf://OWNER/NAME, as in hf://openai-community/gpt2");
  const size_t at = parts[1].find('@');
  repository_ = parts[0] + "/" + parts[1].substr(0, at);
  std::string revision = at == std::string::npos ? "main" : http::unescaped(parts[1].substr(at + 1));
  auto rest = parts.begin() + 2;
  if (revision == "refs" && parts.size() >= 4) {
    revision = join({revision, parts[2], parts[3]}, "/");
    rest += 2;
  }
  path_ = join({rest, parts.end()}, "/");
  if (!is_repository_name(repository_) || !stays_inside(revision) || !(path_.empty() || stays_inside(path_)))
    value.refuse("expected hf://OWNER/NAME[@REVISION][/FILE]");
  // As an attachment, a branch keeps the commit that it had when the run began.
  commit_ = value.attachment(fmt::format("{}{}@{}", scheme, repository_, revision),
                             [&] { return resolve_revision(repository_, revision); });
  value.rewrite(name());
}

std::string Location::name() const {
  if (repository_.empty()) return path_;
  return fmt::format("{}{}@{}{}{}", scheme, repository_, commit_, path_.empty() ? "" : "/", path_.string());
}

bool Location::is_folder() const {
  return repository_.empty() ? is_directory(path_) : !path_.has_extension();
}

Location Location::operator/(const std::string& file) const {
  if (!repository_.empty() && !stays_inside(file)) refuse("{} is not a file within {}", file, name());
  Location inner = *this;
  inner.path_ /= file;
  return inner;
}

Location Location::parent() const {
  Location outer = *this;
  outer.path_ = path_.parent_path();
  return outer;
}

std::optional<Path> Location::find() const {
  if (!repository_.empty()) return fetch_file(repository_, commit_, path_);
  std::error_code missing;
  return exists(path_, missing) ? std::optional(path_) : std::nullopt;
}

Path Location::fetch() const {
  if (repository_.empty()) return path_;
  if (const auto file = find()) return *file;
  throw InputError(parent().complain_of_missing(path_.filename()));
}

const std::string& Location::attach(const config::Value& value) const {
  constexpr size_t max_bytes = 64 << 20;
  return value.attachment(name(), [this] {
    const auto file = find();
    if (!file && !repository_.empty() && is_offline(repository_) &&
        !is_known_absent(repository_, commit_, path_))
      log::warning("{} is not in the cache and we are offline; if {} has one, results may differ without it",
                   path_.string(), repository_);
    return file ? decode_text(read_file(*file, max_bytes), *file) : "";
  });
}

std::string Location::complain_of_missing(const std::string& files) const {
  if (repository_.empty() && !is_folder())
    return fmt::format("{} is not a folder; name a model on the Hub as hf://OWNER/NAME", name());
  const bool has_only_cache = !repository_.empty() && is_offline(repository_);
  return fmt::format("{} has no {}{}", name(), files,
                     has_only_cache ? " in the cache, and we are offline" : "");
}

}  // namespace trainer::hub

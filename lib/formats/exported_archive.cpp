#include "formats/exported_archive.hpp"

#include <set>

namespace trainer::formats {
namespace pt2 {
namespace {

constexpr int64_t schema_major = 8;
/// Up to PyTorch 2.7, the graph was in this member and the tensors were pickled.
constexpr const char* older_graph_member = "serialized_exported_program.json";

/// All members are in one folder, which has the name that the file was saved under.
std::optional<std::string> root_folder(const ZipFile& zip) {
  for (const std::string& name : zip.names()) {
    const size_t slash = name.find('/');
    if (slash != std::string::npos && name.substr(slash) == "/archive_format")
      return name.substr(0, slash + 1);
  }
  return std::nullopt;
}

ZipFile open_zip(const Path& path) {
  if (!is_zip(map_file(path).view)) refuse("{} is not a file that torch.export.save wrote", path.string());
  return ZipFile(path);
}

Json read_json(const ZipFile& zip, const std::string& member) {
  constexpr size_t max_mebibytes = 128;
  if (zip.size(member) > max_mebibytes << 20)
    refuse("its {} is over the limit of {} MiB", member, max_mebibytes);
  return parse_json(zip.read(member).view);
}

[[noreturn]] void refuse_version(const Json& model, std::string_view what) {
  const Json& schema = model.at("schema_version");
  refuse(
      "it is in {}, from PyTorch {} (schema {}.{}), but this trainer reads schema {} as PyTorch 2.9 and "
      "later write it; export the model again with such a version",
      what, name_of(model.value("torch_version", Json("2.4 or earlier"))), integer_of(schema.at("major")),
      integer_of(schema.at("minor")), schema_major);
}

Payload read_payload(const ZipFile& zip, const std::string& folder, const std::string& name,
                     const Json& entry) {
  check_name(name);
  if (entry.at("use_pickle").get<bool>())
    refuse("{} is pickled, and pickles are never run here; export the model with plain tensors", name);
  const Json& meta = entry.at("tensor_meta");
  const ExportedProgram::Tensor tensor = tensor_of(meta, name);
  Payload payload{folder + name_of(entry.at("path_name")),
                  {size_of_example(meta.at("storage_offset")), tensor.shape, tensor.strides},
                  scalar_of(meta.at("dtype"), name),
                  meta.at("requires_grad").get<bool>()};
  const size_t stored = zip.size(payload.storage) / payload.scalar.bytes;
  if (!payload.view.lies_within(stored)) {
    if (stored == 0) refuse("{} has no values; was the model exported on the meta device?", name);
    refuse("{} is damaged: its values lie outside its storage", name);
  }
  // With strides of 0, a few bytes could claim all of the memory.
  constexpr size_t max_expanded = 1 << 24;
  if (claimed_count(tensor.shape) > static_cast<double>(std::max(stored, max_expanded)))
    refuse("{} repeats its values to over the limit of {} elements", name, max_expanded);
  return payload;
}

Payloads read_payloads(const ZipFile& zip, const std::string& root, std::string_view kind) {
  const bool big_endian = zip.contains(root + "byteorder") && zip.read(root + "byteorder").view == "big";
  const std::string folder = fmt::format("{}data/{}/", root, kind);
  const Json table = read_json(zip, fmt::format("{}model_{}_config.json", folder, kind));
  Payloads payloads;
  for (const auto& [name, entry] : table.at("config").get_ref<const Json::object_t&>()) {
    payloads[name] = read_payload(zip, folder, name, entry);
    payloads[name].scalar.big_endian = big_endian;
  }
  return payloads;
}

/// Each tensor is within its own limit, but many could still share a few bytes.
void check_total_size(const Payloads& payloads, size_t file_bytes) {
  constexpr size_t max_growth = 16;
  constexpr size_t always_allowed = 1 << 26;
  std::set<std::tuple<std::string, int64_t, Shape, Shape>> seen;
  double total = 0;
  for (const auto& [name, payload] : payloads) {
    const StorageView& view = payload.view;
    if (seen.emplace(payload.storage, view.offset, view.shape, view.strides).second)
      total += claimed_count(view.shape);
  }
  if (const size_t limit = std::max(always_allowed, max_growth * file_bytes);
      total > static_cast<double>(limit))
    refuse("its tensors repeat their values to over the limit of {} elements in all", limit);
}

}  // namespace

Archive::Archive(const Path& path) : zip(open_zip(path)) {
  if (zip.contains(older_graph_member))
    refuse_version(read_json(zip, older_graph_member), "an older container");
  const auto root = root_folder(zip);
  if (!root) refuse("{} is a zip archive, but not one of torch.export.save's", path.string());
  if (const Bytes version = zip.read(*root + "archive_version"); version.view != "0") {
    constexpr size_t longest_version = 20;
    refuse("it has archive version {}, but this trainer reads version 0",
           version.view.substr(0, longest_version));
  }
  if (!zip.contains(*root + "models/model.json"))
    refuse("it has no models/model.json; write it with torch.export.save, not with AOTInductor");
  model = read_json(zip, *root + "models/model.json");
  if (integer_of(model.at("schema_version").at("major")) != schema_major)
    refuse_version(model, "another schema");
  // PyTorch 2.8 has this folder structure, but pickles the whole state_dict.
  if (zip.contains(*root + "data/weights/model.pt")) refuse_version(model, "an older container");
  weights = read_payloads(zip, *root, "weights");
  check_total_size(weights, std::filesystem::file_size(path));
  constants = read_payloads(zip, *root, "constants");
}

}  // namespace pt2

bool is_exported_archive(const Path& path) {
  if (!is_zip(map_file(path).view)) return false;
  const ZipFile zip(path);
  return zip.contains(pt2::older_graph_member) || pt2::root_folder(zip);
}

StoredTensors read_exported_weights(const Path& path) {
  const pt2::Archive archive = reading(path.string(), [&] { return pt2::Archive(path); });
  // Tensors that are cut from one flat storage would otherwise each read all of it.
  const auto last_read = std::make_shared<std::pair<std::string, Bytes>>();
  StoredTensors tensors;
  for (const auto& entry : archive.weights) {
    const std::string where = fmt::format("{} in {}", entry.first, path.string());
    tensors[entry.first] = {entry.second.view.shape,
                            [zip = archive.zip, payload = entry.second, where, last_read](DType dtype) {
                              if (last_read->first != payload.storage)
                                *last_read = {payload.storage, zip.read(payload.storage)};
                              return payload.view.read(last_read->second.view, payload.scalar, dtype, where);
                            }};
  }
  return tensors;
}

}  // namespace trainer::formats

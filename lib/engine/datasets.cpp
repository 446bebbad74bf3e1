#include "engine/datasets.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "base/log.hpp"
#include "settings/usage.hpp"

namespace trainer::engine {
namespace {

/// The inputs that an export is made for: val's, unless that has masks, since those come in every size.
const data::TensorSpecs& inputs_in_use(const Settings& settings, const Datasets& datasets) {
  return datasets.at(settings.data.has_masks() ? "train" : settings.data.exemplar()).spec().inputs;
}

void warn_of_other_scales(const data::Splits& splits, const Datasets& datasets) {
  const data::TensorSpecs& trained = datasets.at("train").spec().inputs;
  for (const auto& [name, dataset] : datasets) {
    if (!splits.lacks_resizing(name) || dataset.spec().inputs == trained) continue;
    log::warning(
        "data.{}: data.train resizes its images to {}, and this split leaves them at {}; `transforms: "
        "from_train` gives it train's, without the randomness",
        name, describe(trained), describe(dataset.spec().inputs));
  }
}

}  // namespace

void drop_unreadable(data::Selection& selection, const std::string& name, comm::Communicator& world,
                     int threads) {
  Strings rows;
  Strings reasons;
  world.together([&] {
    for (const auto& [row, reason] : selection.find_unreadable({world.rank(), world.size(), threads})) {
      rows.push_back(std::to_string(row));
      reasons.push_back(reason);
    }
  });
  std::set<uint32_t> unreadable;
  for (const std::string& row : world.concatenate(rows)) unreadable.insert(std::stoul(row));
  if (unreadable.empty()) return;
  const Strings all_reasons = world.concatenate(reasons);
  const std::string count = fmt::format("{} of {}", unreadable.size(), selection.rows.size());
  std::erase_if(selection.rows, [&](uint32_t row) { return unreadable.contains(row); });
  world.on_first([&] {
    if (selection.rows.empty()) refuse("{}: no image can be read: {}", name, all_reasons[0]);
    log::warning("{}: skipping {} images as unreadable: {}", name, count, join_some(all_reasons));
  });
}

Datasets open_datasets(const Settings& settings, const Strings& splits, data::DatasetMetadata& metadata,
                       comm::Communicator& world, int threads) {
  data::Usage usage;
  world.together([&] { usage = usage_of(settings); });
  std::map<std::string, data::Listing> listings;
  for (const std::string& split : splits) {
    const std::string owner = settings.data.owner_of(split);
    if (!listings.contains(owner))
      listings[owner] =
          broadcast_listing([&] { return settings.data.list(owner, usage, metadata.version); }, world);
  }
  std::map<std::string, data::Selection> selections;
  world.together([&] { selections = settings.data.open(splits, std::move(listings), usage, metadata); });
  for (const std::string& split : splits) {
    if (settings.data.skips_unreadable(split))
      drop_unreadable(selections.at(split), "data." + split, world, threads);
  }
  Datasets datasets;
  world.together([&] {
    for (const std::string& split : splits)
      recognise_probabilities(
          settings,
          datasets.try_emplace(split, std::move(selections.at(split)), settings.seed).first->second);
  });
  if (splits != settings.data.names()) return datasets;
  metadata.inputs = inputs_in_use(settings, datasets);
  metadata.pixel_inputs.emplace();
  for (size_t i = 0; i < usage.inputs.size(); ++i) {
    if (datasets.at("train").source().holds_pixels(i)) metadata.pixel_inputs->push_back(usage.inputs[i].name);
  }
  warn_of_other_scales(settings.data, datasets);
  return datasets;
}

data::Listing broadcast_listing(const std::function<data::Listing()>& list, comm::Communicator& world) {
  std::string text;
  world.on_first([&] { text = list().text(); });
  world.broadcast(text);
  return data::Listing(std::move(text));
}

data::DatasetMetadata broadcast_metadata(const data::DatasetMetadata* on_first_rank,
                                         comm::Communicator& world) {
  std::string text =
      nlohmann::json((on_first_rank != nullptr ? *on_first_rank : data::DatasetMetadata()).to_header())
          .dump();
  world.broadcast(text);
  return *data::DatasetMetadata::from_header(nlohmann::json::parse(text));
}

}  // namespace trainer::engine

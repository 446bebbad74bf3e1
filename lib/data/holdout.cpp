#include "data/holdout.hpp"

#include <algorithm>
#include <unordered_map>

#include "data/sources/categories.hpp"
#include "formats/csv.hpp"

namespace trainer::data {
namespace {

using ClassSizes = std::map<float, double>;

struct SampleGroup {
  Indices rows;
  ClassSizes classes;
};

/// In the order in which they first appear.
std::vector<SampleGroup> gather_groups(const Indices& rows, const Holdout::Structure& structure) {
  std::vector<SampleGroup> groups;
  std::unordered_map<uint32_t, size_t> positions;
  for (const uint32_t row : rows) {
    const auto [entry, is_new] = positions.emplace(structure.groups[row], groups.size());
    SampleGroup& group = is_new ? groups.emplace_back() : groups[entry->second];
    group.rows.push_back(row);
    ++group.classes[structure.classes.empty() ? 0 : structure.classes[row]];
  }
  return groups;
}

/// One of the parts among which groups are divided.
struct GroupBin {
  double share;
  double size = 0;
  ClassSizes classes;

  /// How full it would be in the group's classes, halfway through taking the group. Its size breaks ties.
  std::pair<double, double> fullness_with(const SampleGroup& group, const ClassSizes& totals) {
    double fullness = 0;
    for (const auto& [label, count] : group.classes)
      fullness += count * (classes[label] + count / 2) / totals.at(label);
    return {fullness / share, size / share};
  }
};

}  // namespace

Holdout::Holdout(const config::Section& keys) : place_(keys.place()) {
  constexpr int64_t max_folds = 1000;
  keys.allow_one_of("holdout", "folds");
  if (const auto folds = keys.find("folds")) {
    folds_ = folds->integer(2, max_folds);
    fold_ = keys.get_or("fold", "0").integer(0, static_cast<int64_t>(folds_) - 1);
  } else {
    if (keys.has("fold")) keys.require("fold").refuse("goes with folds, which says how many there are");
    fraction_ = keys.require("holdout", {"type", "folds"}).number(config::proper_fraction);
  }
  if (const auto seed = keys.find("split_seed")) seed_ = seed->integer(0, INT64_MAX);
  if (const auto group = keys.find("group")) group_ = group->text();
}

Indices Holdout::take_from(Indices& rows, size_t total, const Structure& structure,
                           const std::string& name) const {
  const auto count = static_cast<size_t>(std::llround(fraction_ * static_cast<double>(total)));
  if (!is_fold() && (count == 0 || count >= rows.size()))
    place_.refuse(fmt::format("a holdout of {} of {} samples leaves {} empty", fraction_, total,
                              count == 0 ? name : "train"));
  if (folds_ > rows.size())
    place_.refuse(fmt::format("{} folds need as many samples, but there are {}", folds_, rows.size()));
  Indices order = rows;
  kernels::RandomStream({seed_, kernels::RandomUse::holdout}).shuffle(order);
  Indices held = structure.groups.empty() ? take_samples(std::move(order), count, structure.classes)
                                          : take_groups(order, count, structure);
  if (held.empty() || held.size() == rows.size())
    place_.refuse(fmt::format("there are too few groups to keep them whole: {} would be empty",
                              held.empty() ? name : "train"));
  std::sort(held.begin(), held.end());
  std::erase_if(rows, [&](uint32_t row) { return std::binary_search(held.begin(), held.end(), row); });
  return held;
}

Indices Holdout::take_samples(Indices order, size_t count, const std::vector<float>& classes) const {
  if (!classes.empty()) std::ranges::stable_sort(order, {}, [&](uint32_t row) { return classes[row]; });
  Indices held;
  for (size_t i = fold_; is_fold() && i < order.size(); i += folds_) held.push_back(order[i]);
  for (size_t i = 0; i < count; ++i) held.push_back(order[(i * order.size() + order.size() / 2) / count]);
  return held;
}

// Each group goes to the part that has the least of its classes so far. Large groups tend to come first in a
// shuffled order of samples, which leaves the small ones to even things out.
Indices Holdout::take_groups(const Indices& order, size_t count, const Structure& structure) const {
  const std::vector<SampleGroup> groups = gather_groups(order, structure);
  if (folds_ > groups.size())
    place_.refuse(fmt::format("{} folds need as many groups, but there are {}", folds_, groups.size()));
  ClassSizes totals;
  for (const SampleGroup& group : groups) {
    for (const auto& [label, size] : group.classes) totals[label] += size;
  }
  std::vector<GroupBin> bins(folds_, {1});
  if (!is_fold()) bins = {{static_cast<double>(count)}, {static_cast<double>(order.size() - count)}};
  Indices held;
  for (const SampleGroup& group : groups) {
    const auto bin = std::ranges::min_element(
        bins, {}, [&](GroupBin& other) { return other.fullness_with(group, totals); });
    bin->size += static_cast<double>(group.rows.size());
    for (const auto& [label, size] : group.classes) bin->classes[label] += size;
    if (&*bin == &bins[fold_]) held.insert(held.end(), group.rows.begin(), group.rows.end());
  }
  return held;
}

std::vector<uint32_t> read_groups(const Path& table, const std::string& column, DataVersion version) {
  formats::CsvReader reader(table, {{column}, version});
  const size_t position = reader.column(column);
  std::unordered_map<std::string, uint32_t> numbers;
  std::vector<uint32_t> groups;
  while (reader.next()) {
    // Two spellings of one name must not end up on both sides.
    const std::string name = folded(category_of(reader.cells()[position], formats::Decimal::point));
    if (name.empty()) reader.refuse_cell(position, "the sample has no group");
    groups.push_back(numbers.emplace(name, numbers.size()).first->second);
  }
  return groups;
}

}  // namespace trainer::data

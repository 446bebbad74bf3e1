#pragma once

#include <map>
#include <optional>
#include <string>

#include "data/dataset.hpp"

namespace trainer::data {

/// The config's `data`: train, and perhaps val and test.
class Splits {
 public:
  explicit Splits(const config::Section& keys);

  bool shuffle() const { return shuffle_; }
  bool drop_last() const { return drop_last_; }
  Strings names() const;
  bool has(const std::string& name) const { return splits_.contains(name); }

  /// `ignore_index` is given where targets are classes: it pads masks, and holdouts are then stratified.
  std::map<std::string, Dataset> open(const Strings& names, uint64_t seed,
                                      std::optional<int32_t> ignore_index) const;

 private:
  struct Split {
    config::Place place;
    OpenSource open;  ///< Empty for a holdout.
    double holdout = 0;
    std::optional<std::pair<int64_t, int64_t>> range;
    std::vector<Transform> transforms;
  };

  struct Selection {
    std::shared_ptr<const Source> source;
    Indices rows;
  };

  static Split parse_split(const config::Section& keys, const std::string& name);
  static Selection select(const Split& split);
  /// Train, and the holdouts that come out of it.
  std::map<std::string, Selection> divide_train(bool stratify) const;

  std::map<std::string, Split> splits_;
  bool shuffle_;
  bool drop_last_;
};

}  // namespace trainer::data

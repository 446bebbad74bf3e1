#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "data/holdout.hpp"
#include "data/sources/sources.hpp"

namespace trainer::data {

/// The config's `data`: train, and perhaps val and test.
class Splits {
 public:
  explicit Splits(const config::Section& keys, const ModelHints& hints = {});

  bool shuffle() const { return shuffle_; }
  /// Where the config asks for classes to be drawn equally often, if it does.
  const std::optional<config::Place>& balanced_sampler() const { return balanced_sampler_; }
  bool drop_last() const { return drop_last_; }
  Strings names() const;
  bool has(const std::string& name) const { return splits_.contains(name); }
  /// As train names them.
  const Strings& input_names() const { return splits_.at("train").source.inputs; }
  const Strings& target_names() const { return splits_.at("train").source.targets; }
  /// Refuses a split that lacks the key for its targets.
  [[noreturn]] void refuse_missing_targets(const std::string& name) const;
  bool has_masks() const { return splits_.at("train").source.has_masks; }
  bool standardizes() const { return splits_.at("train").source.standardizes.value_or(false); }

  /// The split's own setting, or else that of train.
  Missing missing(const std::string& name) const {
    return source_of(name).missing.value_or(source_of("train").missing.value_or(Missing::error));
  }

  /// The split that shows how the model is meant to be used: val, or else test, or else train.
  std::string exemplar() const;
  const std::vector<TransformStep>& transforms_of(const std::string& name) const {
    return splits_.at(name).transforms;
  }
  /// The split whose config lists them: train, under `transforms: from_train`.
  std::string owner_of_transforms(const std::string& name) const {
    return splits_.at(name).follows_train ? "train" : name;
  }
  /// Warns if a split's samples reach the model normalised otherwise than train's.
  void compare_with_train(const std::string& name) const;
  /// Whether train's transforms bring images to a set scale, and this split's do not.
  bool lacks_resizing(const std::string& name) const;
  /// The source that a split reads.
  const SourceSettings& source_of(const std::string& name) const { return splits_.at(owner_of(name)).source; }

  /// The split whose source this one reads: train, for a holdout.
  std::string owner_of(const std::string& name) const {
    return splits_.at(name).source.open ? name : "train";
  }
  bool skips_unreadable(const std::string& name) const { return source_of(name).skips_unreadable; }
  /// The path of the split's `skip_unreadable` key; empty if its source has none.
  std::string skip_key(const std::string& name) const;
  /// Empty unless the split's own source has files to find.
  Listing list(const std::string& name, const Usage& usage, DataVersion version) const;

  /// `listings` are keyed by `owner_of`. What `metadata` lacks is learned from train, if that is opened.
  std::map<std::string, Selection> open(const Strings& names, std::map<std::string, Listing> listings,
                                        const Usage& usage, DatasetMetadata& metadata) const;

 private:
  struct Split {
    config::Place place;
    SourceSettings source;  ///< Empty for a holdout.
    std::optional<Holdout> holdout;
    bool has_photographs = false;
    bool labels_as_names = false;
    std::optional<std::pair<int64_t, int64_t>> range;
    std::vector<TransformStep> transforms;
    bool follows_train = false;
    std::vector<double> normalization;  ///< The numbers of its `normalize` steps.
    std::set<std::string> transform_types;
  };

  Split parse_split(const config::Section& keys, const std::string& name, const ModelHints& hints) const;
  void parse_transforms(const config::Value& value, Split& split) const;
  /// Refuses a split whose tensors are not those of train.
  void check_names(const std::string& name, const Usage& usage) const;
  static Selection select(const Split& split, Opening opening);
  /// Train, and the holdouts that come out of it.
  std::map<std::string, Selection> divide(Selection train, DataVersion version) const;
  /// The column by which holdouts keep samples together, if there is one. It holds for both, or a group
  /// could end up in train and in the other.
  Strings group_columns() const;

  std::map<std::string, Split> splits_;
  Strings model_classes_;
  bool shuffle_;
  bool drop_last_;
  std::optional<config::Place> balanced_sampler_;
};

}  // namespace trainer::data

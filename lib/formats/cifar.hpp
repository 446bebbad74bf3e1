#pragma once

#include <vector>

#include "formats/array.hpp"

namespace trainer::formats {

struct LabelledImages {
  Array images;
  Array labels;
};

/// The batches of one split of CIFAR-10's or CIFAR-100's binary edition, with the fine labels of the latter.
/// `folder` holds the .bin files, or the folder that the archive unpacks to.
std::vector<LabelledImages> read_cifar(const Path& folder, bool test_split);

}  // namespace trainer::formats

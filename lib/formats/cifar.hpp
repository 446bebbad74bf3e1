#pragma once

#include <vector>

#include "base/text.hpp"
#include "formats/array.hpp"

namespace trainer::formats {

struct Cifar {
  std::vector<ArrayPair> batches;
  Strings class_names;  ///< Empty if their file is missing.
};

/// One split of CIFAR-10, or of CIFAR-100 with its fine labels, in the binary or the Python edition. `folder`
/// holds the files, or the folder that the archive unpacks to.
Cifar read_cifar(const Path& folder, bool test_split);
/// One file of the Python edition; declared here for the fuzzer.
ArrayPair read_pickled_cifar(const Path& file);

}  // namespace trainer::formats

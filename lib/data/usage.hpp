#pragma once

#include <string>
#include <vector>

namespace trainer::data {

/// How the model reads one input.
struct InputUsage {
  enum class Kind {
    image,   ///< A sample of two axes is a grey image, and gains an axis for its channel.
    tensor,  ///< A sample keeps its shape.
    ids      ///< An embedding looks them up, so integers stay as they are.
  };

  std::string name;
  Kind kind = Kind::image;
  std::string embedding;  ///< For ids: where the config has the first layer that looks them up.
};

/// How the losses read one target.
struct TargetUsage {
  enum class Kind {
    classes,
    binary,
    values,
    probabilities  ///< Of each class.
  };

  std::string name;
  Kind kind = Kind::classes;
  float padding = 0;  ///< What fills a mask where its image is padded.

  /// If so its labels may be names, and a holdout keeps their proportions.
  bool is_categorical() const { return kind == Kind::classes || kind == Kind::binary; }
};

/// What the model and the losses will do with the samples. A source gives these tensors, in this order.
struct Usage {
  std::vector<InputUsage> inputs;
  std::vector<TargetUsage> targets;
  bool convolves = false;  ///< Then it matters which axis of an array holds the channels.
};

}  // namespace trainer::data

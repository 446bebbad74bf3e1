#pragma once

#include "config/reader.hpp"
#include "config/yaml.hpp"

namespace trainer::test {

/// One block of a config, as a component's parser gets it.
class Block {
 public:
  explicit Block(const std::string& yaml, const Path& directory = ".")
      : tree_(config::parse_yaml(yaml, {"test.yaml", directory})) {}

  config::Section keys() { return reader_.root(); }

 private:
  config::Node tree_;
  config::Reader reader_{tree_};
};

}  // namespace trainer::test

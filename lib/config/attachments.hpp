#pragma once

#include <map>
#include <string>

namespace trainer::config {

/// Text that is part of a config but comes from another file, such as an exported graph or a tokenizer,
/// by that file's full name. It travels with the resolved config to other ranks and into checkpoints, so the
/// file is read only once.
using Attachments = std::map<std::string, std::string>;

}  // namespace trainer::config

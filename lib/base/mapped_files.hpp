#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace trainer {

/// Reading a map whose file has been cut short, or whose file server has lost it, raises SIGBUS. While the
/// result lives, that ends the process with an error that names `path`.
std::shared_ptr<const void> explain_faults_in(std::string_view map, const std::string& path);

}  // namespace trainer

#include "runtime/backend.hpp"

namespace trainer::runtime {

void Backend::upload(const graph::Variable& variable, HostTensor tensor) {
  write(variable, channels_last(std::move(tensor)).data);
}

HostTensor Backend::download(const graph::Variable& variable) {
  HostTensor tensor(variable.type);
  read(variable, tensor.data);
  return channels_first(std::move(tensor));
}

}  // namespace trainer::runtime

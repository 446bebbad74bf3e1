#include "cuda/cudnn_descriptor.hpp"

#include <array>

namespace trainer::cuda {

std::string explain(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return "";
  std::array<char, 1024> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  return std::string(cudnnGetErrorString(status)) + " " + detail.data();
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) {
  CHECKED(cudnnBackendCreateDescriptor(type, &state_->handle));
}

Descriptor::State::~State() {
  if (handle != nullptr) RELEASED(cudnnBackendDestroyDescriptor(handle));
}

Descriptor& Descriptor::set(Name name, const Descriptor& part) {
  state_->sources.push_back(part.state_);
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, part.get());
}

Descriptor& Descriptor::finalize() {
  CHECKED(cudnnBackendFinalize(get()));
  return *this;
}

int64_t Descriptor::count(Name name) const {
  int64_t result = 0;
  CHECKED(cudnnBackendGetAttribute(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &result, nullptr));
  return result;
}

// cuDNN fills in descriptors that the caller has made.
std::vector<Descriptor> Descriptor::parts(Name name, cudnnBackendDescriptorType_t type, int64_t most) const {
  if (most == 0) return {};
  std::vector<Descriptor> result;
  std::vector<cudnnBackendDescriptor_t> handles;
  for (int64_t i = 0; i < most; ++i) {
    handles.push_back(result.emplace_back(type).get());
    result.back().state_->sources.push_back(state_);
  }
  int64_t found = 0;
  CHECKED(cudnnBackendGetAttribute(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, &found, handles.data()));
  result.erase(result.begin() + std::min(found, most), result.end());
  return result;
}

}  // namespace trainer::cuda

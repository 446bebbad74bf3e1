// Prints the first GPU as cuDNN describes it, which is the form of the files in devices/.
#include <cudnn.h>

#include <array>
#include <cstdio>

int main() {
  std::array<char, 1 << 14> json{};
  cudnnBackendDescriptor_t device = nullptr;
  const int32_t index = 0;
  int64_t length = 0;
  cudnnStatus_t status = cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &device);
  if (status == CUDNN_STATUS_SUCCESS)
    status = cudnnBackendSetAttribute(device, CUDNN_ATTR_DEVICEPROP_DEVICE_ID, CUDNN_TYPE_INT32, 1, &index);
  if (status == CUDNN_STATUS_SUCCESS) status = cudnnBackendFinalize(device);
  if (status == CUDNN_STATUS_SUCCESS)
    status = cudnnBackendGetAttribute(device, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                      json.size() - 1, &length, json.data());
  std::puts(status == CUDNN_STATUS_SUCCESS ? json.data() : cudnnGetErrorString(status));
  return status == CUDNN_STATUS_SUCCESS ? 0 : 1;
}

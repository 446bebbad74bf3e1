#include "cuda/resources.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/text.hpp"

namespace trainer::cuda {

Stream::Stream(Priority priority) {
  int lowest = 0;
  int highest = 0;
  CHECKED(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
  CHECKED(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking,
                                       priority == Priority::high ? highest : lowest));
}

Stream::~Stream() { RELEASED(cudaStreamDestroy(stream_)); }

void Stream::copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) const {
  if (bytes > 0) CHECKED(cudaMemcpyAsync(to, from, bytes, kind, stream_));
}

void Stream::synchronize() const { CHECKED(cudaStreamSynchronize(stream_)); }

Event::Event() { CHECKED(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming)); }

Event::~Event() { RELEASED(cudaEventDestroy(event_)); }

void Event::record(const Stream& stream) const { CHECKED(cudaEventRecord(event_, stream.get())); }

void Event::hold(const Stream& stream) const {
  CHECKED(cudaStreamWaitEvent(stream.get(), event_, cudaEventWaitDefault));
}

void Event::synchronize() const { CHECKED(cudaEventSynchronize(event_)); }

Memory::~Memory() {
  if (data_ == nullptr) return;
  RELEASED(cudaDeviceSynchronize());
  RELEASED(release());
}

cudaError_t Memory::release() {
  committed_ = 0;
  void* data = std::exchange(data_, nullptr);
  return kind_ == Kind::device ? cudaFree(data) : cudaFreeHost(data);
}

bool Memory::commit() {
  if (committed_ == size_) return false;
  if (data_ != nullptr) {
    CHECKED(cudaDeviceSynchronize());
    CHECKED(release());
  }
  const cudaError_t status =
      kind_ == Kind::device ? cudaMalloc(&data_, size_) : cudaMallocHost(&data_, size_);
  if (status != cudaSuccess) {
    data_ = nullptr;
    throw std::runtime_error(fmt::format(
        "cannot allocate {} more of {} memory: {}; another process may have taken it, and a smaller "
        "train.batch_size needs less",
        format_bytes(static_cast<double>(size_)), kind_ == Kind::device ? "GPU" : "pinned", explain(status)));
  }
  committed_ = size_;
  return true;
}

Graph::Graph(const Stream& stream, const std::function<void()>& enqueue) {
  // Thread-local, because NCCL's threads go on calling CUDA.
  CHECKED(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal));
  cudaGraph_t graph = nullptr;
  enqueue();
  CHECKED(cudaStreamEndCapture(stream.get(), &graph));
  CHECKED(cudaGraphInstantiate(&executable_, graph, 0));
  CHECKED(cudaGraphDestroy(graph));
}

Graph::~Graph() { RELEASED(cudaGraphExecDestroy(executable_)); }

void Graph::launch(const Stream& stream) const { CHECKED(cudaGraphLaunch(executable_, stream.get())); }

}  // namespace trainer::cuda

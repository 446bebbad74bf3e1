// The CUDA runtime's streams, events and graphs, as tasks that wait only for their declared dependencies.
#include <algorithm>
#include <fstream>
#include <list>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "cuda/doubles/device.hpp"

namespace emulated {

struct Task;
using Tasks = std::vector<std::shared_ptr<Task>>;

struct Task {
  std::function<void()> work;
  Tasks needs;  ///< The previous task on its own stream comes first.
  bool on_side_stream = false;
  bool done = false;
};

}  // namespace emulated

using emulated::Task;
using emulated::Tasks;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's headers have their own style.
struct CUstream_st {
  bool is_side = false;
  Tasks last;
};

struct CUevent_st {
  Tasks last;
};

struct CUgraph_st {
  cudaStream_t stream;
  std::vector<std::function<void()>> work;
};

struct CUgraphExec_st : CUgraph_st {};

namespace {

using emulated::expect;

std::set<CUstream_st*> streams;
std::list<std::shared_ptr<Task>> waiting_on_side;
std::unique_ptr<CUgraph_st> capture;

CUstream_st& known(cudaStream_t stream) {
  expect(streams.contains(stream), "work on the default stream, or on one that is gone");
  return *stream;
}

std::shared_ptr<Task> first_unmet(const Task& task) {
  const auto unmet =
      std::find_if(task.needs.begin(), task.needs.end(), [](const auto& need) { return !need->done; });
  return unmet == task.needs.end() ? nullptr : *unmet;
}

void run(Task& task) {
  if (task.done) return;
  task.work();
  task = {.done = true};
}

void run_side_streams_ahead() {
  for (auto task = waiting_on_side.begin(); task != waiting_on_side.end();) {
    if (first_unmet(**task) == nullptr) run(**task);
    task = (*task)->done ? waiting_on_side.erase(task) : std::next(task);
  }
}

void wait_for(Tasks wanted) {
  expect(!capture, "the host waits during a capture");
  std::reverse(wanted.begin(), wanted.end());
  while (!wanted.empty()) {
    if (auto unmet = first_unmet(*wanted.back())) {
      wanted.push_back(std::move(unmet));
      continue;
    }
    run_side_streams_ahead();
    run(*wanted.back());
    wanted.pop_back();
  }
  run_side_streams_ahead();
  emulated::open_device_memory(false);
}

void add_task(cudaStream_t stream, std::function<void()> work) {
  if (capture) {
    expect(capture->stream == stream, "work on another stream during a capture");
    return capture->work.push_back(std::move(work));
  }
  const auto task = std::make_shared<Task>(Task{std::move(work), known(stream).last, stream->is_side});
  if (task->on_side_stream && emulated::is_reversed()) waiting_on_side.push_back(task);
  stream->last = {task};
}

}  // namespace

bool emulated::is_capturing() { return capture != nullptr; }

void emulated::enqueue(cudaStream_t stream, std::function<void()> work) {
  static std::ofstream log(setting("EMULATED_LAUNCH_LOG"));
  log << "launch\n" << std::flush;
  add_task(stream, [work = std::move(work)] {
    open_device_memory(true);
    work();
  });
}

void emulated::enqueue_copy(cudaStream_t stream, void* to, const void* from, size_t bytes) {
  add_task(stream, [=] { copy_through_open_pages(to, from, bytes); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest) {
  *lowest = 0;
  *highest = -5;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/, int /*priority*/) {
  *stream = new CUstream_st{.is_side = !streams.empty()};
  streams.insert(*stream);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  wait_for(known(stream).last);
  streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  wait_for(known(stream).last);
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  Tasks all;
  for (const CUstream_st* stream : streams)
    all.insert(stream->is_side ? all.end() : all.begin(), stream->last.begin(), stream->last.end());
  wait_for(all);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  expect(!capture, "events within a capture are not emulated");
  event->last = known(stream).last;
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  wait_for(event->last);
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  if (capture) return cudaErrorStreamCaptureIsolation;
  known(stream).last.insert(stream->last.end(), event->last.begin(), event->last.end());
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (capture) return cudaErrorIllegalState;
  capture = std::make_unique<CUgraph_st>(CUgraph_st{&known(stream)});
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (!capture || capture->stream != stream) return cudaErrorIllegalState;
  *graph = capture.release();
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  for (const auto& work : executable->work) add_task(stream, work);
  return cudaSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

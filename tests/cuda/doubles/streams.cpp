// The CUDA runtime's streams, events and graphs, as tasks that wait only for what they were told to.
#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "cuda/doubles/device.hpp"

namespace {

struct Task;
using Tasks = std::vector<std::shared_ptr<Task>>;

struct Task {
  std::function<void()> work;
  Tasks needs;  ///< The one before it on its own stream comes first.
  bool on_side_stream = false;
  bool done = false;
};

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's headers have their own style.
struct CUstream_st {
  bool is_side = false;
  Tasks last;
  Tasks last_before_capture;
  bool captures = false;
};

struct CUevent_st {
  Tasks last;
  int capture = 0;  ///< The one that it was recorded in.
};

struct CUgraph_st {
  Tasks tasks;
  Tasks last;
};

struct CUgraphExec_st : CUgraph_st {};

namespace {

using emulated::expect;

std::set<CUstream_st*> streams;
std::list<std::shared_ptr<Task>> waiting_on_side;
std::unique_ptr<CUgraph_st> capture;
int capture_number = 0;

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
  emulated::open_device_memory(true);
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

std::shared_ptr<Task> submit(Task task) {
  auto shared = std::make_shared<Task>(std::move(task));
  if (shared->on_side_stream && emulated::is_reversed()) waiting_on_side.push_back(shared);
  return shared;
}

void join_capture(CUstream_st& stream) {
  stream.last_before_capture = std::exchange(stream.last, {});
  stream.captures = true;
}

bool all_lead_to_the_end(const CUgraph_st& graph) {
  std::set<std::shared_ptr<Task>> needed(graph.last.begin(), graph.last.end());
  for (auto task = graph.tasks.rbegin(); task != graph.tasks.rend(); ++task) {
    if (!needed.contains(*task)) return false;
    needed.insert((*task)->needs.begin(), (*task)->needs.end());
  }
  return true;
}

}  // namespace

bool emulated::is_capturing() { return capture != nullptr; }

void emulated::enqueue(cudaStream_t stream, std::function<void()> work) {
  expect(known(stream).captures == is_capturing(), "work on a stream that has not joined the capture");
  Task task{std::move(work), stream->last, stream->is_side};
  stream->last = {capture ? capture->tasks.emplace_back(std::make_shared<Task>(std::move(task)))
                          : submit(std::move(task))};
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
  *event = {known(stream).last, stream->captures ? capture_number : 0};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  if (event->capture != 0) return cudaErrorCapturedEvent;
  wait_for(event->last);
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  if (event->capture != (capture ? capture_number : 0)) return cudaErrorStreamCaptureIsolation;
  if (capture && !known(stream).captures) join_capture(*stream);
  known(stream).last.insert(stream->last.end(), event->last.begin(), event->last.end());
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (capture) return cudaErrorIllegalState;
  capture = std::make_unique<CUgraph_st>();
  ++capture_number;
  join_capture(known(stream));
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (!known(stream).captures) return cudaErrorIllegalState;
  capture->last = stream->last;
  for (CUstream_st* joined : streams) {
    if (std::exchange(joined->captures, false)) joined->last = std::move(joined->last_before_capture);
  }
  std::unique_ptr<CUgraph_st> finished = std::move(capture);
  if (!all_lead_to_the_end(*finished)) return cudaErrorStreamCaptureUnjoined;
  *graph = finished.release();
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
  std::map<std::shared_ptr<Task>, std::shared_ptr<Task>> copies;
  const auto copies_of = [&](const Tasks& tasks) {
    Tasks result;
    for (const auto& task : tasks) result.push_back(copies.at(task));
    return result.empty() ? known(stream).last : result;
  };
  for (const auto& task : executable->tasks)
    copies[task] = submit({task->work, copies_of(task->needs), task->on_side_stream});
  stream->last = copies_of(executable->last);
  return cudaSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

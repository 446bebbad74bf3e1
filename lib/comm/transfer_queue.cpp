#include "comm/transfer_queue.hpp"

#include <algorithm>

namespace trainer::comm {

void TransferQueue::add(Transfer transfer) {
  transfers_.push_back(std::move(transfer));
  start_those_that_can();
}

void TransferQueue::poll() {
  while (!transfers_.empty() && all_done(transfers_.front().pending)) finish_first();
}

void TransferQueue::wait_for(const void* tensor) {
  const auto last = std::ranges::find(transfers_.rbegin(), transfers_.rend(), tensor, &Transfer::tensor);
  for (auto count = transfers_.rend() - last; count > 0; --count) finish_first();
}

void TransferQueue::wait_for_all() {
  while (!transfers_.empty()) finish_first();
}

void TransferQueue::start_all() {
  while (started_ < transfers_.size()) finish_first();
}

void TransferQueue::start_those_that_can() {
  for (; started_ < transfers_.size() && (started_ == 0 || !transfers_[started_].finish); ++started_)
    transfers_[started_].pending = transfers_[started_].start();
}

void TransferQueue::finish_first() {
  Transfer& first = transfers_.front();
  waiter_.finish(std::move(first.pending));
  if (first.finish) first.finish();
  transfers_.pop_front();
  --started_;
  start_those_that_can();
}

}  // namespace trainer::comm

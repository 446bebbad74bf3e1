#include "cuda/uploader.hpp"

#include <cstring>

#include "base/parallel_for.hpp"

namespace trainer::cuda {

void Uploader::write(std::byte* to, std::span<const std::byte> bytes, int threads, const Stream& copy,
                     const Stream& compute) {
  Slot& slot = slots_[writes_++ % slots_.size()];
  for (Memory* memory : {&slot.pinned, &landing_}) {
    memory->reserve(bytes.size());
    memory->commit();
  }
  slot.sent.synchronize();
  taken_.hold(copy);
  // Each piece is sent while the next is being pinned.
  constexpr size_t piece_bytes = 16 << 20;
  constexpr int threads_that_fill_the_bus = 8;
  for (size_t first = 0; first < bytes.size(); first += piece_bytes) {
    const std::span piece = bytes.subspan(first, std::min(piece_bytes, bytes.size() - first));
    parallel_for(std::ssize(piece), 1, std::min(threads, threads_that_fill_the_bus),
                 [&](int64_t begin, int64_t end) {
                   std::memcpy(slot.pinned.at(first + begin), &piece[begin], end - begin);
                 });
    copy.copy(landing_.at(first), slot.pinned.at(first), piece.size(), cudaMemcpyHostToDevice);
  }
  slot.sent.record(copy);

  // The programs have the variable's address built in, so the batch is copied once more, within the GPU.
  slot.sent.hold(compute);
  compute.copy(to, landing_.at(), bytes.size(), cudaMemcpyDeviceToDevice);
  taken_.record(compute);
}

}  // namespace trainer::cuda

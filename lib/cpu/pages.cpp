#include "cpu/pages.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <system_error>

#include "base/text.hpp"

namespace trainer::cpu {

void Pages::reserve(size_t bytes) {
  if (bytes <= size_) return;
  release();
  size_ = bytes;
}

// The spare page lets oneDNN's kernels and ours load a whole vector at the end of the last tensor.
size_t Pages::mapped_bytes() const { return size_ + 4096; }

std::byte* Pages::map() {
  void* address = mmap(nullptr, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot allocate " + format_bytes(static_cast<double>(size_)));
  }
  madvise(address, mapped_bytes(), MADV_HUGEPAGE);
  return data_ = static_cast<std::byte*>(address);
}

void Pages::release() {
  if (data_ != nullptr) munmap(data_, mapped_bytes());
  data_ = nullptr;
}

}  // namespace trainer::cpu

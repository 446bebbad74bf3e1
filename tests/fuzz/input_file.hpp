#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <stdexcept>

#include "base/error.hpp"
#include "base/files.hpp"

/// A file in memory that holds the fuzzer's bytes.
inline trainer::Path as_file(const uint8_t* data, size_t size) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size))
    throw std::runtime_error("cannot write the input");
  return fmt::format("/proc/self/fd/{}", file);
}

/// Refusing is fine. Any other way of failing is a finding.
template <class Read>
void read_or_refuse(const Read& read) {
  try {
    read();
  } catch (const trainer::InputError&) {
    return;
  }
}

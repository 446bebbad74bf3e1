#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

#include "base/instruction_set.hpp"
#include "cpu/range.hpp"

/// Threads and instruction sets for kernels. A body is plain C++: it is inlined into one function per
/// instruction set, and the compiler vectorises each.
namespace trainer::cpu {

void start_threads(int count);
int thread_count();

/// How many threads are worth using for `count` items of about `work` elements each.
int part_count(int64_t count, int64_t work);

namespace detail {

using Task = void (*)(const void* body, int part, int64_t begin, int64_t end);

void run_parts(Task task, const void* body, int64_t count, int parts);

// Each of these copies the body, so that the compiler knows that no store can change its captures.
template <class Body>
[[gnu::flatten]] void baseline_task(const void* body, int part, int64_t begin, int64_t end) {
  Body (*static_cast<const Body*>(body))(part, begin, end);
}

#if defined(__x86_64__)
template <class Body>
[[gnu::flatten, gnu::target("avx2,fma")]] void avx2_task(const void* body, int part, int64_t begin,
                                                         int64_t end) {
  Body (*static_cast<const Body*>(body))(part, begin, end);
}

template <class Body>
[[gnu::flatten, gnu::target("fma,avx512f,avx512vl,avx512bw,avx512dq")]] void avx512_task(const void* body,
                                                                                         int part,
                                                                                         int64_t begin,
                                                                                         int64_t end) {
  Body (*static_cast<const Body*>(body))(part, begin, end);
}
#endif

template <class Body>
Task best_task() {
#if defined(__x86_64__)
  if (instruction_set() == InstructionSet::avx512) return avx512_task<Body>;
  if (instruction_set() == InstructionSet::avx2) return avx2_task<Body>;
#endif
  return baseline_task<Body>;
}

}  // namespace detail

/// Calls body(part) on `parts` threads. The body is not compiled for each instruction set, so its vector
/// loops should be in the functions that it calls.
template <class Body>
void on_each_thread(int parts, const Body& body) {
  const auto task = [](const void* erased, int part, int64_t /*begin*/, int64_t /*end*/) {
    (*static_cast<const Body*>(erased))(part);
  };
  detail::run_parts(task, &body, parts, parts);
}

/// Splits [0, count) evenly into `parts` ranges, and calls body(part, begin, end) on each in parallel.
template <class Body>
void for_each_part(int64_t count, int parts, const Body& body) {
  detail::run_parts(detail::best_task<Body>(), &body, count, parts);
}

/// Calls body(i) in parallel for `count` items of about `work` elements each.
template <class Body>
void for_each_item(int64_t count, int64_t work, const Body& body) {
  for_each_part(count, part_count(count, work), [body](int /*part*/, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) body(i);
  });
}

/// Calls body(i) as a vector loop on this thread. No iteration may read what another writes.
template <class Body>
void for_each_lane(int64_t count, const Body& body) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) body(i);
}

/// The sum of term(i), in fp64 and on this thread. It keeps a fixed number of running sums, so that it
/// vectorises and still rounds the same way on every instruction set.
template <class Term>
double sum_of_lanes(int64_t count, const Term& term) {
  constexpr int64_t lanes = 16;
  std::array<double, lanes> sums{};
  int64_t at = 0;
  for (; at + lanes <= count; at += lanes) for_each_lane(lanes, [&](int64_t i) { sums[i] += term(at + i); });
  for (int64_t i = 0; at + i < count; ++i) sums[i] += term(at + i);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

/// The same for terms and a result in fp32, which is several times as fast. Blocks are summed on their own,
/// so that the error of a long sum stays small.
template <class Term>
float sum_of_floats(int64_t count, const Term& term) {
  constexpr int64_t block = 1024;
  constexpr int64_t lanes = 8;
  // Unlike an array, these stay in registers.
  using Lanes [[gnu::vector_size(lanes * sizeof(float))]] = float;
  const auto add = [&](Lanes& sums, int64_t at) {
    Lanes terms;
    for_each_lane(lanes, [&](int64_t i) { terms[i] = term(at + i); });
    sums += terms;
  };
  Lanes total{};
  int64_t at = 0;
  while (at + 4 * lanes <= count) {
    Lanes a{};
    Lanes b{};
    Lanes c{};
    Lanes d{};
    for (const int64_t end = std::min(count, at + block); at + 4 * lanes <= end; at += 4 * lanes) {
      add(a, at);
      add(b, at + lanes);
      add(c, at + 2 * lanes);
      add(d, at + 3 * lanes);
    }
    total += (a + b) + (c + d);
  }
  for (; at + lanes <= count; at += lanes) add(total, at);
  float rest = 0;
  for (; at < count; ++at) rest += term(at);
  return ((total[0] + total[4]) + (total[2] + total[6])) + ((total[1] + total[5]) + (total[3] + total[7])) +
         rest;
}

/// Calls body(i) as a vector loop on this thread, from code that is not compiled for each instruction set.
template <class Body>
void for_each_element_here(int64_t count, const Body& body) {
  const auto loop = [body](int /*part*/, int64_t /*begin*/, int64_t end) { for_each_lane(end, body); };
  detail::best_task<std::remove_const_t<decltype(loop)>>()(&loop, 0, 0, count);
}

/// Calls body(i) as a vector loop on all threads.
template <class Body>
void for_each_element(int64_t count, const Body& body) {
  for_each_part(count, part_count(count, 1), [body](int /*part*/, int64_t begin, int64_t end) {
    for_each_lane(end - begin, [&](int64_t i) { body(begin + i); });
  });
}

}  // namespace trainer::cpu

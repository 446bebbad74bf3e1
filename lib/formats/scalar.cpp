#include "formats/scalar.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>

namespace trainer::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

float from_half(uint16_t bits) {
  const int exponent = bits >> 10 & 0x1F;
  const auto fraction = static_cast<float>(bits & 0x3FF);
  float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1F) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

float from_bfloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

template <class To>
struct Decoder {
  const char* from;
  int64_t count;
  int64_t stride;
  bool big_endian;
  To* to;

  template <class Stored, class Convert = std::identity>
  void run(Convert convert = {}) const {
    for (int64_t i = 0; i < count; ++i) {
      std::array<char, sizeof(Stored)> bytes{};
      std::memcpy(bytes.data(), from + i * stride * sizeof(Stored), sizeof(Stored));
      if (big_endian) std::reverse(bytes.begin(), bytes.end());
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8_t here is a number, not a character.
      to[i] = static_cast<To>(convert(std::bit_cast<Stored>(bytes)));
    }
  }

  template <class Signed>
  void run_integer(bool is_signed) const {
    is_signed ? run<Signed>() : run<std::make_unsigned_t<Signed>>();
  }

  void operator()(const Scalar& scalar) const {
    const bool is_signed = scalar.kind == Scalar::Kind::signed_integer;
    if (scalar.kind == Scalar::Kind::bfloat) return run<uint16_t>(from_bfloat);
    switch (scalar.bytes) {
      case 1: return run_integer<int8_t>(is_signed);
      case 2: return scalar.is_integer() ? run_integer<int16_t>(is_signed) : run<uint16_t>(from_half);
      case 4: return scalar.is_integer() ? run_integer<int32_t>(is_signed) : run<float>();
      default: return scalar.is_integer() ? run_integer<int64_t>(is_signed) : run<double>();
    }
  }
};

}  // namespace

bool Scalar::is_supported() const {
  return bytes == 2 || bytes == 4 || bytes == 8 || (bytes == 1 && is_integer());
}

void decode(const Scalar& scalar, const char* from, int64_t count, int64_t stride, float* to) {
  Decoder<float>{from, count, stride, scalar.big_endian, to}(scalar);
}

void decode(const Scalar& scalar, const char* from, int64_t count, int64_t stride, int64_t* to) {
  Decoder<int64_t>{from, count, stride, scalar.big_endian, to}(scalar);
}

}  // namespace trainer::formats

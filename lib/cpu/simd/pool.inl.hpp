// Max pooling, with a window's state in registers.
namespace trainer::cpu::simd::HWY_NAMESPACE {

constexpr hn::RebindToSigned<decltype(floats)> integers;

inline void max_pool(const Pooling& pooling, int32_t* taps) {
  const auto [pixels, tap_count, channels] = pooling.sizes;
  const auto [x, windows, tap_offsets] = pooling.windows;
  const int32_t* const numbers = pooling.tap_numbers;
  const Result y = pooling.result;
  for (int64_t i = 0; i < pixels; ++i) {
    for (int64_t c = 0; c < channels; c += lanes) {
      const float* const window = x + windows[i] + c;
      Vector best = load(window + tap_offsets[0]);
      Vector best_tap = hn::BitCast(floats, hn::Set(integers, numbers[0]));
      for (int64_t k = 1; k < tap_count; ++k) {
        const Vector value = load(window + tap_offsets[k]);
        const auto is_larger = value > best;
        best = hn::IfThenElse(hn::Or(is_larger, hn::IsNaN(value)), value, best);
        best_tap = hn::IfThenElse(is_larger, hn::BitCast(floats, hn::Set(integers, numbers[k])), best_tap);
      }
      store_up_to(best, y.data + y.rows[i] + c, channels - c);
      store_up_to(best_tap, reinterpret_cast<float*>(taps) + y.rows[i] + c, channels - c);
    }
  }
}

inline void max_pool_gradient(const Pooling& pooling, const int32_t* taps) {
  const auto [pixels, tap_count, channels] = pooling.sizes;
  const auto [dy, windows, tap_offsets] = pooling.windows;
  const int32_t* const numbers = pooling.tap_numbers;
  const Result dx = pooling.result;
  for (int64_t i = 0; i < pixels; ++i) {
    for (int64_t c = 0; c < channels; c += lanes) {
      Vector sum = hn::Zero(floats);
      for (int64_t k = 0; k < tap_count; ++k) {
        const int64_t at = windows[i] + tap_offsets[k] + c;
        const auto has_won = hn::LoadU(integers, taps + at) == hn::Set(integers, numbers[k]);
        sum += hn::IfThenElseZero(hn::RebindMask(floats, has_won), load(dy + at));
      }
      store_up_to(sum, dx.data + dx.rows[i] + c, channels - c);
    }
  }
}

inline void max_unpool(const Pooling& pooling, const int32_t* taps, float* dx) {
  const auto [pixels, tap_count, channels] = pooling.sizes;
  const int64_t* const tap_offsets = pooling.windows.columns;
  const int32_t* const numbers = pooling.tap_numbers;
  const Result dy = pooling.result;
  for (int64_t i = 0; i < pixels; ++i) {
    float* const window = dx + pooling.windows.rows[i];
    for (int64_t c = 0; c < channels; c += lanes) {
      const Vector gradient = load(dy.data + dy.rows[i] + c);
      const auto winners = hn::LoadU(integers, taps + dy.rows[i] + c);
      for (int64_t k = 0; k < tap_count; ++k) {
        const auto has_won = hn::RebindMask(floats, winners == hn::Set(integers, numbers[k]));
        store_up_to(hn::IfThenElseZero(has_won, gradient), window + tap_offsets[k] + c, channels - c);
      }
    }
  }
}

}  // namespace trainer::cpu::simd::HWY_NAMESPACE

// Atomic access to plain integers, since structures shared between programs cannot hold
// std::atomic.
#pragma once

namespace weft::format {

enum Order {
  kRelaxed = __ATOMIC_RELAXED,
  kAcquire = __ATOMIC_ACQUIRE,
  kRelease = __ATOMIC_RELEASE,
  kOrdered = __ATOMIC_SEQ_CST,
};

template <typename T>
struct Same {
  using Type = T;
};

template <Order order, typename T>
[[gnu::always_inline]] inline T load(const T& place) {
  if constexpr (__is_enum(T)) {
    T value{};
    __atomic_load(&place, &value, order);
    return value;
  } else {
    return __atomic_load_n(&place, order);
  }
}

template <Order order, typename T>
[[gnu::always_inline]] inline void store(T& place, typename Same<T>::Type value) {
  __atomic_store_n(&place, value, order);
}

template <typename T>
T fetch_add(T& place, typename Same<T>::Type value) {
  return __atomic_fetch_add(&place, value, kOrdered);
}

template <typename T>
T exchange(T& place, typename Same<T>::Type value) {
  return __atomic_exchange_n(&place, value, kOrdered);
}

/// Stores `desired` if `place` holds `expected`.
template <typename T>
bool replace(T& place, typename Same<T>::Type expected, typename Same<T>::Type desired) {
  return __atomic_compare_exchange_n(&place, &expected, desired, false, kOrdered, kOrdered);
}

/// Stores `value` unless `place` holds more.
template <typename T>
void raise_to(T& place, typename Same<T>::Type value) {
  for (T seen{}; (seen = load<kRelaxed>(place)) < value && !replace(place, seen, value);) {
  }
}

template <Order order>
void fence() {
  __atomic_thread_fence(order);
}

}  // namespace weft::format

#pragma once

#include <atomic>
#include <cstddef>
#include <optional>

namespace weft::preload {

/// A program may load several libraries that offer the same functions, and wrappers around them.
/// Each gets a place, with its own stand-ins. Any beyond these are left alone.
constexpr size_t kPlaces = 4;

class Places {
 public:
  std::optional<size_t> find(const void* owner) const {
    for (size_t place = 0; place < kPlaces; ++place) {
      if (owners_[place].load() == owner) return place;
    }
    return std::nullopt;
  }

  std::optional<size_t> find_or_take(const void* owner) {
    for (size_t place = 0; place < kPlaces; ++place) {
      const void* known = nullptr;
      if (owners_[place].compare_exchange_strong(known, owner) || known == owner) return place;
    }
    return std::nullopt;
  }

  const void* owner(size_t place) const { return owners_[place].load(); }

 private:
  std::atomic<const void*> owners_[kPlaces] = {};
};

/// Returns `make<place>()`, for a place that is known only at run time.
template <size_t kPlace = 0, class Make>
void* for_place(size_t place, Make make) {
  if constexpr (kPlace + 1 < kPlaces) {
    if (place != kPlace) return for_place<kPlace + 1>(place, make);
  }
  return make.template operator()<kPlace>();
}

}  // namespace weft::preload

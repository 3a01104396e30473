#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <string_view>
#include <type_traits>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace weft {

/// Of text, or of a key that is all in its bytes: an integer, an id, or a struct of those with no
/// padding.
struct Hash {
  using is_transparent = void;

  template <typename Key>
  size_t operator()(const Key& key) const {
    if constexpr (std::is_convertible_v<Key, std::string_view>) {
      const std::string_view text = key;
      return static_cast<size_t>(XXH3_64bits(text.data(), text.size()));
    } else {
      static_assert(std::has_unique_object_representations_v<Key>);
      return static_cast<size_t>(XXH3_64bits(&key, sizeof key));
    }
  }
};

/// For hot loops. Entries move as it grows, and `iterator.value()` changes one.
template <typename Key, typename Value>
using HashMap = tsl::robin_map<Key, Value, Hash, std::equal_to<>>;
template <typename Key>
using HashSet = tsl::robin_set<Key, Hash, std::equal_to<>>;

}  // namespace weft

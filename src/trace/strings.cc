#include "trace/strings.h"

#include <memory_resource>

#include "base/hash_map.h"

namespace weft {

struct StringPool::Store {
  /// With the hash in it, the set grows without looking at any text.
  struct Entry {
    uint32_t hash;
    StringId id;
  };

  struct Sought {
    uint32_t hash;
    std::string_view text;
    const StringPool& pool;
  };

  struct StoredHash {
    size_t operator()(const auto& key) const { return key.hash; }
  };

  struct SameText {
    using is_transparent = void;

    bool operator()(Entry left, Entry right) const { return left.id == right.id; }
    bool operator()(Entry entry, const Sought& sought) const {
      return entry.hash == sought.hash && sought.pool[entry.id] == sought.text;
    }
  };

  static uint32_t hash_of(std::string_view text) { return static_cast<uint32_t>(Hash()(text)); }

  std::pmr::monotonic_buffer_resource bytes;
  tsl::robin_set<Entry, StoredHash, SameText> ids;
};

StringPool::StringPool() : store_(std::make_unique<Store>()) {}
StringPool::StringPool(StringPool&&) noexcept = default;
StringPool& StringPool::operator=(StringPool&&) noexcept = default;
StringPool::~StringPool() = default;

StringId StringPool::intern(std::string_view text) {
  if (const StringId known = find(text)) return known;
  auto* copy = static_cast<char*>(store_->bytes.allocate(text.size() + 1, 1));
  copy[text.copy(copy, text.size())] = '\0';
  const StringId id(texts_.size());
  texts_.emplace_back(copy, text.size());
  store_->ids.insert({Store::hash_of(text), id});
  return id;
}

StringId StringPool::find(std::string_view text) const {
  const auto found = store_->ids.find(Store::Sought{Store::hash_of(text), text, *this});
  return found == store_->ids.end() ? StringId() : found->id;
}

}  // namespace weft

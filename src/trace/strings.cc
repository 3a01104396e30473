#include "trace/strings.h"

#include <memory_resource>

#include "base/hash_map.h"

namespace weft {

struct StringPool::Store {
  std::pmr::monotonic_buffer_resource bytes;
  HashMap<std::string_view, StringId> ids;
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
  store_->ids.emplace(texts_.emplace_back(copy, text.size()), id);
  return id;
}

StringId StringPool::find(std::string_view text) const {
  const auto found = store_->ids.find(text);
  return found == store_->ids.end() ? StringId() : found->second;
}

}  // namespace weft

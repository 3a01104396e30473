#include "trace/strings.h"

namespace weft {

StringId StringPool::intern(std::string_view text) {
  if (const StringId known = find(text)) return known;
  const StringId id(texts_.size());
  ids_.emplace(texts_.emplace_back(text), id);
  return id;
}

StringId StringPool::find(std::string_view text) const {
  const auto found = ids_.find(text);
  return found == ids_.end() ? StringId() : found->second;
}

}  // namespace weft

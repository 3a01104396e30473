#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

#include "trace/values.h"

namespace weft {

/// Each distinct string once, so that equal ids mean equal text.
class StringPool {
 public:
  StringPool() = default;
  // Never copied: the keys point into the texts. Moving a deque allocates.
  StringPool(StringPool&&) = default;  // NOLINT(performance-noexcept-move-constructor)
  StringPool& operator=(StringPool&&) = default;

  StringId intern(std::string_view text);
  /// None if no row can have this text.
  StringId find(std::string_view text) const;

  /// Empty for none. The text has a NUL after it, and stays in place as long as the pool lives.
  std::string_view operator[](StringId id) const {
    return id ? std::string_view(texts_[id.index()]) : "";
  }
  size_t size() const { return texts_.size(); }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, StringId> ids_;
};

}  // namespace weft

#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "trace/values.h"

namespace weft {

/// Each distinct string once, so that equal ids mean equal text.
class StringPool {
 public:
  StringPool();
  StringPool(StringPool&&) noexcept;
  StringPool& operator=(StringPool&&) noexcept;
  ~StringPool();

  StringId intern(std::string_view text);
  /// None if no row can have this text.
  StringId find(std::string_view text) const;

  /// Empty for none. The text has a NUL after it, and stays in place as long as the pool lives.
  std::string_view operator[](StringId id) const { return id ? texts_[id.index()] : ""; }
  size_t size() const { return texts_.size(); }

 private:
  struct Store;

  std::vector<std::string_view> texts_;
  std::unique_ptr<Store> store_;
};

}  // namespace weft

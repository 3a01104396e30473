#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "analysis/sql/value.h"

struct sqlite3_stmt;

namespace weft::sql {

/// The values of a script's placeholders: either all in order, or all by name. It copies them.
class Parameters {
 public:
  Parameters() = default;
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;

  void add(const Value& value) { in_order_.push_back(keep(value)); }
  /// `name` lacks the placeholder's first character: it is "n" for :n, @n and $n.
  void add(const std::string& name, const Value& value) { by_name_[name] = keep(value); }

  /// The statements before this one had `earlier` placeholders. Throws if a value is missing.
  void bind(sqlite3_stmt* statement, size_t earlier) const;
  /// Throws if values in order are left over.
  void check_count(size_t placeholders) const;

 private:
  Value keep(const Value& value);
  const Value* find(const char* placeholder, size_t position) const;

  std::deque<std::string> bytes_;
  std::vector<Value> in_order_;
  std::map<std::string, Value> by_name_;
};

}  // namespace weft::sql

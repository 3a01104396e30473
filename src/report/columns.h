// Tables of numbers for the page. web/src/data/columns.ts reads them.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace weft::report {

using Json = nlohmann::json;

/// How a column is made small. Its codes are then stored a byte plane at a time, which is what
/// makes them deflate well.
enum class Coding : uint8_t {
  kPlain,
  kDelta,  // from the value before
  kLink,   // positions in another table, or -1 for none: from the last that was not none
  kReal    // the bits of doubles
};

constexpr int64_t kNone = -1;

class Columns {
 public:
  /// Adds `value_of(row)` for each of `rows`.
  template <typename Rows>
  void add(const char* table, const char* column, Coding coding, const Rows& rows, auto value_of) {
    std::vector<int64_t> values;
    values.reserve(std::size(rows));
    for (const auto& row : rows) values.push_back(static_cast<int64_t>(std::invoke(value_of, row)));
    add(table, column, coding, values);
  }

  /// Where each column is in `bytes`, by table and name.
  const Json& layout() const { return layout_; }
  std::string take_bytes() { return std::move(bytes_); }

 private:
  void add(const char* table, const char* column, Coding coding, std::vector<int64_t>& values);

  Json layout_;
  std::string bytes_;
};

}  // namespace weft::report

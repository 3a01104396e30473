// Tables of numbers for the page. web/src/data/columns.ts reads them.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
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
  /// Adds `value_of(row)` for each of `rows`, after what the column has already.
  template <typename Rows>
  void add(std::string_view table, std::string_view column, Coding coding, const Rows& rows,
           auto value_of) {
    Planes& planes = columns_[{table, column}];
    planes.coding = coding;
    Batch batch{};
    size_t count = 0;
    for (const auto& row : rows) {
      batch[count++] = static_cast<uint64_t>(static_cast<int64_t>(std::invoke(value_of, row)));
      if (count == batch.size()) planes.add(batch, std::exchange(count, 0));
    }
    planes.add(batch, count);
  }

  /// Moves the bytes out, in pieces. `layout` gets each column's place in them, by table and name.
  std::vector<std::string> finish(Json& layout);

 private:
  using Batch = std::array<uint64_t, 256>;
  struct Planes {
    Coding coding{};
    uint64_t previous = 0;
    size_t length = 0;
    std::vector<std::string> bytes;  // the lowest first, and only as many as are needed

    void add(Batch& values, size_t count);
  };

  std::map<std::pair<std::string_view, std::string_view>, Planes> columns_;
};

}  // namespace weft::report

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// Lines up text in columns, for a terminal.
class TextTable {
 public:
  enum class Align { kLeft, kRight };

  explicit TextTable(std::vector<Align> columns, std::string indent = "");

  void align(size_t column, Align side) { columns_[column] = side; }
  /// One cell for each column. Control characters are made visible.
  void add_row(std::vector<std::string> cells);
  /// Dashes, as wide as each column.
  void add_rule() { rows_.emplace_back(); }
  size_t pending_rows() const { return rows_.size(); }

  /// The rows added since the last call. Columns keep their widths, unless later rows need more.
  std::string take_text();

 private:
  std::vector<Align> columns_;
  std::string indent_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace weft

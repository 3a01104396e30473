#include "analysis/text_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace weft {
namespace {

/// One very long cell overflows its column, and does not push the others off the screen.
constexpr size_t kWidestColumn = 80;

/// fmt knows which characters are wide, but tells only through the padding that it would add.
size_t display_width(std::string_view text) {
  const size_t padding = fmt::formatted_size("{:{}}", text, text.size()) - text.size();
  return text.size() - padding;
}

}  // namespace

TextTable::TextTable(std::vector<Align> columns, std::string indent)
    : columns_(std::move(columns)), indent_(std::move(indent)), widths_(columns_.size()) {}

void TextTable::add_row(std::vector<std::string> cells) {
  for (size_t column = 0; column < cells.size(); ++column) {
    cells[column] = printable(cells[column]);
    widths_[column] = std::clamp(display_width(cells[column]), widths_[column], kWidestColumn);
  }
  rows_.push_back(std::move(cells));
}

std::string TextTable::take_text() {
  std::string text;
  for (const std::vector<std::string>& row : std::exchange(rows_, {})) {
    std::string line = indent_;
    for (size_t column = 0; column < columns_.size(); ++column) {
      const size_t width = widths_[column];
      line += row.empty()                        ? fmt::format("{:-<{}}  ", "", width)
              : columns_[column] == Align::kLeft ? fmt::format("{:<{}}  ", row[column], width)
                                                 : fmt::format("{:>{}}  ", row[column], width);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + '\n';
  }
  return text;
}

}  // namespace weft

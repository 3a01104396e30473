#include "analysis/sql/printers.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "analysis/sql/statement.h"
#include "analysis/text_table.h"
#include "base/text.h"

namespace weft::sql {
namespace {

/// The fewest digits that read back exactly, and never looking like an integer.
std::string format_real(double real) {
  if (std::isinf(real)) return real > 0 ? "Inf" : "-Inf";
  std::string text = fmt::to_string(real);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

bool is_number(const Value& value) {
  return std::holds_alternative<int64_t>(value) || std::holds_alternative<double>(value);
}

class TablePrinter final : public ResultSink {
 public:
  explicit TablePrinter(Write write) : write_(std::move(write)) {}

  void begin(std::span<const std::string> columns) override {
    if (table_) write_("\n");
    table_.emplace(std::vector(columns.size(), TextTable::Align::kLeft));
    table_->add_row({columns.begin(), columns.end()});
    table_->add_rule();
  }

  void row(std::span<const Value> values) override {
    std::vector<std::string> cells;
    for (const Value& value : values) {
      if (is_number(value)) table_->align(cells.size(), TextTable::Align::kRight);
      cells.push_back(to_text(value));
    }
    table_->add_row(std::move(cells));
    if (table_->pending_rows() >= kRowsMeasuredTogether) write_(table_->take_text());
  }

  void end() override { write_(table_->take_text()); }

 private:
  static constexpr size_t kRowsMeasuredTogether = 2000;

  Write write_;
  std::optional<TextTable> table_;
};

/// A spreadsheet may trim the spaces first.
bool starts_with_any(std::string_view cell, std::string_view characters) {
  const size_t first = cell.find_first_not_of(' ');
  return first != cell.npos && characters.find(cell[first]) != cell.npos;
}

bool may_begin_formula(std::string_view text, size_t at) {
  if (at == 0) return starts_with_any(text, "=+-@\t\r\n");
  // Some spreadsheets also begin a cell after these, and then disregard our quotes.
  return std::string_view(";\t\r\n").find(text[at - 1]) != text.npos &&
         starts_with_any(text.substr(at), "=+-@");
}

class CsvPrinter final : public ResultSink {
 public:
  CsvPrinter(Write write, CsvStyle style) : write_(std::move(write)), style_(style) {}

  void begin(std::span<const std::string> columns) override {
    if (std::exchange(has_printed_, true)) write_("\n");
    row(std::vector<Value>(columns.begin(), columns.end()));
  }

  void row(std::span<const Value> values) override {
    line_.clear();
    for (const Value& value : values) {
      if (const auto* text = std::get_if<std::string_view>(&value)) {
        append_text(style_.to_terminal ? printable(*text) : *text);
      } else if (const auto* real = std::get_if<double>(&value);
                 real != nullptr && std::isinf(*real)) {
        append_text(format_real(*real));
      } else if (!std::holds_alternative<Null>(value)) {
        line_ += to_text(value);
      }
      line_ += ',';
    }
    line_.back() = '\n';
    write_(line_);
  }

  void end() override {}

 private:
  void append_text(std::string_view text) {
    const bool is_quoted = text.empty() || text.find_first_of(",\"\r\n") != std::string_view::npos;
    if (is_quoted) line_ += '"';
    for (size_t at = 0; at < text.size(); ++at) {
      if (!style_.exact && may_begin_formula(text, at)) line_ += '\'';
      line_.append(text[at] == '"' ? 2 : 1, text[at]);
    }
    if (is_quoted) line_ += '"';
  }

  Write write_;
  CsvStyle style_;
  bool has_printed_ = false;
  std::string line_;
};

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true,
                                   nlohmann::json::error_handler_t::replace);
}

std::string to_json(const Value& value) {
  const auto* real = std::get_if<double>(&value);
  if (std::holds_alternative<Null>(value) || (real != nullptr && !std::isfinite(*real))) {
    return "null";
  }
  return is_number(value) ? to_text(value) : json_string(to_text(value));
}

class JsonPrinter final : public ResultSink {
 public:
  explicit JsonPrinter(Write write) : write_(std::move(write)) {}

  void begin(std::span<const std::string> columns) override {
    // A parser would keep only one of two equal keys.
    keys_ = as_keys({columns.begin(), columns.end()});
    for (std::string& key : keys_) key = json_string(key) + ": ";
    has_rows_ = false;
  }

  void row(std::span<const Value> values) override {
    std::string line = std::exchange(has_rows_, true) ? ",\n {" : "[{";
    for (size_t i = 0; i < values.size(); ++i) {
      line.append(i > 0 ? ", " : "").append(keys_[i]).append(to_json(values[i]));
    }
    write_(line += '}');
  }

  void end() override { write_(has_rows_ ? "]\n" : "[]\n"); }

 private:
  Write write_;
  std::vector<std::string> keys_;
  bool has_rows_ = false;
};

}  // namespace

std::string to_text(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return fmt::to_string(*integer);
  if (const auto* text = std::get_if<std::string_view>(&value)) return std::string(*text);
  if (const auto* real = std::get_if<double>(&value)) return format_real(*real);
  if (const auto* blob = std::get_if<Blob>(&value)) {
    return fmt::format("x'{:02x}'", fmt::join(std::as_bytes(std::span(blob->bytes)), ""));
  }
  return "NULL";
}

std::unique_ptr<ResultSink> make_table_printer(Write write) {
  return std::make_unique<TablePrinter>(std::move(write));
}

std::unique_ptr<ResultSink> make_csv_printer(Write write, CsvStyle style) {
  return std::make_unique<CsvPrinter>(std::move(write), style);
}

std::unique_ptr<ResultSink> make_json_printer(Write write) {
  return std::make_unique<JsonPrinter>(std::move(write));
}

}  // namespace weft::sql

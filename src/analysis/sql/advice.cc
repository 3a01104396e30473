#include "analysis/sql/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>
#include <vector>

#include "base/spelling.h"
#include "base/text.h"

namespace weft::sql {
namespace {

/// Both are in lower case.
bool mentions(std::string_view statement, std::string_view word) {
  const auto in_word = [&](size_t at) {
    return at < statement.size() &&
           (std::isalnum(static_cast<unsigned char>(statement[at])) != 0 || statement[at] == '_');
  };
  for (size_t at = statement.find(word); at != std::string_view::npos;
       at = statement.find(word, at + 1)) {
    if (!in_word(at - 1) && !in_word(at + word.size())) return true;
  }
  return false;
}

std::string advise_on_table(const std::string& wrong, std::span<const TableDescription> tables) {
  std::vector<std::string> names;
  for (const TableDescription& table : tables) names.push_back(table.name);
  if (const auto meant = nearest_name(wrong, names)) return fmt::format("did you mean {}?", *meant);
  return fmt::format("the tables are {}", fmt::join(names, ", "));
}

std::string advise_on_column(const std::string& wrong, const std::string& statement,
                             std::span<const TableDescription> tables) {
  std::vector<std::string> columns;
  std::vector<std::string> listings;
  for (const TableDescription& table : tables) {
    if (!mentions(statement, to_lower(table.name))) continue;
    columns.insert(columns.end(), table.columns.begin(), table.columns.end());
    listings.push_back(fmt::format("{} has {}", table.name, fmt::join(table.columns, ", ")));
  }
  // If the name itself exists, it was looked for in the wrong table.
  const auto meant = nearest_name(wrong, columns);
  if (meant && to_lower(*meant) != wrong) return fmt::format("did you mean {}?", *meant);
  if (listings.empty()) return "name a table with FROM, or put text in 'single quotes'";
  return fmt::format("{}", fmt::join(listings, "; "));
}

/// The name that follows `prefix`, in lower case and less any qualifier.
std::optional<std::string> name_after(std::string_view prefix, std::string_view error) {
  if (!error.starts_with(prefix)) return std::nullopt;
  const std::string_view name = error.substr(prefix.size());
  return to_lower(name.substr(name.rfind('.') + 1));
}

}  // namespace

std::string advise(std::string_view error, std::string_view statement,
                   std::span<const TableDescription> tables,
                   std::span<const std::string> functions) {
  if (const auto table = name_after("no such table: ", error)) {
    return advise_on_table(*table, tables);
  }
  if (const auto column = name_after("no such column: ", error)) {
    return advise_on_column(*column, to_lower(statement), tables);
  }
  if (const auto column = name_after("ambiguous column name: ", error)) {
    return fmt::format("put its table first, as in TABLE.{}", *column);
  }
  if (const auto function = name_after("no such function: ", error)) {
    if (const auto meant = nearest_name(*function, functions)) {
      return fmt::format("did you mean {}?", *meant);
    }
  }
  if (error.ends_with("may not be modified")) {
    return "the trace is read-only; copy rows with CREATE TABLE mine AS SELECT ...";
  }
  if (error == "virtual tables may not be indexed") return "Weft indexes the trace by itself";
  if (error == "incomplete input") return "the statement ends too soon";
  return "";
}

}  // namespace weft::sql

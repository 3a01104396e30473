#include "analysis/sql/constraint.h"

#include <sqlite3.h>

#include <cmath>
#include <new>
#include <set>
#include <string>

#include "analysis/sql/value.h"
#include "base/text.h"
#include "trace/strings.h"

namespace weft::sql {
namespace {

constexpr int kEqual = SQLITE_INDEX_CONSTRAINT_EQ;
constexpr int kUnequal = SQLITE_INDEX_CONSTRAINT_NE;
constexpr int kIs = SQLITE_INDEX_CONSTRAINT_IS;
constexpr int kIsNot = SQLITE_INDEX_CONSTRAINT_ISNOT;
constexpr int kIsNull = SQLITE_INDEX_CONSTRAINT_ISNULL;
constexpr int kIsNotNull = SQLITE_INDEX_CONSTRAINT_ISNOTNULL;
constexpr int kAbove = SQLITE_INDEX_CONSTRAINT_GT;
constexpr int kAtLeast = SQLITE_INDEX_CONSTRAINT_GE;
constexpr int kBelow = SQLITE_INDEX_CONSTRAINT_LT;
constexpr int kAtMost = SQLITE_INDEX_CONSTRAINT_LE;
constexpr int kLike = SQLITE_INDEX_CONSTRAINT_LIKE;
constexpr int kGlob = SQLITE_INDEX_CONSTRAINT_GLOB;

/// Where a value lies among the codes: at one, or just above or below it.
struct Place {
  int64_t code = 0;
  int side = 0;
};

/// Text and blobs lie above all numbers.
Place place_among_integers(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return {*integer};
  const auto* real = std::get_if<double>(&value);
  if (real == nullptr || *real >= 0x1p63) return {kMaxCode, 1};
  if (*real < -0x1p63) return {kMinCode, -1};
  return {static_cast<int64_t>(std::floor(*real)), *real == std::floor(*real) ? 0 : 1};
}

[[gnu::always_inline]] inline CodeTest compare_with(int relation, Place place) {
  const auto [code, side] = place;
  switch (relation) {
    case kAbove: return side < 0 ? CodeTest{} : CodeTest::above(code);
    case kAtLeast: return side > 0 ? CodeTest::above(code) : CodeTest{.low = code};
    case kBelow: return side > 0 ? CodeTest{.high = code} : CodeTest::below(code);
    case kAtMost: return side < 0 ? CodeTest::nothing() : CodeTest{.high = code};
    default: break;
  }
  CodeTest test = side == 0 ? CodeTest{code, code} : CodeTest::nothing();
  test.is_inverted ^= relation == kUnequal || relation == kIsNot;
  test.takes_null = relation == kIsNot;
  return test;
}

CodeTest compare_with_null(int relation) {
  if (relation == kIsNot || relation == kIsNotNull) return {};
  return {.is_inverted = true, .takes_null = relation == kIs || relation == kIsNull};
}

/// The same for texts that any of SQLite's collations takes as equal.
std::string loosely(std::string_view text) {
  return to_lower(trim(text.substr(0, text.find('\0'))));
}

/// SQLite tells neither the collation nor the affinity of a list, so this allows for any.
void require_one_of(size_t column, sqlite3_value* list, Scan& scan) {
  std::set<std::string> texts;
  sqlite3_value* item = nullptr;
  int status = sqlite3_vtab_in_first(list, &item);
  for (; status == SQLITE_OK; status = sqlite3_vtab_in_next(list, &item)) {
    const Value value = from_sqlite(item);
    if (std::holds_alternative<int64_t>(value) || std::holds_alternative<double>(value)) return;
    if (const auto* text = std::get_if<std::string_view>(&value)) texts.insert(loosely(*text));
  }
  if (status != SQLITE_DONE) throw std::bad_alloc();
  scan.require(TextCondition{column, [texts = std::move(texts)](std::string_view text) {
                               return texts.contains(loosely(text));
                             }});
}

}  // namespace

bool Constraint::is_equality() const { return relation == kEqual || relation == kIs; }
bool Constraint::is_lower_bound() const { return relation == kAbove || relation == kAtLeast; }
bool Constraint::is_upper_bound() const { return relation == kBelow || relation == kAtMost; }
bool Constraint::takes_no_value() const { return relation == kIsNull || relation == kIsNotNull; }

std::optional<Constraint> Constraint::from(sqlite3_index_info* info, int number,
                                           std::span<const ColumnView> columns,
                                           bool has_outer_join) {
  const auto& offered = info->aConstraint[number];
  if (offered.iColumn < 0) return std::nullopt;
  Constraint constraint{static_cast<size_t>(offered.iColumn), offered.op};
  if (offered.usable == 0) {
    // NULL equals nothing, so a row that has it will find no partner in the join.
    const bool needs_value =
        offered.op == kEqual && !has_outer_join && columns[constraint.column].order == Order::kNone;
    return needs_value ? std::optional(Constraint{constraint.column, kIsNotNull}) : std::nullopt;
  }
  const bool is_text = columns[constraint.column].type == Type::kText;
  bool is_usable = false;
  switch (offered.op) {
    case kEqual:
    case kIs:
      constraint.is_list = is_text && sqlite3_vtab_in(info, number, 1) != 0;
      is_usable = !is_text || constraint.is_list ||
                  sqlite3_stricmp(sqlite3_vtab_collation(info, number), "BINARY") == 0;
      break;
    case kIsNull: is_usable = true; break;
    case kAbove:
    case kAtLeast:
    case kBelow:
    case kAtMost: is_usable = !is_text; break;
    // SQLite 3.40 offers these from the ON of an outer join even to the table that keeps its rows.
    case kUnequal:
    case kIsNot:
    case kIsNotNull: is_usable = !has_outer_join; break;
    case kLike:
    case kGlob: is_usable = is_text && !has_outer_join; break;
    default: break;
  }
  return is_usable ? std::optional(constraint) : std::nullopt;
}

bool Constraint::is_exact(const ColumnView& view, sqlite3_value* value) const {
  if (view.type == Type::kInteger || takes_no_value()) return true;
  // SQLite does not tell the collation of != or IS NOT.
  return view.pool != nullptr && is_equality() && !is_list && value != nullptr &&
         sqlite3_value_type(value) == SQLITE_TEXT;
}

std::optional<CodeTest> Constraint::test(const ColumnView& view, sqlite3_value* value) const {
  if (is_list || relation == kLike || relation == kGlob) return std::nullopt;
  const int type = takes_no_value() ? SQLITE_NULL : sqlite3_value_type(value);
  if (type == SQLITE_NULL) return compare_with_null(relation);
  if (view.type == Type::kInteger) {
    return compare_with(relation, place_among_integers(with_numeric_affinity(value)));
  }
  if (view.type == Type::kText) {
    // Whether 5 equals '05' depends on where the 5 came from.
    // A long hex number looked like text while the plan was made, and is compared as its digits.
    if ((type != SQLITE_TEXT && !is_final) || view.pool == nullptr) return std::nullopt;
    const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
    const StringId id = view.pool->find({text, static_cast<size_t>(sqlite3_value_bytes(value))});
    return compare_with(relation, {id.index(), id ? 0 : 1});
  }
  // An integer may round to the real of a cell that differs from it, so bounds are inclusive.
  if (type != SQLITE_INTEGER && type != SQLITE_FLOAT) return std::nullopt;
  const int64_t code = code_of_real(sqlite3_value_double(value));
  return CodeTest{.low = is_equality() || is_lower_bound() ? code : kMinCode,
                  .high = is_equality() || is_upper_bound() ? code : kMaxCode,
                  .takes_null = relation == kIsNot};
}

void Constraint::apply(const ColumnView& view, sqlite3_value* value, Scan& scan) const {
  // What a join asks at each row.
  if (view.type == Type::kInteger && sqlite3_value_type(value) == SQLITE_INTEGER) {
    return scan.require(column, compare_with(relation, {sqlite3_value_int64(value)}));
  }
  if (const auto by_code = test(view, value)) return scan.require(column, *by_code);
  if (is_list) return require_one_of(column, value, scan);
  if (view.type != Type::kText || sqlite3_value_type(value) != SQLITE_TEXT) return;

  const std::string given(std::get<std::string_view>(from_sqlite(value)));
  const auto may_match = [given, relation = relation](std::string_view text) {
    // NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): a cell's text has a NUL after it
    if (relation == kLike) return sqlite3_strlike(given.c_str(), text.data(), 0) == 0;
    if (relation == kGlob) return sqlite3_strglob(given.c_str(), text.data()) == 0;
    // NOLINTEND(bugprone-suspicious-stringview-data-usage)
    return (text == given) == (relation == kEqual || relation == kIs);
  };
  if (relation != kIsNot) scan.require(TextCondition{column, may_match});
}

}  // namespace weft::sql

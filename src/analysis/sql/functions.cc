#include "analysis/sql/functions.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cmath>
#include <limits>
#include <memory>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/percentile.h"
#include "analysis/sql/value.h"
#include "base/error.h"
#include "base/hash_map.h"
#include "trace/query/callsites.h"
#include "trace/trace.h"

namespace weft::sql {
namespace {

using Arguments = std::span<sqlite3_value*>;

/// No exception may pass through SQLite.
template <void (*function)(sqlite3_context*, Arguments)>
void guarded(sqlite3_context* context, int count, sqlite3_value** arguments) {
  try {
    function(context, Arguments(arguments, count));
  } catch (const std::bad_alloc&) {
    sqlite3_result_error_nomem(context);
  } catch (const Error& error) {
    sqlite3_result_error(context, error.what(), -1);
  }
}

/// Nothing for NULL.
std::optional<Number> number_from(sqlite3_value* argument, std::string_view complaint) {
  const Value value = with_numeric_affinity(argument);
  if (const auto* integer = std::get_if<int64_t>(&value)) return *integer;
  if (const auto* real = std::get_if<double>(&value)) return *real;
  if (std::holds_alternative<Null>(value)) return std::nullopt;
  throw Error(std::string(complaint));
}

/// A long double holds both kinds exactly.
long double magnitude(const Number& number) {
  return std::visit([](auto value) { return static_cast<long double>(value); }, number);
}

const Trace& trace_of(sqlite3_context* context) {
  return *static_cast<const Trace*>(sqlite3_user_data(context));
}

/// Calls `ask` with a `Finder` for the second argument. SQLite keeps that from row to row if the
/// argument is a constant.
template <typename Finder, typename Ask>
void with_finder(sqlite3_context* context, Arguments arguments, Ask ask) {
  if (void* kept = sqlite3_get_auxdata(context, 1)) return ask(*static_cast<Finder*>(kept));
  auto finder = std::make_unique<Finder>(trace_of(context), from_sqlite(arguments[1]));
  ask(*finder);
  sqlite3_set_auxdata(context, 1, finder.release(),
                      [](void* kept) { delete static_cast<Finder*>(kept); });
}

/// Finds one key's argument in any set: by search at first, and from a list once that pays.
class ArgFinder {
 public:
  ArgFinder(const Trace& trace, const Value& key) : trace_(trace) {
    if (const auto* text = std::get_if<std::string_view>(&key)) key_ = trace.strings.find(*text);
  }

  void give(int64_t set, sqlite3_context* context) {
    if (!key_ || !std::in_range<uint32_t>(set)) return;
    const Id<Arg> row =
        std::cmp_less(set, row_of_set_.size()) ? row_of_set_[set] : search(ArgSetId(set));
    if (!row) return;
    const ArgValue value = trace_.args[row].value;
    if (const auto* integer = std::get_if<int64_t>(&value)) {
      set_result(context, *integer);
    } else if (const auto* real = std::get_if<double>(&value)) {
      set_result(context, *real);
    } else if (const StringId text = std::get<StringId>(value)) {
      set_result(context, trace_.strings[text]);
    }
  }

 private:
  Id<Arg> search(ArgSetId set) {
    constexpr size_t kRowsPerSearch = 1024;
    const auto sets = trace_.args.column<&Arg::arg_set_id>();
    const auto keys = trace_.args.column<&Arg::key>();
    if (++searches_ == 2 + sets.size() / kRowsPerSearch && !sets.empty()) {
      // Backward, so that the first of two equal keys stays. Other keys go to a spare place.
      const size_t spare = sets.back().index() + 1;
      pages_.grow_to((spare + 1) * sizeof(Id<Arg>));
      auto* rows = static_cast<Id<Arg>*>(pages_.data());
      for (size_t row = sets.size(); row-- > 0;) {
        rows[keys[row] == key_ ? sets[row].index() : spare] = Id<Arg>(row);
      }
      row_of_set_ = {rows, spare};
    }
    size_t row = std::ranges::lower_bound(sets, set) - sets.begin();
    for (; row < sets.size() && sets[row] == set; ++row) {
      if (keys[row] == key_) return Id<Arg>(row);
    }
    return {};
  }

  const Trace& trace_;
  StringId key_;
  size_t searches_ = 0;
  Pages pages_;
  std::span<const Id<Arg>> row_of_set_;
};

void extract_arg(sqlite3_context* context, Arguments arguments) {
  const int type = sqlite3_value_type(arguments[0]);
  if (type == SQLITE_NULL) return;
  int64_t set = -1;
  if (type == SQLITE_INTEGER) {
    set = sqlite3_value_int64(arguments[0]);
  } else if (const auto number =
                 number_from(arguments[0], "extract_arg takes an arg_set_id, and then a key");
             number && std::holds_alternative<int64_t>(*number)) {
    set = std::get<int64_t>(*number);
  }
  with_finder<ArgFinder>(context, arguments, [&](ArgFinder& finder) { finder.give(set, context); });
}

/// None for NULL, and for a number that is no row.
CallsiteId callsite_from(sqlite3_context* context, sqlite3_value* argument) {
  const auto number = number_from(argument, "a stack is given by a callsite_id, not by text");
  const int64_t* id = number ? std::get_if<int64_t>(&*number) : nullptr;
  if (id == nullptr || *id < 0 || std::cmp_greater_equal(*id, trace_of(context).callsites.size()))
    return {};
  return CallsiteId(static_cast<size_t>(*id));
}

void give_stack(sqlite3_context* context, Arguments arguments) {
  constexpr std::string_view kComplaint =
      "format_stack takes a callsite_id, and then a count from 1";
  int64_t count = INT64_MAX;
  if (arguments.size() > 1) {
    const Number given = number_from(arguments[1], kComplaint).value_or(count);
    count = std::holds_alternative<int64_t>(given) ? std::get<int64_t>(given) : 0;
    if (count < 1) throw Error(std::string(kComplaint));
  }
  if (const CallsiteId id = callsite_from(context, arguments[0])) {
    const std::string text = format_stack(trace_of(context), id, static_cast<uint64_t>(count));
    sqlite3_result_text64(context, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  }
}

/// Finds a function in stacks. It looks at each callsite once, however many stacks share it.
class FunctionFinder {
 public:
  FunctionFinder(const Trace& trace, const Value& glob) : trace_(trace) {
    const auto* text = std::get_if<std::string_view>(&glob);
    if (text == nullptr) throw Error("stack_has takes a callsite_id, and then a function's name");
    glob_ = *text;
  }

  bool is_in(CallsiteId innermost) {
    CallsiteId last = innermost;
    while (last && !answers_.contains(last) && !matches(last)) last = parent_of(last);
    const bool found = last && answers_.try_emplace(last, true).first->second;
    for (CallsiteId id = innermost; id != last; id = parent_of(id)) answers_[id] = found;
    return found;
  }

 private:
  CallsiteId parent_of(CallsiteId id) const { return trace_.callsites[id].parent_id; }
  bool matches(CallsiteId id) const {
    const std::string label = label_of(trace_, trace_.callsites[id]);
    if (label == glob_) return true;  // as a glob, "operator[]" would not match itself
    const bool names_binary = glob_.starts_with('[') && glob_.ends_with(']');
    return !names_binary && sqlite3_strglob(glob_.c_str(), label.c_str()) == 0;
  }

  const Trace& trace_;
  std::string glob_;
  HashMap<CallsiteId, bool> answers_;
};

void stack_has(sqlite3_context* context, Arguments arguments) {
  if (sqlite3_value_type(arguments[1]) == SQLITE_NULL) return;
  const CallsiteId id = callsite_from(context, arguments[0]);
  with_finder<FunctionFinder>(context, arguments, [&](FunctionFinder& finder) {
    sqlite3_result_int(context, finder.is_in(id) ? 1 : 0);
  });
}

void format_nanoseconds(sqlite3_context* context, Arguments arguments) {
  const auto number = number_from(arguments[0], "format_duration takes a number of nanoseconds");
  if (!number || std::abs(magnitude(*number)) > std::numeric_limits<Duration>::max()) return;
  sqlite3_result_text(context, format_duration(std::llround(magnitude(*number))).c_str(), -1,
                      SQLITE_TRANSIENT);
}

struct Sample {
  double percent = 0;
  std::vector<Number> values;
};

/// SQLite keeps a pointer for each group, null at first.
Sample** sample_slot(sqlite3_context* context) {
  return static_cast<Sample**>(sqlite3_aggregate_context(context, sizeof(void*)));
}

double percent_from(sqlite3_value* argument) {
  constexpr std::string_view kComplaint = "percentile takes a value, and then a percent, 0 to 100";
  const auto percent = number_from(argument, kComplaint);
  if (!percent || magnitude(*percent) < 0 || magnitude(*percent) > 100) {
    throw Error(std::string(kComplaint));
  }
  return static_cast<double>(magnitude(*percent));
}

void add_to_sample(sqlite3_context* context, Arguments arguments) {
  const double percent = arguments.size() > 1 ? percent_from(arguments[1]) : 50;
  const auto value = number_from(arguments[0], "percentile and median take numbers, not text");
  if (!value) return;
  Sample** sample = sample_slot(context);
  if (sample == nullptr) throw std::bad_alloc();
  if (*sample == nullptr) *sample = std::make_unique<Sample>(Sample{percent}).release();
  if ((*sample)->percent != percent) throw Error("percentile needs the same percent in every row");
  (*sample)->values.push_back(*value);
}

/// SQLite calls this after an error too.
void finish_sample(sqlite3_context* context) {
  Sample** slot = sample_slot(context);
  const std::unique_ptr<Sample> sample(slot != nullptr ? *slot : nullptr);
  if (!sample || sample->values.empty()) return;
  const Number chosen = percentile(
      std::span(sample->values), sample->percent,
      [](const Number& left, const Number& right) { return magnitude(left) < magnitude(right); });
  std::visit([&](auto number) { set_result(context, number); }, chosen);
}

}  // namespace

void add_functions(sqlite3* connection, const Trace& trace) {
  using Callback = void (*)(sqlite3_context*, int, sqlite3_value**);
  const auto add = [&](const char* name, int arguments, Callback scalar, Callback step = nullptr,
                       void (*finish)(sqlite3_context*) = nullptr) {
    if (sqlite3_create_function(connection, name, arguments, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                const_cast<Trace*>(&trace), scalar, step, finish) != SQLITE_OK) {
      throw Error(fmt::format("cannot add function {}: {}", name, sqlite3_errmsg(connection)));
    }
  };
  add("extract_arg", 2, guarded<extract_arg>);
  add("format_duration", 1, guarded<format_nanoseconds>);
  add("format_stack", 1, guarded<give_stack>);
  add("format_stack", 2, guarded<give_stack>);
  add("stack_has", 2, guarded<stack_has>);
  add("percentile", 2, nullptr, guarded<add_to_sample>, finish_sample);
  add("median", 1, nullptr, guarded<add_to_sample>, finish_sample);
}

}  // namespace weft::sql

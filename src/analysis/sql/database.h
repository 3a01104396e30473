#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/explain/options.h"
#include "analysis/sql/value.h"

struct sqlite3;
struct sqlite3_stmt;

namespace weft {
struct Trace;
}

namespace weft::sql {

class Parameters;
class ResultColumn;

/// Takes the result of each statement that has columns, row by row.
class ResultSink {
 public:
  virtual ~ResultSink() = default;

  virtual void begin(std::span<const std::string> columns) = 0;
  /// The values last only for the call.
  virtual void row(std::span<const Value> values) = 0;
  /// Not called for a statement that fails.
  virtual void end() = 0;
};

/// A table or view, of the trace or of the user.
struct TableDescription {
  std::string name;
  std::vector<std::string> columns;
  std::vector<std::string> types;  // with units, as "INTEGER [ns]"; empty for mixed types
};

/// SQLite over the columns of a trace, which must outlive it and not move.
class Database {
 public:
  /// `frames` says which get a critical path. Throws if the trace lacks what it names.
  explicit Database(const Trace& trace, const explain::Options& frames = {});
  ~Database();

  /// In place of the earlier choice. The user's tables and views stay.
  void choose_frames(const explain::Options& frames);

  /// Runs each statement of `script`. Throws at the first that fails, with advice and a position
  /// that counts from `first_line`. Calls `keep_going` many times a second; false cancels.
  void run(const std::string& script, ResultSink& sink, size_t first_line = 1,
           std::function<bool()> keep_going = {});

  /// The same, but returns the result of the last statement that has columns.
  std::vector<ResultColumn> collect(const std::string& script, const Parameters& parameters,
                                    std::function<bool()> keep_going = {});

  /// In order of name.
  std::vector<TableDescription> describe_tables();

 private:
  /// `execute` returns whether a statement ran to its end.
  void run_each(const std::string& script, size_t first_line, std::function<bool()> keep_going,
                const std::function<bool(sqlite3_stmt*)>& execute);
  std::string advice_on(std::string_view error, std::string_view statement);

  struct Tables;

  std::unique_ptr<Tables> tables_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

/// Whether `script` stops inside a statement or comment, so that more must follow.
bool is_unfinished(const std::string& script);

}  // namespace weft::sql

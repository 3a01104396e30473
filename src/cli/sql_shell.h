#pragma once

#include <cstddef>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/sql/database.h"
#include "base/progress.h"

namespace weft {

/// Gathers lines into SQL statements and dot commands, runs them, and prints results on stdout.
class SqlShell {
 public:
  enum class Format { kTable, kCsv, kExactCsv, kJson };

  SqlShell(const Trace& trace, const explain::Options& frames, Format format);

  /// Throws at the first error. The last statement needs no semicolon.
  void run_script(const std::string& script);
  /// The same for a file, as an editor has saved it.
  void run_saved_script(std::istream& script);
  /// Prompts on the terminal until the user leaves. Errors and Ctrl-C end only a statement.
  void run_interactively();

 private:
  std::unique_ptr<sql::ResultSink> make_printer();
  void take_lines(const std::string& text);
  void take_line(std::string_view line);
  void run_pending();
  void run_dot_command(std::string_view line);
  void print_schema(std::string_view table_name);
  void print(std::string_view text);

  sql::Database database_;
  Format format_;
  std::unique_ptr<sql::ResultSink> printer_;
  std::optional<Progress> progress_;
  std::string pending_;
  size_t pending_first_line_ = 1;
  size_t lines_taken_ = 0;
  bool has_quit_ = false;
};

}  // namespace weft

#include "cli/sql_shell.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <sstream>
#include <utility>

#include "analysis/sql/printers.h"
#include "base/error.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "cli/line_editor.h"

namespace weft {
namespace {

constexpr std::string_view kHelp =
    R"(End each SQL statement with a semicolon. Times are in nanoseconds.

  .tables          list the tables
  .schema [TABLE]  list the columns
  .help            show this
  .quit            leave, as does Ctrl-D; Ctrl-C cancels a query

Besides SQLite's functions: extract_arg(arg_set_id, key), median(x),
percentile(x, percent), format_duration(ns), format_stack(callsite_id) and
stack_has(callsite_id, function). For example:

  select name, count(*), format_duration(median(dur)) from slice group by name;
)";

}  // namespace

SqlShell::SqlShell(const Trace& trace, const explain::Options& frames, Format format)
    : database_(trace, frames), format_(format), printer_(make_printer()) {}

std::unique_ptr<sql::ResultSink> SqlShell::make_printer() {
  const auto write = [this](std::string_view text) { print(text); };
  switch (format_) {
    case Format::kCsv:
    case Format::kExactCsv:
      return sql::make_csv_printer(write, {.to_terminal = isatty(STDOUT_FILENO) != 0,
                                           .exact = format_ == Format::kExactCsv});
    case Format::kJson: return sql::make_json_printer(write);
    case Format::kTable: break;
  }
  return sql::make_table_printer(write);
}

void SqlShell::run_script(const std::string& script) {
  lines_taken_ = 0;
  take_lines(script);
  run_pending();
}

// By the line, so that a program at the other end of a pipe gets each answer at once.
void SqlShell::run_saved_script(std::istream& script) {
  for (std::string bytes; !has_quit_ && std::getline(script, bytes);) {
    if (!script.eof()) bytes += '\n';
    if (has_utf16_mark(bytes)) bytes.append(std::istreambuf_iterator(script), {});
    take_lines(with_plain_line_ends(decode_saved_text(bytes, "the script")));
  }
  run_pending();
}

void SqlShell::run_interactively() {
  LineEditor editor;
  std::fputs("Enter SQL, ending with a semicolon; or .tables, .schema, .help, .quit\n", stderr);
  std::string entry;
  while (!has_quit_) {
    if (pending_.empty()) {
      lines_taken_ = 0;
      printer_ = make_printer();  // the prompt already parts one result from the next
    }
    const auto line = editor.read_line(pending_.empty() ? "weft> " : " ...> ");
    if (LineEditor::take_interrupt()) {
      pending_.clear();
    } else if (!line) {
      break;
    } else {
      entry += (entry.empty() ? "" : "\n") + *line;
      try {
        take_line(*line);
      } catch (const Error& error) {
        progress_.reset();
        std::fflush(stdout);
        warn(error.what());
      }
    }
    if (pending_.empty()) editor.remember(std::exchange(entry, {}));
  }
}

void SqlShell::take_lines(const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; !has_quit_ && std::getline(lines, line);) take_line(line);
}

void SqlShell::take_line(std::string_view line) {
  ++lines_taken_;
  const bool is_first = pending_.empty();
  if (is_first && trim(line).starts_with('.')) return run_dot_command(trim(line));
  for (const std::string_view word : {"help", "quit", "exit"}) {
    if (is_first && to_lower(trim(line)) == word) return run_dot_command(fmt::format(".{}", word));
  }
  if (is_first) pending_first_line_ = lines_taken_;
  pending_.append(line).push_back('\n');
  // Asking after every line would take quadratic time in a long statement.
  const bool may_finish = is_first || line.find_first_of(";/") != std::string_view::npos;
  if (may_finish && !sql::is_unfinished(pending_)) run_pending();
}

void SqlShell::run_pending() {
  progress_.emplace("running the query", 0);
  database_.run(std::exchange(pending_, {}), *printer_, pending_first_line_, [this] {
    progress_->update();
    return !LineEditor::take_interrupt();
  });
  progress_.reset();
  std::fflush(stdout);
}

void SqlShell::run_dot_command(std::string_view line) {
  if (line.ends_with(';')) line.remove_suffix(1);
  const std::string command = to_lower(line.substr(0, line.find_first_of(" \t")));
  if (command == ".tables") {
    for (const auto& table : database_.describe_tables()) print(printable(table.name) + '\n');
  } else if (command == ".schema") {
    print_schema(trim(line.substr(command.size())));
  } else if (command == ".help") {
    print(kHelp);
  } else if (command == ".quit" || command == ".exit") {
    has_quit_ = true;
  } else {
    throw Error(fmt::format("unknown command {}; use .tables, .schema, .help or .quit", command));
  }
  std::fflush(stdout);
}

void SqlShell::print_schema(std::string_view table_name) {
  bool found = false;
  for (const sql::TableDescription& table : database_.describe_tables()) {
    if (!table_name.empty() && to_lower(table.name) != to_lower(table_name)) continue;
    found = true;
    std::vector<std::string> columns = table.columns;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (!table.types[i].empty()) columns[i] += ' ' + table.types[i];
    }
    print(printable(fmt::format("{}({})", table.name, fmt::join(columns, ", "))) + '\n');
  }
  if (!found) throw Error(fmt::format("no such table: {}; .tables lists them", table_name));
}

void SqlShell::print(std::string_view text) {
  if (progress_) progress_->erase();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    throw system_error("cannot write the result");
  }
}

}  // namespace weft

#pragma once

#include <memory>
#include <optional>
#include <string>

struct editline;
struct history;

namespace weft {

/// Reads lines from the terminal, with editing and history. While one exists, Ctrl-C does not end
/// the program.
class LineEditor {
 public:
  LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  /// Nothing after Ctrl-D or Ctrl-C.
  std::optional<std::string> read_line(std::string prompt);
  /// Adds to what the up arrow recalls.
  void remember(const std::string& entry);

  /// Whether Ctrl-C was pressed since the last call.
  static bool take_interrupt();

 private:
  std::unique_ptr<struct history, void (*)(struct history*)> history_;
  std::unique_ptr<editline, void (*)(editline*)> editor_;
  std::string prompt_;
};

}  // namespace weft

#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "capture/ledger.h"
#include "config/capture_config.h"

namespace weft {

/// Files that hold other values for as long as this lives.
class Switches {
 public:
  /// In order. If one fails, it puts the others back, and throws.
  Switches(std::span<const Switch> switches, const Ledger& ledger);
  Switches(const Switches&) = delete;
  Switches& operator=(const Switches&) = delete;
  ~Switches();

  /// In reverse order, and only once. Returns a line for each that it could not.
  std::vector<std::string> restore();

 private:
  void claim(const std::string& path);

  std::vector<Switch> old_values_;
  /// By their real paths. A second capture would take our value for the one to restore.
  std::map<std::string, File> locks_;
};

/// What to write to a file of the kernel's, for it to read as `text` again. A list of choices marks
/// the current one: "always [madvise] never".
std::string value_to_write(const std::string& text);

/// Puts back what a killed recorder had set. Returns a line for each.
std::vector<std::string> restore_switches(const Ledger& ledger);

}  // namespace weft

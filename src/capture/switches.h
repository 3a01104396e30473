#pragma once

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
  ~Switches() { restore(); }

  /// In reverse order, and only once. Warns of any that it cannot.
  void restore();

 private:
  
  std::vector<Switch> old_values_;
};

/// Puts back what a killed recorder had set. Returns a line for each.
std::vector<std::string> restore_switches(const Ledger& ledger);

}  // namespace weft

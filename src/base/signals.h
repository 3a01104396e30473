#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "base/file.h"
#include "base/units.h"

namespace weft {

/// Holds back the signals that would end this process, so that it can finish its work first.
class HeldSignals {
 public:
  struct Received {
    int number;
    /// The terminal sends Ctrl-C to our children as well.
    bool from_terminal;

    bool asks_to_stop() const { return number != SIGUSR1 && number != SIGUSR2; }
  };

  /// What process `terminal` sends with kill() counts as from the terminal.
  explicit HeldSignals(pid_t terminal = 0);

  /// Returns a request to stop or a user's signal; nothing after `timeout` when a child has
  /// exited, or at SIGURG.
  std::optional<Received> wait(Duration timeout) const;
  const sigset_t& original_mask() const { return original_; }
  /// It can be read while `wait` would not have to.
  File pollable() const;

 private:
  sigset_t awaited_{};
  sigset_t original_{};
  pid_t terminal_;
};

}  // namespace weft

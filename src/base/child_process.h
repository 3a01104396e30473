#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/signals.h"

namespace weft {

/// The command could not be started.
class LaunchError : public Error {
 public:
  LaunchError(const std::string& message, int status) : Error(message), status_(status) {}
  /// As in a shell: 127 if it was not found, else 126.
  int status() const { return status_; }

 private:
  int status_;
};

/// A command that runs as it would have from the shell: same terminal, descriptors and signals.
class ChildProcess {
 public:
  ChildProcess(std::vector<std::string> command,
               const std::map<std::string, std::string>& variables, const HeldSignals& signals);

  pid_t pid() const { return pid_; }
  /// The signal that ended it, or 0.
  int fatal_signal() const { return fatal_signal_; }
  /// Learns of the processes that have ended, for the next two.
  void collect_ended();
  /// As a shell gives it, once the command has ended: 128 + N for signal N.
  std::optional<int> exit_status() const { return status_; }
  /// Whether it, or any process that it started, is still running.
  bool has_survivors() const { return has_survivors_; }
  void send(int signal);

 private:
  pid_t pid_ = 0;
  std::optional<int> status_;
  int fatal_signal_ = 0;
  bool has_survivors_ = true;
};

/// For exec: to each of `strings`, and then null.
std::vector<char*> pointers_to(std::vector<std::string>& strings);

/// Of what waitpid gives: 128 + N for signal N.
int shell_status(int wait_status);

}  // namespace weft

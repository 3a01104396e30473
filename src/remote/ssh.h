#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/child_process.h"
#include "base/file.h"
#include "base/progress.h"

namespace weft::remote {

struct SshTarget {
  /// [USER@]HOST
  std::string destination;
  std::vector<std::string> options;

  /// Throws UsageError.
  void set_destination(const std::string& text);
  /// KEY=VALUE as for -o, or words for ssh that begin with a dash.
  void add_option(const std::string& text);
};

/// The link has failed, or the user has given up on it.
class LinkError : public Error {
 public:
  using Error::Error;
};

/// One connection of the user's own ssh, to a shell that reads what we send. The user is root,
/// unless the target or ssh's config names one. It ends with this.
class Ssh {
 public:
  Ssh(const SshTarget& target, const HeldSignals& signals);
  Ssh(const Ssh&) = delete;
  Ssh& operator=(const Ssh&) = delete;
  ~Ssh();

  /// "root@board"
  const std::string& name() const { return name_; }

  /// From now on, it is an error if the board takes or says nothing for that long.
  void set_timeout(Duration timeout) { timeout_ = timeout; }

  /// These two throw LinkError, also at a signal that asks us to stop.
  void send(std::string_view bytes);
  /// Takes some bytes from the board.
  std::string receive();

  /// For the session, which does its own waiting.
  int input() const { return input_.descriptor(); }
  int output() const { return output_.descriptor(); }

  /// Shown if the board is slow to answer, until it is set to null.
  void show_progress(Progress* progress) { progress_ = progress; }

 private:
  void await(int descriptor, short event);
  std::string said() const;
  /// Waits a moment for it to end.
  void end();
  LinkError explain_end();

  const HeldSignals& signals_;
  std::string name_;
  pid_t pid_ = 0;
  File input_;
  File output_;
  File errors_;
  uint64_t errors_shown_ = 0;
  /// The last bytes from the board.
  std::string heard_;
  Progress* progress_ = nullptr;
  std::optional<Duration> timeout_;
};

}  // namespace weft::remote

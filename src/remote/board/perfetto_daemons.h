#pragma once

#include <list>
#include <string>
#include <utility>
#include <vector>

#include "base/processes.h"
#include "capture/ledger.h"

namespace weft::remote {

/// A part of tracebox that we have sent into the background. It ends with this, and no other does.
class Daemon {
 public:
  /// `words` make it print its pid. Throws with what it says if it fails.
  Daemon(const std::vector<std::string>& words, const Ledger& ledger);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() { stop(); }

  bool is_running() const { return process_.is_running(); }
  /// Waits for it to finish its work. False if it had to be killed.
  bool stop() { return std::exchange(process_, {}).end(); }

 private:
  KnownProcess process_;
};

/// traced and traced_probes: those that run already, and otherwise our own.
class PerfettoDaemons {
 public:
  PerfettoDaemons(std::string tracebox, const Ledger& ledger);
  PerfettoDaemons(const PerfettoDaemons&) = delete;
  PerfettoDaemons& operator=(const PerfettoDaemons&) = delete;

  bool both_run() { return shows(kProbesSign); }

 private:
  static constexpr std::string_view kProbesSign = "linux.ftrace";

  /// Whether the service answers, and its state has `sign`.
  bool shows(std::string_view sign);
  /// Unless it shows that already.
  void provide(const std::vector<std::string>& words, std::string_view sign);

  std::string tracebox_;
  const Ledger& ledger_;
  std::string state_;
  /// Newest first, which is the order in which they end.
  std::list<Daemon> ours_;
};

}  // namespace weft::remote

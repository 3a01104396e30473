#include "remote/board/perfetto_daemons.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/helper_program.h"
#include "base/processes.h"
#include "config/values.h"

namespace weft::remote {
namespace {

constexpr Duration kStartPatience = 10 * kSecond;
constexpr auto kDaemonPause = std::chrono::milliseconds(10);

}  // namespace

Daemon::Daemon(const std::vector<std::string>& words, const Ledger& ledger) {
  const HelperResult launch = run_helper(words);
  for (const std::string_view line : split(launch.output, '\n')) {
    if (const auto pid = to_number(line); pid && *pid > 1 && *pid <= INT32_MAX)
      process_ = KnownProcess::of(static_cast<pid_t>(*pid));
  }
  ledger.note(Ledger::kDaemon, fmt::format("{} {}", process_.pid, process_.start_time.ns()));
  if (launch.status == 0 && process_.pid != 0) return;
  stop();
  // Perfetto draws the line of a config that it refuses, after the reason.
  const size_t error = launch.output.find("error: ");
  throw Error(fmt::format(
      "tracebox {} failed with status {}: {}", words.at(1), launch.status,
      error == std::string::npos
          ? launch.last_line()
          : launch.output.substr(error + 7, launch.output.find('\n', error) - error - 7)));
}

PerfettoDaemons::PerfettoDaemons(std::string tracebox, const Ledger& ledger)
    : tracebox_(std::move(tracebox)), ledger_(ledger) {
  provide({tracebox_, "traced", "--background"}, "");
  // A row of the table of sessions begins with an id.
  if (std::ranges::any_of(split(state_, '\n'), [](std::string_view row) {
        return to_number(row.substr(0, row.find(' '))) && row.find(" STARTED") != row.npos;
      })) {
    warn(
        "another Perfetto capture is running on the board, and may disturb this one; `tracebox "
        "perfetto --query` shows it, and it is yours to end");
  }
  provide({tracebox_, "traced_probes", "--background", "--reset-ftrace"}, kProbesSign);
}

bool PerfettoDaemons::shows(std::string_view sign) {
  const HelperResult query = run_helper({tracebox_, "perfetto", "--query"});
  state_ = query.output;
  return query.status == 0 && state_.find(sign) != std::string::npos;
}

void PerfettoDaemons::provide(const std::vector<std::string>& words, std::string_view sign) {
  if (shows(sign)) return;
  const Daemon& daemon = ours_.emplace_front(words, ledger_);
  for (const Timestamp limit = now() + kStartPatience; !shows(sign);
       std::this_thread::sleep_for(kDaemonPause)) {
    if (daemon.is_running() && now() < limit) continue;
    throw Error(
        fmt::format("tracebox {0} did not come up; an old one may be stuck, or run `tracebox "
                    "{0}` on the board to see why",
                    words.at(1)));
  }
}

}  // namespace weft::remote

#include "capture/supervisor.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "capture/capture.h"
#include "capture/system/proc.h"

namespace weft {
namespace {

/// By the page faults of the children that it has waited for: the ninth field after its name.
bool has_had_children(const std::string& stat) {
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string field;
  for (int count = 0; count < 9; ++count) fields >> field;
  return field != "0";
}

}  // namespace

bool take_trigger(Capture* capture, const HeldSignals::Received& signal) {
  if (capture == nullptr || signal.asks_to_stop() || !capture->config().triggers.signal)
    return false;
  capture->trigger(fmt::format("SIG{} came", sigabbrev_np(signal.number)));
  return true;
}

void Supervisor::wait(Duration timeout, Capture* capture) {
  const auto signal = signals_.wait(timeout);
  note_last_state();
  child_.collect_ended();
  if (!signal || take_trigger(capture, *signal)) return;
  // The terminal reaches only our own group.
  if (!signal->from_terminal || getpgid(child_.pid()) != getpgrp()) child_.send(signal->number);
  if (!signal->asks_to_stop()) return;
  if (capture != nullptr) capture->expect_ends();
  ++interrupts_;
  last_signal_ = signal->number;
}

void Supervisor::note_last_state() {
  siginfo_t end{};
  if (waitid(P_PID, static_cast<id_t>(child_.pid()), &end, WEXITED | WNOHANG | WNOWAIT) == 0 &&
      end.si_pid != 0 && !child_.exit_status()) {
    last_state_ = read_proc_file(child_.pid(), "stat");
  }
}

std::string Supervisor::name_at_end(const std::string& typed) const {
  const auto stat = ProcessStat::parse(last_state_);
  // A launcher may end itself with the signal that ended its child.
  if (!stat || has_had_children(last_state_)) return "the command";
  return std::filesystem::path(typed).filename().string().starts_with(stat->name) ? typed
                                                                                  : stat->name;
}

int Supervisor::wait_for_exit() {
  const int limit = std::max(interrupts_, 1) + 1;
  while (!child_.exit_status() && interrupts_ < limit) wait(kSecond, nullptr);
  return status();
}

bool is_crash(int fatal_signal) {
  return fatal_signal != 0 && fatal_signal != SIGINT && fatal_signal != SIGTERM &&
         fatal_signal != SIGHUP && fatal_signal != SIGPIPE;
}

}  // namespace weft

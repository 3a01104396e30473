#include "capture/supervisor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "capture/capture.h"

namespace weft {

bool take_trigger(Capture* capture, const HeldSignals::Received& signal) {
  if (capture == nullptr || signal.asks_to_stop() || !capture->config().triggers.signal)
    return false;
  capture->trigger(fmt::format("SIG{} came", sigabbrev_np(signal.number)));
  return true;
}

void Supervisor::wait(Duration timeout, Capture* capture) {
  const auto signal = signals_.wait(timeout);
  child_.collect_ended();
  if (!signal || take_trigger(capture, *signal)) return;
  // The terminal reaches only our own group.
  if (!signal->from_terminal || getpgid(child_.pid()) != getpgrp()) child_.send(signal->number);
  if (!signal->asks_to_stop()) return;
  if (capture != nullptr) capture->expect_ends();
  ++interrupts_;
  last_signal_ = signal->number;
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

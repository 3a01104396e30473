#include "base/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

namespace weft {

HeldSignals::HeldSignals(pid_t terminal) : terminal_(terminal) {
  // If our parent left it ignored, the kernel would discard the command's status.
  std::signal(SIGCHLD, SIG_DFL);
  sigemptyset(&awaited_);
  for (const int number :
       {SIGINT, SIGTERM, SIGQUIT, SIGALRM, SIGXCPU, SIGUSR1, SIGUSR2, SIGCHLD, SIGURG})
    sigaddset(&awaited_, number);
  // Under nohup, a hang-up asks nobody to stop.
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&awaited_, SIGHUP);

  // These two become errors of the write that raised them.
  sigset_t held = awaited_;
  sigaddset(&held, SIGPIPE);
  sigaddset(&held, SIGXFSZ);
  sigprocmask(SIG_BLOCK, &held, &original_);
}

std::optional<HeldSignals::Received> HeldSignals::wait(Duration timeout) const {
  const timespec limit{static_cast<time_t>(timeout / kSecond),
                       static_cast<long>(timeout % kSecond)};
  siginfo_t info{};
  const int number = sigtimedwait(&awaited_, &info, &limit);
  if (number < 0 || number == SIGCHLD || number == SIGURG) return std::nullopt;
  // A hang-up goes to the terminal's first process alone.
  return Received{number, (info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT)) ||
                              (info.si_code == SI_USER && terminal_ != 0 &&
                               info.si_pid == terminal_ && getppid() == terminal_)};
}

File HeldSignals::pollable() const { return {signalfd(-1, &awaited_, SFD_CLOEXEC), "signals"}; }

}  // namespace weft

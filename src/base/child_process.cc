#include "base/child_process.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sstream>
#include <string_view>

#include "base/file.h"

namespace weft {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!variables.contains(std::string(text.substr(0, text.find('='))))) {
      environment.emplace_back(text);
    }
  }
  for (const auto& [name, value] : variables) {
    environment.push_back(fmt::format("{}={}", name, value));
  }
  return environment;
}

}  // namespace

HeldSignals::HeldSignals() {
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
  const timespec limit{timeout / kSecond, timeout % kSecond};
  siginfo_t info{};
  const int number = sigtimedwait(&awaited_, &info, &limit);
  if (number < 0 || number == SIGCHLD || number == SIGURG) return std::nullopt;
  // A hang-up goes to the terminal's first process alone.
  return Received{number, info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT)};
}

ChildProcess::ChildProcess(std::vector<std::string> command,
                           const std::map<std::string, std::string>& variables,
                           const HeldSignals& signals) {
  std::vector<std::string> environment = environment_with(variables);
  // Orphans become our children, so that we can tell when all have ended.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigmask(&attributes, &signals.original_mask());
  const int code = posix_spawnp(&pid_, command.front().c_str(), nullptr, &attributes,
                                pointers_to(command).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  if (code == 0) return;

  const std::string& name = command.front();
  if (code == ENOENT && name.find('/') == std::string::npos) {
    throw LaunchError(fmt::format("cannot run {}: no such command{}", name,
                                  access(name.c_str(), X_OK) == 0 ? "; try ./" + name : ""),
                      127);
  }
  throw LaunchError(system_error("cannot run " + name, code).what(), code == ENOENT ? 127 : 126);
}

void ChildProcess::collect_ended() {
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
    if (ended == pid_ && !status_) {
      fatal_signal_ = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      status_ = fatal_signal_ != 0 ? 128 + fatal_signal_ : WEXITSTATUS(status);
    }
  }
  has_survivors_ = ended == 0;
}

void ChildProcess::send(int signal) {
  collect_ended();
  if (!status_) kill(pid_, signal);
}

uint64_t own_pid_namespace() {
  struct stat status{};
  return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

bool process_is_running(pid_t pid) {
  const std::string stat = read_small_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const size_t name_end = stat.rfind(')');
  // /proc may hide the processes of others.
  if (name_end == std::string::npos) return pid > 0 && kill(pid, 0) != 0 && errno == EPERM;

  // The flags are the seventh field after the name.
  std::istringstream fields(stat.substr(name_end + 1));
  std::string skipped;
  for (int field = 0; field < 6; ++field) fields >> skipped;
  constexpr uint64_t kExiting = 4;
  uint64_t flags = kExiting;
  fields >> flags;
  return (flags & kExiting) == 0;
}

}  // namespace weft

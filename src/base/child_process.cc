#include "base/child_process.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string_view>

namespace weft {
namespace {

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

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

ChildProcess::ChildProcess(std::vector<std::string> command,
                           const std::map<std::string, std::string>& variables,
                           const HeldSignals& signals) {
  // The terminal's signal would never reach it.
  if (const auto signal = signals.wait(0); signal && signal->asks_to_stop())
    throw LaunchError("interrupted before the command had started", 128 + signal->number);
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
  if (code == ENOENT && name.find_first_of(" =") != std::string::npos) {
    throw LaunchError(fmt::format("cannot run {}: no such command; no shell reads it, so give each "
                                  "word apart, and variables after env",
                                  name),
                      127);
  }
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
      status_ = shell_status(status);
    }
  }
  has_survivors_ = ended == 0;
}

void ChildProcess::send(int signal) {
  collect_ended();
  if (!status_) kill(pid_, signal);
}

}  // namespace weft

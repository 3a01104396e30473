#include "sdk/agent.h"

#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "format/buffer.h"
#include "sdk/system.h"

extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace weft::sdk {
namespace {

constexpr char kAgent[] = "weft-agent";
/// It may have a killed recorder's events to rescue first.
constexpr int kReplyTimeoutMs = 10'000;

// Too large for a small stack. One thread at a time is here.
Path own_folder;
Path agent_path;
char reply[4 * PATH_MAX];

/// Of the library, plugin or program that this code is part of.
void find_own_folder() {
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void*) {
        const char* own_headers =
            reinterpret_cast<const char*>(&__ehdr_start) + __ehdr_start.e_phoff;
        if (reinterpret_cast<const char*>(object->dlpi_phdr) != own_headers) return 0;
        const char* name = object->dlpi_name[0] != '\0' ? object->dlpi_name : "/proc/self/exe";
        char* slash =
            realpath(name, own_folder.text) != nullptr ? strrchr(own_folder.text, '/') : nullptr;
        *(slash != nullptr ? slash : own_folder.text) = '\0';
        return 1;
      },
      nullptr);
}

const char* find_agent() {
  if (const char* chosen = variable("WEFT_AGENT")) return chosen;
  find_own_folder();
  for (const char* step : {WEFT_LIB_TO_BIN, "."}) {
    agent_path.set("%s/%s/%s", own_folder.text, step, kAgent);
    if (!own_folder.empty() && access(agent_path.text, X_OK) == 0) return agent_path.text;
  }
  return kAgent;
}

pid_t spawn_agent(std::initializer_list<const char*> arguments, int reply_pipe) {
  static_assert(format::kBufferVersion == 2);
  const char* words[8] = {kAgent, "attach", "2"};
  const char** next = words + 3;
  for (const char* argument : arguments) *next++ = argument;

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, reply_pipe, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, find_agent(), &actions, &attributes, const_cast<char**>(words), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error == 0 ? pid : 0;
}

/// A program that adopts orphans would get the agent for a child, and might wait for it.
class NoAdoption {
 public:
  NoAdoption() {
    prctl(PR_GET_CHILD_SUBREAPER, &adopts_);
    if (adopts_ != 0) prctl(PR_SET_CHILD_SUBREAPER, 0);
  }
  NoAdoption(const NoAdoption&) = delete;
  NoAdoption& operator=(const NoAdoption&) = delete;
  ~NoAdoption() {
    if (adopts_ != 0) prctl(PR_SET_CHILD_SUBREAPER, 1);
  }

 private:
  int adopts_ = 0;
};

/// The reply is variables, each "NAME=VALUE" and a NUL, and then one more NUL.
bool read_reply(int pipe) {
  pollfd readable{pipe, POLLIN};
  for (size_t size = 0; poll(&readable, 1, kReplyTimeoutMs) > 0;) {
    const ssize_t count = read(pipe, reply + size, sizeof reply - size);
    if (count <= 0) return false;
    size += static_cast<size_t>(count);
    if (reply[size - 1] == '\0' && (size == 1 || reply[size - 2] == '\0')) return true;
  }
  say("weft: %s did not answer, so nothing is recorded\n", kAgent);
  return false;
}

}  // namespace

AgentReply call_agent(std::initializer_list<const char*> arguments, bool set_variables) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return AgentReply::kMissing;
  const Descriptor pipe(ends[0]);
  const NoAdoption no_adoption;
  const pid_t pid = spawn_agent(arguments, Descriptor(ends[1]));
  if (pid == 0) return AgentReply::kMissing;
  const bool ready = read_reply(pipe);
  // It forks before it does anything else, so this one is gone, or is not what it should be.
  if (!ready && waitpid(pid, nullptr, WNOHANG) == 0) kill(pid, SIGKILL);
  waitpid(pid, nullptr, 0);
  if (!ready) return AgentReply::kFailed;

  for (char* name = reply; set_variables && *name != '\0';) {
    char* value = strchrnul(name, '=');
    if (*value != '\0') *value++ = '\0';
    setenv(name, value, 1);
    name = value + strlen(value) + 1;
  }
  return AgentReply::kReady;
}

}  // namespace weft::sdk

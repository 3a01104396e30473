#include "base/helper_program.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "base/child_process.h"
#include "base/text.h"

namespace weft {
namespace {

constexpr Duration kHelperPatience = 40 * kSecond;

}  // namespace

File memory_file() {
  File file(memfd_create("weft", MFD_CLOEXEC), "a file in memory");
  if (file.descriptor() < 0) throw system_error("cannot make " + file.name());
  return file;
}

Pipe Pipe::make(const std::string& name) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw system_error("cannot make a pipe");
  return {File(ends[0], name), File(ends[1], name)};
}

pid_t start_helper(std::vector<std::string> words, std::array<int, 3> descriptors, bool shielded) {
  std::vector<char*> pointers = pointers_to(words);
  Pipe failure = Pipe::make(words.front());
  // posix_spawn cannot make a program ignore a signal.
  const pid_t pid = fork();
  if (pid < 0) throw system_error("cannot start " + words.front());
  if (pid == 0) {
    for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP})
      std::signal(number, shielded ? SIG_IGN : SIG_DFL);
    const sigset_t none{};
    sigprocmask(SIG_SETMASK, &none, nullptr);
    for (int standard = 0; standard < 3; ++standard) dup2(descriptors.at(standard), standard);
    execvp(pointers[0], pointers.data());
    const int code = errno;
    _exit(write(failure.writing.descriptor(), &code, sizeof code) > 0 ? 127 : 126);
  }
  failure.writing = {};
  int code = 0;
  if (read(failure.reading.descriptor(), &code, sizeof code) <= 0) return pid;
  waitpid(pid, nullptr, 0);
  throw LaunchError(system_error("cannot run " + words.front(), code).what(),
                    code == ENOENT ? 127 : 126);
}

std::string HelperResult::last_line() const {
  const std::string_view text = trim(output);
  return std::string(trim(text.substr(text.rfind('\n') + 1)));
}

HelperResult run_helper(std::vector<std::string> words, std::string_view input) {
  const File in = memory_file();
  const File out = memory_file();
  in.write(input);
  lseek(in.descriptor(), 0, SEEK_SET);
  const pid_t pid =
      start_helper(std::move(words), {in.descriptor(), out.descriptor(), out.descriptor()}, false);
  int status = 0;
  for (const Timestamp limit = now() + kHelperPatience; waitpid(pid, &status, WNOHANG) == 0;
       std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    if (now() > limit) kill(pid, SIGKILL);
  }
  return {shell_status(status), out.read_first(std::min(out.size(), kMiB))};
}

}  // namespace weft

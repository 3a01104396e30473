#include "remote/board/session.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <utility>

#include "base/helper_program.h"
#include "base/number.h"
#include "base/processes.h"
#include "capture/ledger.h"
#include "capture/record_command.h"
#include "capture/recovery.h"
#include "config/options.h"
#include "remote/board/kit_folder.h"
#include "remote/board/worker.h"

namespace weft::remote {
namespace {

/// With this much unsent, the worker and the command have to wait.
constexpr size_t kMostUnsent = 512 * kKiB;
/// The recorder gives its command 2 s, and a second request ends its wait.
constexpr Duration kNagPeriod = 2500 * kMillisecond;
constexpr Duration kWorkerPatience = 60 * kSecond;

void stop_blocking(int descriptor) {
  fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK);
}

/// A terminal makes stdio write each line at once. This one changes no byte.
Pipe make_output(bool is_terminal) {
  File master(is_terminal ? posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC) : -1,
              "the command's output");
  char name[64];
  termios mode{};
  if (unlockpt(master.descriptor()) == 0 &&
      ptsname_r(master.descriptor(), name, sizeof name) == 0) {
    File slave(open(name, O_RDWR | O_NOCTTY | O_CLOEXEC), name);
    if (tcgetattr(slave.descriptor(), &mode) == 0) {
      cfmakeraw(&mode);
      tcsetattr(slave.descriptor(), TCSANOW, &mode);
      return {std::move(master), std::move(slave)};
    }
  }
  return Pipe::make(master.name());
}

CaptureConfig config_of(const Job& job, const std::string& scratch_folder) {
  std::vector<OptionUse> uses;
  for (const auto& [name, value] : job.options) {
    uses.push_back({&find_capture_option(name), value});
    if (name != "--config") continue;
    uses.back().value = fmt::format("{}/config-{}", scratch_folder, uses.size());
    File::open(uses.back().value, O_WRONLY | O_CREAT).write(value);
  }
  return config_from_options(uses);
}

int work(const Job& job, const std::string& scratch_folder, const File& uplink) {
  try {
    // The session sends signals to the whole group, as a terminal would.
    const HeldSignals signals(getppid());
    // A login starts at home, so ~/ needs no expanding.
    if (!job.workdir.empty() && chdir(job.workdir.c_str()) != 0 &&
        (!job.workdir.starts_with("~/") || chdir(("." + job.workdir.substr(1)).c_str()) != 0))
      throw system_error(fmt::format("--workdir: cannot enter {} on the board", job.workdir));
    Worker worker{job, config_of(job, scratch_folder), scratch_folder, signals, uplink};
    return job.tracebox.empty() ? record_with_weft(worker) : record_with_tracebox(worker);
  } catch (const LaunchError& error) {
    warn(error.what());
    return error.status();
  } catch (const std::exception& error) {
    warn(error.what());
    return kCaptureFailed;
  }
}

/// Carries a worker's bytes, and outlives it, so that it can clean up even after that.
class Session {
 public:
  int run();

 private:
  void send(FrameType type, std::string_view payload = "");
  void turn();
  void hear(const Frame& frame);
  void start_worker(const Job& job);
  void pass_signal(int number);
  /// Returns whether there was anything.
  bool relay(File& source, FrameType type);
  void feed_command();
  void lose_link();
  void watch_worker();
  void end(int status);

  const HeldSignals signals_;
  const File signal_source_ = signals_.pollable();
  KitFolder kit_;
  FrameReader from_link_;
  std::string unsent_;
  Duration link_timeout_ = 60 * kSecond;
  Timestamp last_heard_ = now();
  Timestamp last_sent_ = now();
  std::optional<Timestamp> link_lost_at_;
  Timestamp next_nag_;

  std::optional<Ledger> ledger_;
  std::string scratch_folder_;
  /// It leads the group of the command.
  pid_t worker_ = 0;
  bool is_asked_to_stop_ = false;
  bool has_ended_ = false;
  File input_;
  File output_;
  File errors_;
  File frames_;
  FrameReader from_worker_;
  std::string unfed_;
};

void Session::send(FrameType type, std::string_view payload) {
  if (!link_lost_at_) unsent_ += encode_frame(type, payload);
  last_sent_ = now();
}

int Session::run() {
  stop_blocking(STDOUT_FILENO);
  send(FrameType::kHello, join_fields({{std::string(kProtocol), kit_.is_complete() ? "1" : ""}}));
  while (worker_ != 0 || (!link_lost_at_ && !(has_ended_ && unsent_.empty()))) {
    try {
      turn();
    } catch (const std::exception& error) {
      if (worker_ != 0 || has_ended_) {
        lose_link();
      } else {
        send(FrameType::kErrors, fmt::format("weft: on the board: {}\n", error.what()));
        end(kCaptureFailed);
      }
    }
  }
  return 0;
}

void Session::turn() {
  const auto unless = [](bool is_off, int descriptor) { return is_off ? -1 : descriptor; };
  const bool is_behind = unsent_.size() >= kMostUnsent;
  pollfd events[] = {{unless(link_lost_at_.has_value(), STDIN_FILENO), POLLIN},
                     {unless(unsent_.empty(), STDOUT_FILENO), POLLOUT},
                     {unless(is_behind, frames_.descriptor()), POLLIN},
                     {unless(is_behind, output_.descriptor()), POLLIN},
                     {unless(is_behind, errors_.descriptor()), POLLIN},
                     {unless(unfed_.empty(), input_.descriptor()), POLLOUT},
                     {signal_source_.descriptor(), POLLIN}};
  poll(events, std::size(events), 100);

  if (events[0].revents != 0) {
    last_heard_ = now();
    if (!from_link_.fill_from(STDIN_FILENO)) lose_link();
    while (const auto frame = link_lost_at_ || has_ended_ ? std::nullopt : from_link_.next())
      hear(*frame);
  }
  if (events[1].revents != 0 && !unsent_.empty()) {
    const ssize_t count = write(STDOUT_FILENO, unsent_.data(), unsent_.size());
    if (count > 0) unsent_.erase(0, static_cast<size_t>(count));
    if (count < 0 && errno != EAGAIN) lose_link();
  }
  if (events[2].revents != 0) relay(frames_, FrameType::kTraceBytes);
  if (events[3].revents != 0) relay(output_, FrameType::kOutput);
  if (events[4].revents != 0) relay(errors_, FrameType::kErrors);
  if (events[5].revents != 0) feed_command();
  if (const auto signal = signals_.wait(0); signal && signal->asks_to_stop()) lose_link();

  if (now() - last_heard_ > link_timeout_) lose_link();
  if (!has_ended_ && now() - last_sent_ > std::min(link_timeout_ / 5, kSecond))
    send(FrameType::kPing);
  if (worker_ != 0) watch_worker();
}

void Session::hear(const Frame& frame) {
  switch (frame.type) {
    case FrameType::kKitFile: return kit_.add(frame.payload);
    case FrameType::kJob: return start_worker(Job::decode(frame.payload));
    case FrameType::kSignal: return pass_signal(parse_as<int>(frame.payload).value_or(0));
    case FrameType::kClose: (frame.payload == "1" ? output_ : errors_) = {}; return;
    case FrameType::kInput:
      if (frame.payload.empty()) input_ = {};
      unfed_ = frame.payload;
      return;
    default: return;
  }
}

void Session::start_worker(const Job& job) {
  kit_.mark_complete();
  link_timeout_ = job.link_timeout;
  ledger_ = Ledger::create();
  scratch_folder_ = fmt::format("{}/weft-session-{:x}", runtime_folder(), now().ns());
  ledger_->note(Ledger::kScrapFolder, scratch_folder_);
  if (mkdir(scratch_folder_.c_str(), 0711) != 0)
    throw system_error("cannot create " + std::exchange(scratch_folder_, ""));

  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t session = getpid();
  Pipe input = Pipe::make("the command's input");
  Pipe output = make_output(job.has_terminal);
  Pipe errors = Pipe::make("the command's errors");
  Pipe frames = Pipe::make("the link");
  const pid_t pid = fork();
  if (pid < 0) throw system_error("cannot start the recorder");
  // Both do, so that it holds whichever comes first.
  setpgid(pid, pid);
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(input.reading.descriptor(), STDIN_FILENO);
    dup2(output.writing.descriptor(), STDOUT_FILENO);
    dup2(errors.writing.descriptor(), STDERR_FILENO);
    // An end that stayed open here would hide that the session has gone.
    for (File* end : {&input.writing, &output.reading, &errors.reading, &frames.reading}) *end = {};
    sigprocmask(SIG_SETMASK, &signals_.original_mask(), nullptr);
    const int status = work(job, scratch_folder_, frames.writing);
    if (getppid() != session) {
      kill_descendants();
      end(status);
    }
    _exit(status);
  }
  worker_ = pid;
  input_ = std::move(input.writing);
  output_ = std::move(output.reading);
  errors_ = std::move(errors.reading);
  frames_ = std::move(frames.reading);
  for (const File* end : {&input_, &output_, &errors_, &frames_}) stop_blocking(end->descriptor());
}

void Session::pass_signal(int number) {
  if (worker_ == 0) return;
  const bool is_for_recorder = number == SIGUSR1 || number == SIGUSR2;
  is_asked_to_stop_ = is_asked_to_stop_ || !is_for_recorder;
  if (is_for_recorder) {
    // Not as the terminal's, so that the recorder passes on one that is no trigger.
    sigqueue(worker_, number, {});
  } else {
    kill(-worker_, number);
  }
}

bool Session::relay(File& source, FrameType type) {
  char bytes[64 * kKiB];
  const ssize_t count = read(source.descriptor(), bytes, sizeof bytes);
  if (count <= 0) {
    if (count == 0 || errno != EAGAIN) source = {};
    return false;
  }
  const std::string_view read(bytes, static_cast<size_t>(count));
  if (&source != &frames_) {
    send(type, read);
    return true;
  }
  from_worker_.add(read);
  while (const auto frame = from_worker_.next()) send(frame->type, frame->payload);
  return true;
}

void Session::feed_command() {
  const ssize_t count = write(input_.descriptor(), unfed_.data(), unfed_.size());
  if (count < 0 && errno != EAGAIN) input_ = {};
  if (count > 0 && unfed_.erase(0, static_cast<size_t>(count)).empty())
    send(FrameType::kInputTaken);
}

void Session::lose_link() {
  if (link_lost_at_) return;
  link_lost_at_ = now();
  next_nag_ = now() + kNagPeriod;
  unsent_.clear();
  pass_signal(SIGTERM);
}

void Session::watch_worker() {
  if (link_lost_at_ && now() >= next_nag_) {
    next_nag_ = now() + kNagPeriod;
    kill(worker_, now() - *link_lost_at_ > kWorkerPatience ? SIGKILL : SIGTERM);
  }
  int status = 0;
  if (waitpid(worker_, &status, WNOHANG) != worker_) return;
  worker_ = 0;
  const bool has_died = WIFSIGNALED(status);
  // This first, since Perfetto's daemons must switch ftrace off as they end.
  if (has_died) recover();
  if (is_asked_to_stop_ || has_died) kill_descendants();

  // What the pipes hold; a survivor of the command may write for ever.
  for (int piece = 0; piece < 32; ++piece) {
    relay(frames_, FrameType::kTraceBytes);
    relay(output_, FrameType::kOutput);
    relay(errors_, FrameType::kErrors);
  }
  input_ = {};
  output_ = {};
  errors_ = {};
  frames_ = {};
  if (has_died) {
    send(FrameType::kErrors,
         fmt::format("weft: the recorder on the board was ended by a signal: {}\n",
                     strsignal(WTERMSIG(status))));
  }
  end(has_died ? kCaptureFailed : WEXITSTATUS(status));
}

void Session::end(int status) {
  std::error_code ignored;
  if (!scratch_folder_.empty()) std::filesystem::remove_all(scratch_folder_, ignored);
  ledger_.reset();
  send(FrameType::kExit, std::to_string(status));
  has_ended_ = true;
}

}  // namespace

int serve_session() {
  try {
    return Session().run();
  } catch (const std::exception& error) {
    warn(error.what());
    return kCaptureFailed;
  }
}

}  // namespace weft::remote

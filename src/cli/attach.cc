#include "cli/attach.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <thread>

#include "base/processes.h"
#include "base/text.h"
#include "capture/adapters.h"
#include "capture/programs/user_folders.h"
#include "capture/record_command.h"
#include "cli/delivery.h"
#include "config/options.h"

namespace weft {
namespace {

using Variables = std::map<std::string, std::string>;

/// How long the caller may take to join: at first, and again after exec.
constexpr Duration kJoinPatience = 10 * kSecond;
constexpr Duration kExecPatience = kSecond / 2;

void reply(const CaptureConfig& config, Variables variables) {
  if (config.adapters) variables.merge(adapter_variables());
  std::string text;
  for (const auto& [name, value] : variables) text += fmt::format("{}={}{}", name, value, '\0');
  File(dup(STDOUT_FILENO), "the program").write(text + '\0');
}

void replace_with_null(std::initializer_list<int> descriptors) {
  const int null = open("/dev/null", O_RDWR);
  if (null < 0) throw system_error("cannot open /dev/null");
  for (const int descriptor : descriptors) dup2(null, descriptor);
  if (null > STDERR_FILENO) close(null);
}

/// From here on we are nobody's child, hold nothing of the caller's, and get none of its signals.
void detach() {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw system_error("cannot start weft-agent");
  if (child > 0) _exit(0);
  // The parent is the program's child, and would be recorded as part of it.
  while (getppid() == parent) usleep(50);
  setsid();
  closefrom(STDERR_FILENO + 1);
  replace_with_null({STDIN_FILENO});
  if (fcntl(STDERR_FILENO, F_GETFD) < 0) replace_with_null({STDERR_FILENO});
}

/// Programs that name one output share one capture, or each would replace the file of the other.
/// Returns nothing if the caller has been sent to another agent.
std::optional<Ledger> join_or_claim_output(const CaptureConfig& config) {
  if (config.output.empty()) return Ledger::create();
  const std::string name = Ledger::name_for(config.output);
  for (const Timestamp limit = now() + kJoinPatience / 2; now() < limit;
       std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    if (auto ledger = Ledger::create(name)) return ledger;
    const auto folder = Ledger::peek(name, Ledger::kReady);
    if (folder && std::filesystem::exists(*folder + "/" + format::kSettingsFile)) {
      reply(config, {{format::kCaptureVariable, *folder}});
      return std::nullopt;
    }
  }
  return Ledger::create();
}

/// Tells when no process is left that could still trace.
class Vigil {
 public:
  Vigil(Capture& capture, pid_t caller) : capture_(capture), caller_(caller) {}

  bool is_over() {
    const CaptureFolder* folder = capture_.folder();
    ProgramSet& programs = capture_.programs();
    // If it was killed, it has not said so itself.
    if (folder != nullptr && !process_is_running(caller_))
      format::store<format::kOrdered>(folder->commons()->caller, 0);
    if (!std::ranges::all_of(programs, &ProgramSource::is_leaving)) {
      last_seen_ = now();
      return false;
    }
    return folder == nullptr || !process_is_running(caller_) ||
           std::ranges::any_of(
               programs, [&](const ProgramSource& program) { return program.pid() == caller_; }) ||
           now() - last_seen_ > (capture_.report().processes == 0 ? kJoinPatience : kExecPatience);
  }

 private:
  Capture& capture_;
  pid_t caller_;
  Timestamp last_seen_ = now();
};

/// Our lines for the user: printed while we have the caller's stderr, and later kept for its exit.
class Messages {
 public:
  void add(const std::string& line) {
    if (!keeping_) return warn(line);
    lines_.push_back(line);
    if (lines_.size() > kMaxKept) lines_.pop_front();
  }
  void keep_from_now() { keeping_ = true; }

  /// As many whole lines as fit in the buffer, the last ones first among them.
  std::string farewell(const std::vector<std::string>& last_lines) {
    lines_.insert(lines_.end(), last_lines.begin(), last_lines.end());
    std::string text;
    for (; !lines_.empty(); lines_.pop_back()) {
      const std::string line = fmt::format("weft: {}\n", printable(lines_.back()));
      if (line.size() + text.size() >= sizeof format::Control::farewell) break;
      text.insert(0, line);
    }
    return text;
  }

 private:
  static constexpr size_t kMaxKept = 8;

  bool keeping_ = false;
  std::deque<std::string> lines_;
};

void record_caller(const CaptureConfig& config, pid_t caller, const std::string& buffer) {
  const HeldSignals signals;
  Messages messages;
  const auto tell = [&](const std::string& line) { messages.add(line); };
  prepare_to_record(tell);
  std::optional<Ledger> ledger = buffer.empty() ? join_or_claim_output(config) : Ledger::create();
  if (!ledger) return;

  Delivery delivery(config);
  Capture capture(config,
                  {.subject = buffer.empty() ? CapturePlan::kCaller : CapturePlan::kBuffer,
                   .recording_path = delivery.recording_path(),
                   .buffer = buffer,
                   .tell = tell,
                   .attached = caller},
                  std::move(*ledger));
  Variables variables;
  if (const CaptureFolder* folder = capture.folder()) {
    variables[format::kCaptureVariable] = folder->path();
    folder->commons()->caller = static_cast<uint32_t>(caller);
    folder->beacon().light_in(caller);
    capture.ledger().note(Ledger::kReady, folder->path());
  } else {
    capture.poll();
    if (capture.report().processes == 0)
      throw Error("weft_start: its buffer could not be switched on; see weft doctor");
  }
  reply(config, variables);
  replace_with_null({STDOUT_FILENO, STDERR_FILENO});
  messages.keep_from_now();

  Vigil vigil(capture, caller);
  const Conclusion conclusion = record_until(
      capture, signals, [&] { return vigil.is_over(); },
      [&](Capture& finished) { return delivery.deliver(finished); });
  capture.dismiss(conclusion.succeeded, messages.farewell(conclusion.lines));
}

}  // namespace

int attach(std::span<char*> arguments) {
  if (arguments.empty() || arguments[0] != std::to_string(format::kBufferVersion)) {
    warn(
        "this program's libweft is of another version than weft-agent, so nothing is recorded; "
        "link it again");
    return 1;
  }
  arguments = arguments.subspan(1);
  const std::string_view kind = arguments.empty() ? "" : arguments[0];
  const bool from_code = kind == "--buffer" && arguments.size() == 4;
  const pid_t caller = getppid();
  try {
    if (!from_code &&
        (arguments.size() > 1 || (!kind.empty() && kind != "--ucp" && kind != "--dormant"))) {
      throw UsageError("attach is for libweft");
    }
    detach();
    const CaptureConfig config =
        config_from_environment(kind == "--ucp", from_code ? arguments[3] : "");
    for (const std::string& warning : config.warnings) warn(warning);
    if (kind == "--dormant" || (config.system_backend && !from_code)) {
      sweep_reusable_buffers();
      reply(config, {{"WEFT_SYSTEM", "1"}});
    } else {
      record_caller(config, caller, from_code ? arguments[1] : "");
    }
    return 0;
  } catch (const std::exception& error) {
    warn(fmt::format("{}; {}", error.what(),
                     kind == "--dormant" ? "no adapter is loaded" : "nothing is recorded"));
    return 1;
  }
}

}  // namespace weft

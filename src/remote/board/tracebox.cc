// Horizon's own procedure, for programs whose runtime traces into Perfetto.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/helper_program.h"
#include "capture/record_command.h"
#include "capture/recovery.h"
#include "capture/supervisor.h"
#include "capture/switches.h"
#include "remote/board/bpu.h"
#include "remote/board/perfetto_daemons.h"
#include "remote/board/worker.h"

namespace weft::remote {
namespace {

constexpr Duration kPumpPeriod = 100 * kMillisecond;
/// A capture's duration counts from before it is on.
constexpr Duration kStartAllowance = 2 * kSecond;

/// Sends a file on as another process writes it, and frees the memory of what has gone.
class Pump {
 public:
  Pump(const Worker& worker, std::string path) : worker_(worker), path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  uint64_t sent() const { return sent_; }

  void run() {
    if (file_.descriptor() < 0) file_ = File(open(path_.c_str(), O_RDWR | O_CLOEXEC), path_);
    if (file_.descriptor() < 0) return;
    std::error_code unknown;
    const std::filesystem::space_info space = std::filesystem::space(path_, unknown);
    was_full_ = was_full_ || (space.capacity != 0 && space.available == 0);
    std::string bytes(256 * kKiB, '\0');
    while (const size_t count = file_.read_at(sent_, std::as_writable_bytes(std::span(bytes)))) {
      worker_.send(FrameType::kTraceBytes, {bytes.data(), count});
      sent_ += count;
    }
    fallocate(file_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
              static_cast<off_t>(sent_));
  }

  /// Once the other has finished. Throws if it may have run out of room.
  void finish() {
    run();
    if (was_full_)
      throw Error(
          runtime_folder() +
          " on the board filled up, so the trace has holes; make room there, or record less");
  }

 private:
  const Worker& worker_;
  std::string path_;
  File file_;
  uint64_t sent_ = 0;
  bool was_full_ = false;
};

std::string save_config(const Worker& worker, const std::string& name, const std::string& text) {
  const std::string path = worker.scratch_folder + "/" + name;
  File::open(path, O_WRONLY | O_CREAT | O_EXCL).write(text);
  return path;
}

void require_tracebox(const std::string& tracebox) {
  try {
    run_helper({tracebox, "perfetto", "--help"});
  } catch (const LaunchError& error) {
    throw Error(
        fmt::format("{}; say where it is on the board, with --tracebox PATH", error.what()));
  }
}

struct Ending {
  int status = 0;
  /// Of the capture.
  Duration duration = 0;
  bool capture_ended_first = false;
};

/// Until it ends, or is given up at a second signal. With no command, until the first.
Ending follow_program(const Worker& worker, const std::string& ucp_config, const Daemon* capture,
                      Pump& pump) {
  const Timestamp start = now();
  Ending ending;
  const auto look = [&] {
    pump.run();
    if (ending.capture_ended_first) return;
    ending.duration = now() - start;
    ending.capture_ended_first = capture != nullptr && !capture->is_running();
  };

  if (worker.job.command.empty()) {
    warn("recording the system with tracebox; Ctrl-C ends it");
    for (std::optional<HeldSignals::Received> signal;
         !(signal && signal->asks_to_stop()) && !ending.capture_ended_first; look())
      signal = worker.signals.wait(kPumpPeriod);
    return ending;
  }
  ChildProcess child(
      worker.job.command,
      {{"HB_UCP_ENABLE_PERFETTO", "true"}, {"HB_UCP_PERFETTO_CONFIG_PATH", ucp_config}},
      worker.signals);
  Supervisor supervisor(worker.signals, child);
  for (; !child.exit_status() && supervisor.interrupts() < 2; look())
    supervisor.wait(kPumpPeriod, nullptr);
  ending.status = supervisor.status();
  return ending;
}

Ending record_in_process(const Worker& worker, Pump& pump) {
  const std::string config = save_config(
      worker, "ucp_in_process.cfg",
      fmt::format("{}\noutput_path: \"{}\"\n", worker.job.tracebox_config, pump.path()));
  const std::string json =
      fmt::format(R"({{"backend": "in_process", "trace_config": "{}"}})", config);
  const Ending ending =
      follow_program(worker, save_config(worker, "ucp.json", json), nullptr, pump);
  pump.finish();
  if (pump.sent() != 0) return ending;
  const std::string& program = worker.job.command.front();
  if (ending.status != 0)
    throw LaunchError(program + " failed before it wrote a trace", ending.status);
  throw Error(program +
              " wrote no trace: it does not use Horizon's runtime, or a script hid the HB_UCP_ "
              "variables from it");
}

Ending record_whole_system(const Worker& worker, const Ledger& ledger, Switches& switches,
                           Pump& pump) {
  PerfettoDaemons daemons(worker.job.tracebox, ledger);
  Daemon capture(
      {worker.job.tracebox, "perfetto", "--background-wait", "--txt", "-c",
       save_config(worker, "ucp_system.cfg", worker.job.tracebox_config), "-o", pump.path()},
      ledger);
  Ending ending = follow_program(
      worker, save_config(worker, "ucp.json", R"({"backend": "system"})"), &capture, pump);
  const bool has_finished = capture.stop();
  for (const std::string& failure : switches.restore()) {
    warn(failure);
    ending.status = kCaptureFailed;
  }
  pump.finish();
  if (!has_finished) throw Error("tracebox perfetto did not finish its trace, and was killed");
  if (!daemons.both_run())
    throw Error(
        "traced or traced_probes has died, so the trace is incomplete; use smaller buffers if the "
        "board is short of memory");
  if (ending.capture_ended_first &&
      ending.duration + kStartAllowance < worker.config.duration.value_or(INT64_MAX)) {
    throw Error(
        fmt::format("tracebox perfetto ended by itself after {}, so the trace is incomplete: it "
                    "has crashed, or the config has a limit",
                    format_duration(ending.duration)));
  }
  if (pump.sent() == 0)
    throw Error("tracebox perfetto wrote an empty trace; check the config's data sources");
  return ending;
}

}  // namespace

int record_with_tracebox(Worker& worker) {
  const bool is_system = worker.job.backend == Backend::kSystem;
  if (is_system) require_tracebox(worker.job.tracebox);
  for (const std::string& line : recover()) warn(line);
  // A second would use the first's daemons, and lose them when that ends.
  const std::optional<Ledger> ledger =
      is_system ? Ledger::create(Ledger::name_for("/tracebox")) : Ledger::create();
  if (!ledger) throw Error("another weft remote is using tracebox on the board; end that first");
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  std::vector<Switch>& wanted = worker.config.switches;
  if (worker.job.traces_bpu) std::ranges::move(bpu_trace_switches(), std::back_inserter(wanted));
  std::optional<Switches> switches;
  try {
    switches.emplace(wanted, *ledger);
  } catch (const Error& error) {
    const std::string_view what = error.what();
    if (!worker.job.traces_bpu || what.find("/bpu/") == what.npos) throw;
    throw Error(fmt::format("--bpu{}; it needs root, and that no program is using the BPU",
                            what.substr(what.find(':'))));
  }

  // The scratch folder is open to all, for the configs.
  const std::string private_folder = worker.scratch_folder + "/trace";
  if (mkdir(private_folder.c_str(), 0700) != 0)
    throw system_error("cannot create " + private_folder);
  Pump pump(worker, private_folder + "/ucp.pftrace");
  const Ending ending = is_system ? record_whole_system(worker, *ledger, *switches, pump)
                                  : record_in_process(worker, pump);
  worker.send(FrameType::kOutcome,
              Outcome{fmt::format("{} by {}",
                                  format_duration(std::min(
                                      ending.duration, worker.config.duration.value_or(INT64_MAX))),
                                  is_system ? "tracebox" : "the program's runtime")}
                  .encode());
  return ending.status;
}

}  // namespace weft::remote

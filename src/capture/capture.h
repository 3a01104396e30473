#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "capture/capture_report.h"
#include "capture/courtesy.h"
#include "capture/deadlines/deadline_trigger.h"
#include "capture/devices/link.h"
#include "capture/files/local_files.h"
#include "capture/files/recording.h"
#include "capture/flight_recorder.h"
#include "capture/host_clock.h"
#include "capture/ledger.h"
#include "capture/programs/capture_folder.h"
#include "capture/programs/program_set.h"
#include "capture/programs/strays.h"
#include "capture/switches.h"
#include "capture/system/system_source.h"
#include "config/capture_config.h"

namespace weft {

class SubjectSource;

/// Whose events a capture takes, and where they go.
struct CapturePlan {
  enum Subject {
    kCommand,  // that we are about to start, with its descendants
    kCaller,   // the program that started us, with its descendants
    kBuffer,   // the one that called weft_start
    kSystem,   // all that have WEFT_SYSTEM=1
    kRunning,  // `attached` and its descendants, of which those with WEFT_SYSTEM=1 give events
    kDevices,  // no program at all
  };

  Subject subject = kCommand;
  std::string recording_path;
  /// For kBuffer: its name in the user's folder.
  std::string buffer;
  /// Takes a line for the user.
  std::function<void(const std::string&)> tell;
  /// Besides the config's, with the gates that their owner has chosen.
  std::vector<std::shared_ptr<DeviceLink>> devices;
  /// In place of files at `recording_path`.
  Destination* destination = nullptr;
  /// For kCommand.
  std::vector<std::string> command;
  /// The running process that the recording is for: for kRunning, kCaller and kBuffer.
  std::optional<pid_t> attached;

  /// Its programs were not started for it, and may be other users'.
  bool wakes_programs() const { return subject == kSystem || subject == kRunning; }
};

/// One recording, from the moment programs can join until its file is complete. Whoever drives it
/// calls `poll`, and does so at once on SIGURG. Any call throws if the file cannot be written. When
/// it is destroyed, programs stop tracing, and the machine is as it was.
class Capture {
 public:
  Capture(CaptureConfig config, CapturePlan plan, Ledger ledger);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  const CaptureConfig& config() const { return config_; }
  /// Null unless the subject is a command or the caller.
  const CaptureFolder* folder() const { return dynamic_cast<const CaptureFolder*>(lobby_.get()); }
  const Ledger& ledger() const { return ledger_; }
  ProgramSet& programs() { return programs_; }

  /// Looks which of the processes that it is made for are alive.
  std::vector<pid_t> living_subjects();
  /// The command has started. Whether it crashed is for the caller to judge.
  void watch_command(pid_t pid);
  /// Programs have been asked to stop, so their ends are no crashes.
  void expect_ends() { ends_are_expected_ = true; }
  /// Keeps a snapshot around now, in ring mode.
  void trigger(const std::string& reason) { add_trigger({.time = now(), .reason = reason}); }

  /// The calling thread, which polls, gives way to the programs until `stop`. It must start no
  /// process.
  void give_way_from_now();
  /// Moves what is ready, and returns how soon to call again.
  Duration poll();
  /// It has lasted as long as it was to.
  bool is_over() const;

  /// Ends the recording. What devices hold stays there until `finish`.
  void stop();
  /// Completes the recording, which is then still to be committed.
  void finish();
  /// Lets programs go on that wait for the file, once nothing else of the capture is left.
  void dismiss(bool succeeded, std::string_view farewell);
  /// Unless the plan has a destination.
  LocalFiles& files() { return *files_; }
  /// After a failure: keeps what there is, and returns the words to add to the error.
  std::string abandon() { return files_ ? files_->abandon() : ""; }
  CaptureReport& report() { return report_; }

 private:
  std::unique_ptr<Lobby> open_lobby();
  std::vector<std::unique_ptr<SystemSource>> start_sources();
  std::vector<std::unique_ptr<SystemSource>> start_devices();
  std::vector<std::unique_ptr<SystemSource>> start_system();
  void start(Timestamp time);
  std::optional<Timestamp> start_time() const;
  std::optional<Timestamp> stop_time() const;

  void watch_new_subjects();
  void hear_programs();
  void watch_process(pid_t pid);
  void hear_family(const ProgramSource& program, const Family::News& news);
  void hear_watches(const ProgramSource& program);
  void add_trigger(const Trigger& trigger);
  uint32_t grant(format::Request::Kind wish);
  void write_snapshots(Timestamp ended_by);

  double move_programs(Timestamp time);
  void flush_everything();
  Duration pause_after(Timestamp time);
  void give_way_for(Duration pause, Timestamp time);

  // The ledger goes last, and the switches after whatever they may affect.
  Ledger ledger_;
  CaptureConfig config_;
  CapturePlan plan_;
  format::Announcement announcement_;
  CaptureReport report_;
  HostClock clock_;
  std::unique_ptr<LocalFiles> files_;
  Recording recording_;
  Switches switches_;
  DeadlineTrigger deadline_trigger_;
  /// One of `system_`, if there is a subject and anything of the system is recorded.
  SubjectSource* subjects_ = nullptr;
  std::vector<std::unique_ptr<SystemSource>> system_;
  std::unique_ptr<Lobby> lobby_;
  Courtesy courtesy_;
  ProgramSet programs_;
  std::optional<StraySearch> strays_;
  FlightRecorder flight_;

  std::optional<pid_t> command_;
  bool ends_are_expected_ = false;
  std::optional<Timestamp> end_by_program_;
  std::optional<Timestamp> end_;
  bool has_new_trigger_ = false;
  /// When programs could first join. Times to start and stop count from here.
  Timestamp ready_;
  Timestamp busy_until_;
  Timestamp next_sync_;
  Timestamp next_flush_;
  Timestamp next_drain_;
  Timestamp next_system_poll_;
};

}  // namespace weft

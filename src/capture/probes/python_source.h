#pragma once

#include <array>

#include "capture/probes/call_writer.h"
#include "capture/probes/probe_source.h"
#include "capture/probes/python_outcome.h"
#include "format/python_probes.h"

namespace weft::probes {

/// Hands the names to the Python adapter, which records the calls itself, and hears what it finds.
class PythonSource final : public ProbeSource {
 public:
  using Wish = PythonOutcome;

  /// `is_expected`: the command is known to run Python, and does not merely have the means to.
  PythonSource(const SystemContext& context, std::vector<Wish> wishes, bool is_expected);

  std::span<const Wish> wishes() const { return wishes_; }
  bool is_expected() const { return is_expected_; }

  // For the source of native functions. Each takes what the user gave.
  /// It may yet be a Python function's, so it is too early to complain of it.
  bool may_take(const std::string& text) const;
  /// The program itself has a Python function of that name, or a library's has been called.
  bool has_taken(const std::string& text) const;
  /// A native program has this function for frames, so no Python library's is meant.
  void note_program_function(const std::string& text);
  /// It is told at the end, unless Python has something better to say.
  void note_native_lack(const MissingFunction& missing);
  /// There is no such source. `reason` is empty if none was needed.
  void go_alone(const std::string& reason);

  void meet_programs_in(const std::string& folder) override;
  void start() override {}
  Timestamp poll(Timestamp time) override;
  void flush() override;
  void stop() override;
  void watch_process(pid_t /*pid*/) override {}

 private:
  void publish_least_ranks();
  void hear(Timestamp time);
  void read_note(const format::PythonNote& note);
  void note_pauses(Timestamp time);
  void check_deadlines(Timestamp time);

  std::vector<Wish> wishes_;
  bool is_expected_;
  std::function<void(const std::string&)> tell_;
  std::optional<Duration> deadline_;
  std::function<void(const Trigger&)> report_miss_;
  Subjects no_subjects_;
  CallWriter writer_;
  /// From when the capture has its folder, until it stops.
  std::shared_ptr<format::PythonProbes> shared_;

  size_t notes_read_ = 0;
  std::set<std::string> switched_off_;
  Timestamp last_heard_ = now();
  uint32_t pauses_heard_ = 0;
  /// Of one that goes on.
  std::optional<Timestamp> pause_begin_;
  bool has_told_of_pauses_ = false;
  /// For each place of an open frame: the begin of the one that was last reported.
  std::array<uint64_t, format::PythonProbes::kMostOpenFrames> reported_{};
};

}  // namespace weft::probes

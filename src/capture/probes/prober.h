#pragma once

#include <set>

#include "capture/probes/call_writer.h"
#include "capture/probes/function_choice.h"
#include "capture/probes/placements.h"
#include "capture/probes/python_source.h"
#include "capture/probes/return_places.h"

namespace weft::probes {

/// Puts probes on the chosen functions in each file that the subjects bring, and takes them off
/// again if they cost too much.
class Prober {
 public:
  /// `python` is null if no name can mean a Python function.
  Prober(const SystemContext& context, Uprobes& uprobes, Subjects& subjects, CallWriter& writer,
         PythonSource* python);

  /// Before the command starts. Throws an Error for a function that cannot be meant, or probed.
  void foresee(const Forecast& forecast);
  /// Until then, no probe is placed.
  void start() { placements_.start(); }
  /// For processes that are running already. If `is_first`, it throws as `foresee` does.
  void join(std::span<const uint32_t> pids, bool is_first);

  void note_mapped(uint32_t pid, const symbols::Mapping& mapping, Timestamp time);
  void note_fork(uint32_t pid, uint32_t parent, Timestamp time) {
    placements_.note_fork(pid, parent, time);
  }
  void note_exec(uint32_t pid);
  void note_exit(uint32_t pid);
  /// Acts on those, once all hits until `time` have been read.
  void settle(Timestamp time);

  /// Takes back the functions whose names have turned out to be Python's.
  void yield_to_python();

  /// Completes a hit, and returns whether it counts.
  bool examine(uint32_t tag, Hit& hit);
  /// Gives up the open calls whose probes have gone since the last time.
  void prune(CallTracker& calls);
  /// Whether a probe that fired too often was switched off shortly before.
  bool was_flooded_at(Timestamp time) const { return time < last_switch_off_ + kSecond; }
  /// A call's end was missed, so the next that returns to the same place should not be.
  void note_unseen_end(const OpenCall& call) { return_places_.learn(call.entry); }

  /// Tells of the functions that were never found.
  void conclude();

 private:
  void consider(const CodeFile& file);
  void place_chosen(bool is_strict);
  bool place(const Choice& choice, uint32_t function);
  void place_catchers();
  void check_lacks(bool is_final);
  void tell_of_lack(const MissingFunction& missing);
  bool may_be_python(const std::string& wish) const;
  void note_provisional(const Choice& choice, uint32_t function);
  void take_off(Purpose purpose, Timestamp time);
  bool is_confined(const symbols::Binary& file);
  Placements::Listener listen_to_placements();
  void switch_off(Purpose purpose, Timestamp time, const std::string& rate);
  void tell_once(const std::string& topic, const std::string& line);

  std::function<void(const std::string&)> tell_;
  Subjects& subjects_;
  CallWriter& writer_;
  PythonSource* python_;
  FunctionChooser chooser_;
  symbols::Binaries binaries_;
  Placements placements_;
  ReturnPlaces return_places_;
  HitBudget budget_ = HitBudget::of_all_probes();

  std::set<FileId> considered_;
  /// Since the last choice.
  std::vector<CodeFile> new_programs_;
  bool has_new_files_ = false;
  /// The files that have the C++ runtime, until there is a function to probe.
  std::vector<CodeFile> catchers_;
  bool has_probes_ = false;
  Timestamp check_lacks_at_ = kMaxTimestamp;
  /// The inodes that processes other than the subjects have mapped, and when that was looked up.
  std::set<uint64_t> shared_inodes_;
  Timestamp shared_inodes_time_ = kMinTimestamp;

  /// The functions that a Python function may still replace, each with what the user gave.
  struct Provisional {
    std::string wish;
    std::string path;
    bool is_under_python;
  };
  std::map<uint32_t, Provisional> provisional_;

  std::set<uint32_t> with_tail_calls_;
  std::set<uint32_t> off_;
  Timestamp last_switch_off_ = kMinTimestamp;
  /// For `prune`: the probes that have gone, and when.
  std::vector<std::pair<Purpose, Timestamp>> gone_;
  std::set<std::string> told_;
};

}  // namespace weft::probes

// Python's functions in call stacks.
//
// perf copies only the native stack, and Python keeps its frames elsewhere. So they are read from
// the process's memory, just after each sample (sample_reader.h) or during a look at a wait, and
// merged with the native frames when those are named (merge.h).
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "capture/stacks/python/build.h"
#include "capture/stacks/python/sample_reader.h"
#include "capture/stacks/subjects.h"
#include "capture/stacks/waits.h"

namespace weft::stacks::python {

/// For the recorder's thread. It finds which subjects run Python by the native stacks that it is
/// shown, and does nothing more until one does.
class PythonStacks {
 public:
  PythonStacks(const Subjects& subjects, Places& places, std::vector<const PerfRing*> rings,
               std::function<void(const std::string&)> tell);

  Interpreters& interpreters() { return interpreters_; }

  /// Of each stack, just after `places` has named it.
  void notice(uint32_t pid, const symbols::AddressSpace& space);
  /// The processes that have turned out to run Python since the last call.
  std::vector<uint32_t> take_newcomers() { return std::exchange(newcomers_, {}); }
  /// Forgets those that no longer do. It reads after the samples in the rings while any does, and
  /// for a while longer, since a script may start one after another. Returns whether it does.
  bool update(Timestamp time);
  void stop() { reader_.reset(); }

  /// Before the samples from `since` until now are taken out of the rings.
  void take_readings(Timestamp since);

  // Each is for the stack that was noticed last, and does nothing if Python's frames are unknown.
  void merge_sample(const PerfRecord& record, const RawStack& raw, Stack& stack);
  bool merge_look(uint32_t pid, const Reading& reading, Stack& stack);
  std::optional<Waits::LateStack> merge_switch(const PerfRecord& record, Stack stack);

 private:
  struct Process {
    /// As in `Subjects::Process`, where an exec changes it.
    Timestamp since;
    /// The id of the file that holds CPython.
    uint64_t binary = 0;
    Timestamp noticed = now();
    /// How many stacks in its evaluation loop have had no reading since then, until one has.
    std::optional<int> misses = 0;
  };

  const Process* find(uint32_t pid) const;
  void add(uint32_t pid, const Build& build, uint64_t binary, uint64_t load_offset);
  const Reading* reading_after(const PerfRecord& record);
  void complain(uint32_t pid, std::string_view reason);

  const Subjects& subjects_;
  Places& places_;
  std::vector<const PerfRing*> rings_;
  std::function<void(const std::string&)> tell_;
  /// By the id of a binary; nothing for one that is no CPython.
  std::map<uint64_t, std::optional<Build>> builds_;
  std::map<uint32_t, Process> processes_;
  std::vector<uint32_t> newcomers_;
  Timestamp wanted_until_;
  Interpreters interpreters_;
  std::optional<SampleReader> reader_;
  SampleReader::Readings readings_;
  bool has_complained_ = false;
};

}  // namespace weft::stacks::python

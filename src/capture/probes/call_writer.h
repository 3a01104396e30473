#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "capture/flight_recorder.h"
#include "capture/probes/call_tracker.h"
#include "capture/probes/subjects.h"
#include "capture/system/chunk_writer.h"
#include "capture/system/system_source.h"

namespace weft::probes {

/// A snapshot should hold the whole of a late frame, so one is given this long to end.
constexpr Duration kPatienceWithFrame = kSecond;

/// For a frame that is so far past its deadline that it may never end.
Trigger overdue_frame(const std::string& stream, int64_t number, Timestamp begin, Timestamp time);
/// `rate` is empty, or in brackets after a space.
std::string describe_switch_off(const std::string& function, const std::string& rate);

/// Writes calls, numbers those that are frames, and reports the ones that miss their deadline.
class CallWriter {
 public:
  CallWriter(const SystemContext& context, Subjects& subjects);

  /// The number for `Hit::function`, which is the same for the same names. `stream` is empty
  /// unless its calls are frames.
  uint32_t define(const std::string& name, const std::string& stream);
  const std::string& name_of(uint32_t function) const { return functions_.at(function).name; }
  bool makes_frames(uint32_t function) const { return functions_.at(function).stream != nullptr; }
  /// Those of the streams that have no frame.
  std::vector<std::string> empty_streams() const;

  void reach(Timestamp time) { chunks_.advance_to(time); }
  void begin(OpenCall& call);
  void end(const OpenCall& call, Timestamp time, format::CallEnd end);
  /// The thread has another name, or has ended.
  void forget_thread(uint32_t tid) { described_.erase(tid); }
  /// `function` is 0 for all.
  void note_gap(uint32_t function, format::ProbeGap gap, Timestamp begin, Timestamp end);
  /// At the end, when it is known which of the functions with gaps were meant.
  void report_gaps();

  /// These take back calls that turn out not to be of the function that was meant.
  void withdraw(uint32_t function);
  void withdraw_python(const std::string& function, const std::string& stream, Timestamp until);

  /// Reports a frame that is so far past its deadline that it may never end.
  void check_deadline(OpenCall& call, Timestamp time);

  /// A part of the file that lies within a call, or after a function was switched off, must tell
  /// of that too. Returns whether it is time to say so again.
  bool wants_reminders() const;
  void remind(CallTracker& calls);
  void remind_of_switch_offs();
  void flush() { chunks_.flush(); }

 private:
  struct Stream {
    int64_t frames = 0;
    bool last_missed = false;
  };

  struct Function {
    std::string name;
    std::pair<const std::string, Stream>* stream = nullptr;
  };

  void write(format::RecordType type, const OpenCall& call, Timestamp end, format::CallEnd how);
  void describe_thread(const Hit& hit);
  void report_miss(const OpenCall& call, Trigger miss);
  void define_metadata(const char* key, const std::string& value);

  ChunkWriter chunks_;
  Subjects& subjects_;
  std::optional<Duration> deadline_;
  std::function<void(const Trigger&)> report_miss_;
  std::function<void()> note_missing_calls_;
  std::map<std::string, Stream> streams_;
  std::map<std::pair<std::string, std::string>, uint32_t> numbers_;
  std::unordered_map<uint32_t, Function> functions_;
  std::map<uint32_t, Timestamp> switched_off_;
  std::set<uint32_t> with_gaps_;
  std::set<uint32_t> withdrawn_;
  /// The chunk that last told of each thread.
  std::unordered_map<uint32_t, uint32_t> described_;
  uint32_t next_reminder_chunk_ = 0;
};

}  // namespace weft::probes

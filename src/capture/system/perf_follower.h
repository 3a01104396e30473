#pragma once

#include <functional>
#include <unordered_set>
#include <vector>

#include "base/error.h"
#include "capture/system/perf_record.h"
#include "capture/system/perf_ring.h"

namespace weft {

/// Those of all its threads.
std::vector<uint32_t> children_of_process(uint32_t pid);

/// How many files the recorder may have open.
size_t descriptor_limit();

/// Keeps perf events on some threads, and on all that those go on to start. The records go to one
/// ring for each CPU. The events end with this object, or with the recorder.
class PerfFollower {
 public:
  /// Each of `events` began as `plain_perf_event`, and all or none have PERF_SAMPLE_ID. The first
  /// is made to report forks and exits. Throws an Error if perf is forbidden.
  PerfFollower(std::vector<perf_event_attr> events, uint64_t ring_bytes);

  /// Closes all events. Their last records can still be read.
  void close() { events_.clear(); }
  /// After `close`, once those have been read: nothing is followed, and these are the events.
  void start_anew(std::vector<perf_event_attr> events);

  std::vector<PerfRing>& rings() { return rings_; }
  /// Whether any ring is fuller than `share`.
  bool is_filling(double share) const;

  /// Follows every program that the recorder starts from now on, from its exec. Throws an Error.
  void follow_command();
  /// The same, but from their forks, and the calling thread too.
  void follow_recorder();

  struct Listener {
    /// Must read the rings, which tell of the threads that have inherited their events.
    std::function<void()> drain;
    /// May be empty.
    std::function<void(uint32_t pid, uint32_t tid)> followed;
    /// For the first thread that is still there, and cannot be followed.
    std::function<void(uint32_t tid, std::string_view reason, std::string_view remedy)> refused;
  };
  /// Follows a running process's threads, and its descendants but for the recorder. It does nothing
  /// for threads that are followed already, or after one of the two calls above.
  void follow_process(uint32_t pid, const Listener& listener);

  /// Shows each record up to `time` in order of time, with the index of its ring.
  void read_until(Timestamp time, const std::function<void(size_t, PerfRecord&)>& visit);
  /// For whoever reads the rings in another way, and must then add the threads that start and
  /// remove those that end. Null if there is no need.
  std::unordered_set<uint32_t>* threads() { return follows_all_ ? nullptr : &threads_; }

  /// Sends a PERF_EVENT_IOC_ request to every event, and to those that were inherited from it.
  void control(unsigned long request) const;
  /// Closes the events of threads that have ended, with all that they started.
  void forget_ended();

 private:
  void follow(uint32_t tid, bool from_exec);
  bool has_descriptors_for_a_thread() const;
  void follow_threads(uint32_t pid, const Listener& listener);
  std::optional<PerfRecord> peek(PerfRing& ring) const;

  std::vector<perf_event_attr> attributes_;
  std::vector<PerfRing> rings_;
  std::vector<File> events_;
  std::unordered_set<uint32_t> threads_;
  bool has_ids_ = false;
  bool follows_all_ = false;
  bool has_complained_ = false;
};

}  // namespace weft

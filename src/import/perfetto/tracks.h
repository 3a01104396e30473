#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/hash_map.h"
#include "import/perfetto/context.h"
#include "import/perfetto/threads.h"

namespace weft::pftrace {

struct CounterSettings {
  StringId category;
  StringId unit;
  int64_t multiplier = 1;
  bool is_incremental = false;
  bool is_cpu_time = false;

  bool operator==(const CounterSettings&) const = default;
};

/// What a descriptor's uuid stands for.
struct DescribedTrack {
  /// What cannot change when a descriptor is repeated.
  struct Identity {
    uint64_t parent = 0;
    MaybeInt pid;
    MaybeInt tid;
    std::optional<CounterSettings> counter;

    bool operator==(const Identity&) const = default;
  };

  uint64_t uuid = 0;
  Identity identity;
  StringId name;
  bool is_described = false;
  uint32_t earlier_traces = 0;
  /// Its own, or from its first event on those of its nearest ancestor.
  ProcessId process;
  ThreadId thread;
  /// From its first event on.
  TrackId track;
};

/// Tells apart the work that has an id, or just a name, in place of a descriptor.
struct AsyncKey {
  char family = 0;  // ids of different kinds of event never meet
  ProcessId process;
  StringId category;
  StringId scope;
  StringId name;
  uint64_t id = 0;

  auto operator<=>(const AsyncKey&) const = default;
};

/// The first descriptor of each uuid, for a second pass in which none comes too late.
using KnownDescriptors = std::unordered_map<uint64_t, std::string, IdHash>;

/// The tracks of one machine.
class Tracks {
 public:
  Tracks(Context& context, Threads& threads, KnownDescriptors& known)
      : context_(context), threads_(threads), known_(known) {}

  const DescribedTrack& describe(std::string_view message);
  /// Updates `process`, if that is given.
  ProcessId describe_process(std::string_view message, uint64_t uuid = 0, ProcessId process = {});
  ThreadId describe_thread(std::string_view message, uint64_t uuid = 0, uint64_t parent = 0);
  const KnownDescriptors& descriptors() const { return known_; }
  /// Whether an event needed a descriptor that came after it.
  bool had_late_descriptor() const { return had_late_descriptor_; }

  /// It stays in place, and need not be described.
  DescribedTrack& find(uint64_t uuid) {
    const auto known = by_uuid_.find(uuid);
    return known != by_uuid_.end() && known->second->is_described ? *known->second : foresee(uuid);
  }
  /// For an event at `ts`. A track without a name takes that of its first event.
  TrackId track_for(DescribedTrack& described, Timestamp ts, StringId event_name) {
    return described.track ? described.track : begin_track(described, ts, event_name);
  }
  /// Sets `process` and `thread`.
  void find_owner(DescribedTrack& described);
  TrackId async_track(const AsyncKey& key, StringId name, ProcessId process);

 private:
  DescribedTrack& entry(uint64_t uuid);
  /// Reads its descriptor now, if an earlier pass has found one.
  DescribedTrack& foresee(uint64_t uuid);
  void read_descriptor(DescribedTrack& described, std::string_view message);
  TrackId begin_track(DescribedTrack& described, Timestamp ts, StringId event_name);
  TrackId make_track(const DescribedTrack& described, StringId name);

  Context& context_;
  Threads& threads_;
  KnownDescriptors& known_;
  std::deque<DescribedTrack> described_;
  HashMap<uint64_t, DescribedTrack*> by_uuid_;
  HashSet<uint64_t> missed_;
  std::map<AsyncKey, TrackId> async_;
  bool had_late_descriptor_ = false;
};

}  // namespace weft::pftrace

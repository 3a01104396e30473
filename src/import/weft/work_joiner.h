#pragma once

#include <array>
#include <map>
#include <vector>

#include "base/hash_map.h"
#include "import/weft/clocks.h"
#include "import/weft/names.h"
#include "import/weft/record_cursor.h"
#include "import/weft/span_joiner.h"
#include "trace/builder.h"

namespace weft {

/// Where and when a record was written.
struct Stamp {
  Timestamp ts;
  ThreadId thread;
  /// In place of a thread.
  TrackId core;
};

/// Puts frames and tasks together. Their records come from any thread or process, in any order.
class WorkJoiner {
 public:
  WorkJoiner(TraceBuilder& builder, SharedNames& names, Clocks& clocks)
      : builder_(builder), names_(names), clocks_(clocks) {}

  /// The row for an id, made at its first mention. None for zero.
  FrameId frame(uint64_t id);
  TaskId task(uint64_t id);
  /// Of the records that follow. A task that a core made is known only on its clock.
  void set_clock(uint64_t clock) { clock_ = clock; }

  SpanJoiner& spans() { return spans_; }

  /// Takes a record about a frame or task that has no name id. False for other types.
  bool read(Record& record, Stamp stamp);

  /// What kRunAt, kStallAt and kSliceAt begin with.
  struct DeviceInterval {
    TaskId task;
    uint64_t engine;
    uint64_t clock;
    Ticks begin;
    Ticks end;
    Timestamp reported;
  };
  DeviceInterval read_interval(Record& record, Stamp stamp);
  /// `slice` has all but its place and time.
  void add_device_slice(const DeviceInterval& interval, const Slice& slice) {
    device_slices_.emplace_back(interval, slice);
  }

  /// Call it once the losses are known. All records between `from` and `end` have been read: what
  /// has no end there is still going on, unless it began earlier, in which case nothing is known.
  void finish(Timestamp from, Timestamp end);

 private:
  /// A start or finish, of a run or a stall.
  struct Mark {
    TaskId task;
    uint64_t engine;
    TrackId core;  // in place of that
    std::optional<StallKind> stall;
    Timestamp ts;
    bool is_end;

    auto subject() const { return std::tuple(task, engine, core, stall); }
  };

  /// Ids count up, so neighbours are kept together, where the cache has them.
  template <typename Row>
  class RowsById {
   public:
    Id<Row>& operator[](uint64_t id) { return groups_[id / kGroup][id % kGroup]; }

   private:
    static constexpr size_t kGroup = 16;
    HashMap<uint64_t, std::array<Id<Row>, kGroup>> groups_;
  };

  struct FrameEnd {
    FrameId frame;
    Timestamp ts;
    Timestamp due;  // 0 if the stream's deadline applies
  };
  struct FrameBegin {
    FrameId frame;
    uint64_t stream;
    Timestamp reported;
  };

  void begin_frame(Record& record, Stamp stamp);
  void end_frame(Record& record, Stamp stamp);
  void create_task(TaskId id, std::string_view name, uint16_t kind, Stamp stamp);
  void submit_task(TaskId id, uint64_t device, Stamp stamp);
  void enqueue_task(Record& record, Stamp stamp);
  void read_runs(Record& record, Stamp stamp);
  void name_task(Record& record);
  template <auto ts_column, auto thread_column>
  void reach_stage(TaskId id, Stamp stamp);
  void reach_stages(TaskId id, uint16_t stages, Stamp stamp);
  void add_mark(Record& record, Stamp stamp, bool is_stall, bool is_end);

  void pair_marks(std::span<const Mark> marks, Timestamp from, Timestamp end);
  void index_losses();
  Timestamp first_loss_after(Timestamp ts) const;
  void add_activity(TaskId task, TrackId track, std::optional<StallKind> stall, Timestamp ts,
                    Duration dur, bool incomplete);
  std::pair<Timestamp, Duration> to_trace_time(const DeviceInterval& interval);
  void place_device_events();
  void state_clock_uses();
  void complete_frames(Timestamp from);
  void drop_mere_mentions();

  TraceBuilder& builder_;
  SharedNames& names_;
  Clocks& clocks_;
  SpanJoiner spans_{builder_};
  uint64_t clock_ = 0;
  RowsById<Frame> frames_;
  RowsById<Task> tasks_;
  std::vector<FrameEnd> frame_ends_;
  // Names are looked up last: one that had no room in the catalogue may be in a later chunk.
  std::vector<FrameBegin> frame_begins_;
  std::vector<std::pair<TaskId, uint64_t>> task_devices_;
  std::vector<Mark> marks_;
  int64_t frames_from_the_future_ = 0;
  /// By the end of each loss, the earliest begin of it and of those that end later.
  std::map<Timestamp, Timestamp> loss_begins_;
  std::vector<std::pair<DeviceInterval, std::optional<StallKind>>> device_activities_;
  std::vector<std::pair<DeviceInterval, Slice>> device_slices_;
};

}  // namespace weft

#include "import/weft/chunk_decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "import/weft/log_text.h"

namespace weft {
namespace {

using format::ChunkHeader;
using format::RecordType;

std::string_view thread_name_of(const ChunkHeader& header) {
  return {header.thread_name, strnlen(header.thread_name, sizeof header.thread_name)};
}

bool follows(const ChunkHeader& earlier, const ChunkHeader& later) {
  if ((later.flags & format::kContinues) != 0) return true;
  if ((earlier.flags & format::kSealed) != 0) {
    return later.sequence == earlier.sequence + 1 && later.piece == 0;
  }
  return later.sequence == earlier.sequence && later.piece == earlier.piece + 1;
}

}  // namespace

void ChunkDecoder::join_block(OpenBlock& block, SourceNames& source) {
  source_ = &source;
  for (Fragment::Piece& piece : block.pieces) join_piece(*block.fragment, piece);
}

void ChunkDecoder::join_piece(Fragment& fragment, Fragment::Piece& piece) {
  const ChunkHeader header = piece.header;
  RecordedClock& clock = clocks_[header.clock];
  work_.set_clock(header.clock);
  const ClockFit& fit = clock.fit(Ticks{header.begin_ticks}, capture_start_);
  clock.note_use(Ticks{header.begin_ticks});
  clock.note_use(Ticks{header.end_ticks});
  Events events = fragment.events_of(piece);
  process_ = read_process(events);
  Writer& writer = writer_of(header, fit.to_trace_time(Ticks{header.begin_ticks}));
  adopt_context(writer, events, fit);

  // It was read on its block's clock, and as if it began after the writer's last record.
  if (piece.fit != &fit || (piece.first <= writer.ts && !writer.core)) {
    piece = fragment.read(header, piece.records, *source_, fit, writer.ts);
    events = fragment.events_of(piece).last(events.size());
  }
  const size_t first_slice = fragment.add_rows(piece, writer.track, builder_).index();
  for (const Fragment::Event& event : events) {
    if (event.open_slice) {
      const SliceId slice(first_slice + event.open_slice.index());
      writer.scopes.push_back({RecordType::kBegin, slice.index(), event.ticks});
    } else {
      join_event(writer, event, clock);
    }
  }
  if (!writer.core) writer.ts = std::max(writer.ts, piece.last);

  writer.chunk = header;
  writer.chunk_end = std::max(writer.ts, fit.to_trace_time(Ticks{header.end_ticks}));
  work_.spans().note_running(process_, writer.chunk_end);
  if (header.lost != 0) {
    const Timestamp first = fit.to_trace_time(Ticks{header.lost_begin_ticks});
    builder_.add(
        Loss{.source = source_->loss_source(builder_),
             .ts = first,
             .dur = std::max<Duration>(0, fit.to_trace_time(Ticks{header.lost_end_ticks}) - first),
             .events = static_cast<int64_t>(std::min<uint64_t>(header.lost, kMaxDuration)),
             .reason = LossReason::kBufferFull,
             .utid = writer.thread});
  }
  if ((header.flags & format::kThreadEnded) != 0) {
    close_scopes_from(writer, 0);
    if (writer.thread) system_threads_.end_program_thread(writer.thread, writer.chunk_end);
  }
}

void ChunkDecoder::join_event(Writer& writer, const Fragment::Event& event, RecordedClock& clock) {
  Record record = event.record();
  bool known = true;
  if (record.head.type == RecordType::kEventName) {
    inline_name_ = EventName::read(record, builder_);
  } else if (!format::has_time(record.head.type)) {
    known = !writer.core && names_.read(record, process_);
  } else if (writer.core) {
    known = read_core_event(writer, record, event.ticks, event.ts, clock);
  } else {
    writer.ts = event.ts;
    known = read_event(writer, record, event.ticks);
  }
  if (!known) builder_.count("record_unknown");
  if (record.is_short()) builder_.count("record_malformed");
}

ProcessId ChunkDecoder::read_process(Events& events) {
  if (events.empty() || events.front().record().head.type != RecordType::kForked ||
      !source_->process)
    return source_->process;
  Record record = events.front().record();
  events = events.subspan(1);
  const auto pid = static_cast<uint32_t>(record.word());
  return system_threads_.forked_process(source_->process, pid, record.time(),
                                        record.head.id == format::kInOtherNamespace);
}

ChunkDecoder::Writer& ChunkDecoder::writer_of(const ChunkHeader& header, Timestamp begin) {
  const auto [entry, is_new] = writers_.try_emplace({source_, header.writer});
  Writer& writer = entry->second;
  if (is_new && source_->core) {
    writer.track = writer.core = source_->core;
  } else if (is_new) {
    // A thread has another writer after exec, or for a second copy of the library.
    writer.thread = system_threads_.program_thread(process_, header.thread, begin,
                                                   (header.flags & format::kResumed) != 0);
    writer.track = builder_.track_of(writer.thread);
  } else {
    note_gap(writer, header, begin);
  }
  writer.skips = skips_;
  if (writer.core) {
    if (!is_new) warn_of_reset(writer, header, begin);
    return writer;
  }

  name_thread(writer, header, is_new);
  return writer;
}

/// By the recorder's word, or else its own, the kernel's, or that of its process, which it
/// inherits.
void ChunkDecoder::name_thread(const Writer& writer, const ChunkHeader& header, bool is_new) {
  StringId& name = builder_.at<&Thread::name>(writer.thread);
  const std::string_view own = thread_name_of(header);
  if (const auto noted = source_->threads.find(header.writer);
      is_new && noted != source_->threads.end()) {
    name = noted->second;
  } else if (!own.empty() && (is_new || own != thread_name_of(writer.chunk))) {
    name = builder_.text(own);
  } else if (!name) {
    const std::string program(process_ ? builder_[builder_[process_].name] : "");
    name = builder_.text(program.substr(0, sizeof header.thread_name - 1));
  }
}

void ChunkDecoder::note_gap(const Writer& writer, const ChunkHeader& header, Timestamp begin) {
  if (follows(writer.chunk, header) || writer.skips != skips_) return;
  const Timestamp first = std::min(writer.ts, begin);
  builder_.add(Loss{.source = source_->loss_source(builder_),
                    .ts = std::max(first, capture_start_),
                    .dur = std::max<Duration>(0, begin - std::max(first, capture_start_)),
                    .reason = gap_reason_,
                    .utid = writer.thread});
}

/// Makes the writer's open scopes those that the chunk begins with. They differ after a gap.
void ChunkDecoder::adopt_context(Writer& writer, Events& events, const ClockFit& fit) {
  size_t depth = 0;
  for (; !events.empty(); events = events.subspan(1), ++depth) {
    Record record = events.front().record();
    if (record.head.type != RecordType::kStillOpen) break;
    const auto type = static_cast<RecordType>(record.head.ticks);
    const Ticks ticks = record.ticks();
    if (depth < writer.scopes.size() && writer.scopes[depth].type == type &&
        writer.scopes[depth].ticks == ticks) {
      continue;
    }

    close_scopes_from(writer, depth);
    builder_.count("scope_begin_missing");
    writer.ts = std::max(fit.to_trace_time(ticks), writer.ts + 1);
    // Its arguments, and a name that was inline, are where it began.
    inline_name_ = {};
    open_scope(writer, type, ticks, record);
  }
  close_scopes_from(writer, depth);
}

bool ChunkDecoder::read_event(Writer& writer, Record& record, Ticks ticks) {
  const Stamp stamp{writer.ts, writer.thread, writer.core};
  switch (record.head.type) {
    case RecordType::kBegin:
    case RecordType::kFrameScope:
    case RecordType::kTaskScope: open_scope(writer, record.head.type, ticks, record); return true;
    case RecordType::kEnd:
    case RecordType::kAbandon:
      if (writer.scopes.empty()) {
        builder_.count("end_without_begin");
      } else {
        close_scope(writer, writer.ts, record.head.type == RecordType::kAbandon);
      }
      return true;
    case RecordType::kInstant: read_instant(writer, record); return true;
    case RecordType::kCounter:
      read_counter(writer, record, record.payload.read<int64_t>());
      return true;
    case RecordType::kCounterDouble:
      read_counter(writer, record, record.payload.read<double>());
      return true;
    case RecordType::kLog: read_log(writer, record); return true;
    case RecordType::kFlowBegin:
    case RecordType::kFlowStep:
    case RecordType::kFlowEnd:
      builder_.add_flow_point({record.word(), writer.ts, writer.track});
      return true;
    case RecordType::kSpanBegin:
      work_.spans().read_begin(record, name_of(record), process_, writer.ts);
      return true;
    case RecordType::kSpanEnd:
      work_.spans().read_end(record, record.head.id != 0 ? &name_of(record) : nullptr, process_,
                             writer.ts);
      return true;
    case RecordType::kTaskArgs:
      if (const TaskId task = work_.task(record.word())) {
        if (builder_[task].arg_set_id) builder_.count("task_args_replaced");
        builder_.at<&Task::arg_set_id>(task) = name_of(record).read_args(record, builder_);
      }
      return true;
    case RecordType::kSliceAt: {
      const EventName& name = name_of(record);
      const WorkJoiner::DeviceInterval interval = work_.read_interval(record, stamp);
      work_.add_device_slice(interval, {.name = name.name,
                                        .category = name.category,
                                        .arg_set_id = name.read_args(record, builder_)});
      return true;
    }
    case RecordType::kThreadSliceAt: read_thread_slice(writer, record); return true;
    default: return work_.read(record, stamp);
  }
}

/// False for what no firmware writes.
bool ChunkDecoder::read_core_event(Writer& writer, Record& record, Ticks ticks, Timestamp ts,
                                   RecordedClock& clock) {
  using enum format::RecordType;
  const RecordType type = record.head.type;
  const bool is_of_run = type == kTaskStart || type == kTaskFinish;
  const bool is_end = type == kEnd || type == kAbandon;
  const bool ends_task_scope =
      is_end && !writer.scopes.empty() && writer.scopes.back().type == kTaskScope;
  const TaskId task =
      is_of_run || type == kTaskScope ? work_.task(Record(record).word()) : writer.task;

  if (type == kTaskStart || type == kTaskScope)
    writer.causality.enter(task, is_of_run, ts, clock, builder_);
  writer.ts = writer.causality.place(ts, writer.ts, clock, builder_);
  if (type == kTaskFinish || ends_task_scope) writer.causality.leave(task, is_of_run);

  switch (type) {
    case kCounter:
    case kCounterDouble:
      if (EventName& name = name_of(record); !name.counter_track) {
        const Track core = builder_[writer.track];
        name.counter_track = builder_.counter_track(
            {}, name.category,
            builder_.text(fmt::format("{}/{} {}", builder_[core.device], builder_[core.name],
                                      builder_[name.name])));
        builder_.at<&Track::device>(name.counter_track) = core.device;
      }
      [[fallthrough]];
    case kBegin:
    case kFrameScope:
    case kTaskScope:
    case kEnd:
    case kAbandon:
    case kInstant:
    case kLog:
    case kTaskStart:
    case kTaskFinish:
    case kStallBegin:
    case kStallEnd:
    case kTaskName: return read_event(writer, record, ticks);
    default: return false;
  }
}

/// `record` is the begin, or a kStillOpen one with its ticks read.
inline void ChunkDecoder::open_scope(Writer& writer, RecordType type, Ticks ticks, Record& record) {
  uint32_t row = 0;
  if (type == RecordType::kBegin) [[likely]] {
    const EventName& name = name_of(record);
    const bool has_args = !name.keys.empty() && record.head.type == type;
    row = builder_
              .add(Slice{.ts = writer.ts,
                         .name = name.name,
                         .category = name.category,
                         .track_id = writer.track,
                         .frame_id = writer.frame,
                         .task_id = writer.task,
                         .arg_set_id = has_args ? name.read_args(record, builder_) : ArgSetId()})
              .index();
  } else if (writer.core) {
    if (type == RecordType::kFrameScope)
      row = std::exchange(writer.frame, work_.frame(record.word())).index();
    if (type == RecordType::kTaskScope)
      row = std::exchange(writer.task, work_.task(record.word())).index();
  } else if (type == RecordType::kFrameScope) {
    row = builder_.add(FrameScope{writer.ts, 0, writer.track, work_.frame(record.word())}).index();
  } else if (type == RecordType::kTaskScope) {
    row = builder_.add(TaskScope{writer.ts, 0, writer.track, work_.task(record.word())}).index();
  }
  writer.scopes.push_back({type, row, ticks});
}

inline void ChunkDecoder::close_scope(Writer& writer, Timestamp ts, bool incomplete) {
  const OpenScope scope = writer.scopes.back();
  writer.scopes.pop_back();
  const auto close = [&]<typename Row>(Id<Row> id) {
    builder_.at<&Row::dur>(id) = ts - builder_[id].ts;
  };
  if (scope.type == RecordType::kBegin) [[likely]] {
    close(SliceId(scope.row));
    if (incomplete) builder_.at<&Slice::incomplete>(SliceId(scope.row)) = 1;
  } else if (writer.core) {
    if (scope.type == RecordType::kFrameScope) writer.frame = FrameId(scope.row);
    if (scope.type == RecordType::kTaskScope) writer.task = TaskId(scope.row);
  } else if (scope.type == RecordType::kFrameScope) {
    close(Id<FrameScope>(scope.row));
  } else if (scope.type == RecordType::kTaskScope) {
    close(Id<TaskScope>(scope.row));
  }
  if (incomplete) [[unlikely]] {
    builder_.count("begin_without_end");
  }
}

/// They lasted at least until the end of the writer's last chunk.
void ChunkDecoder::close_scopes_from(Writer& writer, size_t depth) {
  while (writer.scopes.size() > depth) {
    writer.ts = std::max(writer.ts + 1, writer.chunk_end);
    close_scope(writer, writer.ts, true);
  }
}

inline EventName& ChunkDecoder::name_of(const Record& record) {
  const uint16_t id = record.head.id;
  if (id == format::kInlineName) return inline_name_;
  std::vector<EventName>& events = source_->events;
  if (id < events.size() && events[id].category) return events[id];
  EventName& made_up = source_->made_up_events[id];
  if (!made_up.category) {
    builder_.count("name_missing");
    made_up = {.category = builder_.text(""), .name = builder_.text(fmt::format("event {}", id))};
  }
  return made_up;
}

void ChunkDecoder::read_instant(const Writer& writer, Record& record) {
  const EventName& name = name_of(record);
  if (writer.thread && builder_[name.category] == "weft" && builder_[name.name] == "thread_name") {
    stated_names_[writer.thread] = builder_.text(record.text());
    return;
  }
  builder_.add(
      Instant{writer.ts, name.name, name.category, writer.track, name.read_args(record, builder_)});
}

void ChunkDecoder::read_counter(Writer& writer, Record& record, Number value) {
  EventName& name = name_of(record);
  TrackId of_forked_process;
  TrackId& track = process_ == source_->process ? name.counter_track : of_forked_process;
  if (!track) track = builder_.counter_track(process_, name.category, name.name);
  builder_.add(Counter{writer.ts, track, value});
}

void ChunkDecoder::read_log(Writer& writer, Record& record) {
  const EventName& name = name_of(record);
  const LogLevel level = read_log_level(record);
  const StringId message = builder_.text(
      format_log(std::string(builder_[name.name]).c_str(), record, name.has_narrow_long));
  const Id<Log> id = builder_.add(Log{writer.ts, writer.track, name.category, level, message});
  if (!writer.core) return;
  if (Id<Log>& last = last_logs_[writer.core]; !last || builder_[last].ts <= writer.ts) last = id;
}

void ChunkDecoder::read_thread_slice(const Writer& writer, Record& record) {
  const EventName& name = name_of(record);
  const auto tid = static_cast<uint32_t>(record.word());
  const FrameId frame = work_.frame(record.word());
  RecordedClock& clock = clocks_[record.word()];
  const Ticks begin = record.ticks();
  const auto [ts, dur] = clock.place(begin, record.ticks(), writer.ts);
  if (dur < 0) builder_.count("negative_duration_clamped");
  reported_slices_.push_back({process_,
                              tid,
                              frame,
                              {.ts = ts,
                               .dur = std::max<Duration>(0, dur),
                               .name = name.name,
                               .category = name.category,
                               .arg_set_id = name.read_args(record, builder_)}});
}

void ChunkDecoder::add_reported_slices() {
  for (auto& [process, tid, frame, slice] : reported_slices_) {
    slice.track_id =
        builder_.track_of(system_threads_.program_thread(process, tid, slice.ts, true));
    builder_.add(slice);
    if (frame) builder_.add(FrameScope{slice.ts, slice.dur, slice.track_id, frame});
  }
  reported_slices_ = {};
}

Timestamp ChunkDecoder::finish() {
  for (const auto& [thread, name] : stated_names_) builder_.at<&Thread::name>(thread) = name;
  add_reported_slices();
  Timestamp end = kEarliestRecorded;
  for (auto& [key, writer] : writers_) {
    // A dump has a second writer, for the live logs.
    if (auto& seen = key.first->last_seen; seen && writer.core)
      warn_of_last_words(writer, *std::exchange(seen, {}));
    close_scopes_from(writer, 0);
    end = std::max(end, writer.chunk_end);
  }
  return end;
}

}  // namespace weft

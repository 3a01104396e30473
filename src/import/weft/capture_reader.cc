#include "import/weft/capture_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "import/weft/chunk_decoder.h"
#include "import/weft/work_joiner.h"

namespace weft {
namespace {

using format::BlockKind;
using format::LossKind;
using format::RecordType;

/// How late a frame's begin or a device's event may be reported, for a window still to find it.
constexpr Duration kBackdateAllowance = kSecond;

LossReason reason_for(LossKind kind) {
  switch (kind) {
    case LossKind::kBufferFull: return LossReason::kBufferFull;
    case LossKind::kOverwritten: return LossReason::kOverwritten;
    case LossKind::kSignalHandler: return LossReason::kSignalHandler;
    case LossKind::kTooDeep: return LossReason::kTooDeep;
    case LossKind::kNoBuffer: return LossReason::kNoBuffer;
  }
  return LossReason::kUnknown;
}

}  // namespace

CaptureReader::CaptureReader(std::vector<Block> blocks, std::optional<uint64_t> first_damage,
                             BlockDecoder& decoder, TraceBuilder& builder)
    : blocks_(std::move(blocks)),
      fates_(blocks_.size()),
      first_damage_(first_damage),
      decoder_(decoder),
      builder_(builder),
      names_(builder, clocks_) {
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const format::BlockHeader& header = blocks_[index].header;
    if (!BlockDecoder::understands(header)) {
      builder_.count("block_unknown");
    } else if (header.kind == BlockKind::kNotes) {
      for (ByteCursor notes = decode(index).value_or(ByteCursor({})); !notes.at_end();) {
        Record record = Record::read(notes);
        if (!notes.failed() && !read_note(record, header.source)) builder_.count("record_unknown");
        if (notes.failed() || record.is_short()) builder_.count("record_malformed");
      }
    }
  }
  if (!start_) start_ = first_sync_;
}

std::optional<ByteCursor> CaptureReader::decode(size_t index) {
  const auto bytes = decoder_.decode(blocks_[index]);
  fates_[index] = bytes ? Fate::kRead : Fate::kDamaged;
  if (bytes) return ByteCursor(*bytes);
  first_damage_ = std::min(blocks_[index].offset, first_damage_.value_or(UINT64_MAX));
  return std::nullopt;
}

SourceNames& CaptureReader::source_names(uint32_t source) {
  SourceNames& names = sources_[source];
  if (!names.process && source != format::kCaptureSource)
    names.process = builder_.trace().processes.add({});
  return names;
}

bool CaptureReader::read_note(Record& record, uint32_t source) {
  switch (record.head.type) {
    case RecordType::kCapture:
      start_ = record.time();
      boot_id_ = record.text();
      return true;
    case RecordType::kCaptureEnd: end_ = record.time(); return true;
    case RecordType::kSync: {
      RecordedClock& clock = clocks_[record.word()];
      const ClockSync sync{record.ticks(), record.time(), record.time()};
      clock.add_sync(sync);
      if (source != format::kCaptureSource) return true;
      if (!first_sync_) first_sync_ = sync.before;
      last_sync_ = std::max(last_sync_, sync.before);
      return true;
    }
    case RecordType::kProcess: read_process(record, source); return true;
    case RecordType::kThreadName: {
      const uint64_t writer = record.word();
      source_names(source).threads[writer] = builder_.text(record.text());
      return true;
    }
    case RecordType::kEventName: {
      std::vector<EventName>& events = source_names(source).events;
      events.resize(std::max<size_t>(events.size(), record.head.id + 1));
      if (!events[record.head.id].category)
        events[record.head.id] = EventName::read(record, builder_);
      return true;
    }
    case RecordType::kLoss:
      losses_.push_back({source, static_cast<LossKind>(record.head.id), record.word(),
                         record.word(), record.ticks(), record.ticks()});
      return true;
    default: return names_.read(record, source_names(source).process);
  }
}

/// A process has a new source after each exec, and takes the name of the last.
void CaptureReader::read_process(Record& record, uint32_t source) {
  const std::pair identity{record.word(), record.word()};
  auto& [process, newest_source] = processes_[identity];
  if (!process) process = source_names(source).process;
  if (!process) return;
  sources_[source].process = process;
  if (source < newest_source) return;
  newest_source = source;
  Table<Process>& processes = builder_.trace().processes;
  processes.at<&Process::pid>(process) =
      static_cast<int64_t>(static_cast<uint32_t>(identity.first));
  processes.at<&Process::name>(process) = builder_.text(record.text());
  processes.at<&Process::cmdline>(process) = builder_.text(record.text());
}

Timestamp CaptureReader::time_of(uint64_t clock, Ticks ticks) {
  return clocks_[clock].fit(ticks, start()).to_trace_time(ticks);
}

uint64_t CaptureReader::choose_blocks(const Window& window, Timestamp origin) {
  uint64_t bytes = 0;
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const format::BlockHeader& header = blocks_[index].header;
    if (header.kind != BlockKind::kChunks || !BlockDecoder::understands(header)) continue;
    const Timestamp first = time_of(header.clock, Ticks{header.begin_ticks}) -
                            ((header.flags & format::kBackdated) != 0 ? kBackdateAllowance : 0);
    if (!window.touches(first - origin, time_of(header.clock, Ticks{header.end_ticks}) - origin))
      continue;
    fates_[index] = Fate::kWanted;
    bytes += header.stored_bytes;
  }
  return bytes;
}

Timestamp CaptureReader::read_chunks(const std::function<void(uint64_t)>& advance) {
  WorkJoiner work(builder_, names_, clocks_);
  ChunkDecoder chunks(builder_, clocks_, names_, work, start());
  if (std::ranges::find(losses_, LossKind::kOverwritten, &LossNote::kind) != losses_.end())
    chunks.blame_gaps_on(LossReason::kOverwritten);

  for (size_t index = 0; index < blocks_.size(); ++index) {
    const format::BlockHeader& header = blocks_[index].header;
    if (fates_[index] == Fate::kUnread && header.kind == BlockKind::kChunks) chunks.expect_gaps();
    if (fates_[index] != Fate::kWanted) continue;
    if (const auto bytes = decode(index)) chunks.read_block(*bytes, source_names(header.source));
    advance(header.stored_bytes);
  }

  const Timestamp end = std::max({chunks.finish(), end_.value_or(last_sync_), start()});
  work.finish(end);
  add_noted_losses(end);
  account_for_missing_blocks(end);
  clocks_.report(builder_);
  return end;
}

void CaptureReader::add_noted_losses(Timestamp end) {
  for (const LossNote& note : losses_) {
    const Timestamp first = time_of(note.clock, note.begin);
    // Nothing tells when a process without a buffer ended.
    const Timestamp last = note.kind == LossKind::kNoBuffer ? end : time_of(note.clock, note.end);
    const auto events = static_cast<int64_t>(std::min<uint64_t>(note.events, kMaxTimestamp));
    builder_.trace().losses.add({.ts = first,
                                 .dur = std::max<Duration>(0, last - first),
                                 .events = events != 0 ? events : MaybeInt(),
                                 .reason = reason_for(note.kind),
                                 .upid = source_names(note.source).process});
  }
}

/// What was in a missing block is known only by the blocks around it.
void CaptureReader::account_for_missing_blocks(Timestamp end) {
  Trace& trace = builder_.trace();
  const auto seconds = [&](Timestamp ts) {
    return fmt::format("{:.3f} s", static_cast<double>(ts - trace.origin) / kSecond);
  };
  uint64_t missing = 0;
  uint64_t next_number = 0;
  bool in_gap = false;
  Timestamp gap_start = start();
  Timestamp intact_until = start();
  std::optional<Timestamp> first_gap;
  Timestamp last_gap = 0;
  const auto end_gap = [&](Timestamp until) {
    last_gap = std::max(until, gap_start);
    if (!first_gap) first_gap = gap_start;
    trace.losses.add(
        {.ts = gap_start, .dur = last_gap - gap_start, .reason = LossReason::kDamaged});
    in_gap = false;
  };

  for (size_t index = 0; index < blocks_.size(); ++index) {
    const format::BlockHeader& header = blocks_[index].header;
    const uint64_t lost_here =
        header.number - next_number + (fates_[index] == Fate::kDamaged ? 1 : 0);
    next_number = uint64_t{header.number} + 1;
    missing += lost_here;
    in_gap = in_gap || lost_here != 0;
    if (header.kind != BlockKind::kChunks || fates_[index] == Fate::kDamaged) continue;
    intact_until = std::max(intact_until, time_of(header.clock, Ticks{header.end_ticks}));
    if (in_gap) end_gap(intact_until);
    gap_start = time_of(header.clock, Ticks{header.begin_ticks});
  }
  if (in_gap) end_gap(end);

  const std::string& file = blocks_.back().file->name();
  builder_.count("block_missing", static_cast<int64_t>(missing));
  if (missing != 0) {
    trace.warnings.push_back(fmt::format(
        "{} is damaged{}: {} lost, with events from about {} to {}; the rest was read", file,
        first_damage_ ? fmt::format(" at byte {}", format_count(*first_damage_)) : "",
        format_count(missing, "block"), seconds(*first_gap), seconds(last_gap)));
  }
  if (!end_) {
    trace.losses.add({.ts = intact_until,
                      .dur = std::max<Duration>(0, end - intact_until),
                      .reason = LossReason::kCut});
    trace.warnings.push_back(fmt::format(
        "{} is cut short after byte {}: events from about {} on are missing; the rest was read",
        file, format_count(blocks_.back().end()), seconds(intact_until)));
  } else if (missing == 0 && first_damage_) {
    trace.warnings.push_back(fmt::format("{} has foreign data at byte {}, which was skipped", file,
                                         format_count(*first_damage_)));
  }
}

}  // namespace weft

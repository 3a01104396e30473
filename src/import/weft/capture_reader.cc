#include "import/weft/capture_reader.h"

#include <algorithm>

#include "import/weft/chunk_decoder.h"
#include "import/weft/open_work.h"
#include "import/weft/system_decoder.h"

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
    case LossKind::kRecorderKilled:
    case LossKind::kDeviceWiped: return LossReason::kCut;
    case LossKind::kNoBuffer: return LossReason::kNoBuffer;
    case LossKind::kKernelOverrun: return LossReason::kKernelOverrun;
    case LossKind::kNotReported: return LossReason::kNotReported;
  }
  return LossReason::kUnknown;
}

}  // namespace

CaptureReader::CaptureReader(std::vector<Block> blocks, std::optional<uint64_t> first_damage,
                             BlockDecoder& decoder, TraceBuilder& builder)
    : blocks_(std::move(blocks)),
      facts_(blocks_.size()),
      wanted_(blocks_.size()),
      is_copy_(blocks_.size()),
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
        if (!notes.failed() && !read_note(record, header.source, facts_[index])) {
          builder_.count("record_unknown");
        }
        if (notes.failed() || record.is_short()) builder_.count("record_malformed");
      }
    }
  }
  if (!start_) start_ = first_sync_;
  if (kept_from_) start_ = std::max(start(), *kept_from_);
}

std::optional<ByteCursor> CaptureReader::decode(size_t index) {
  const auto bytes = decoder_.decode(blocks_[index]);
  facts_[index].damaged = !bytes;
  if (bytes) return ByteCursor(*bytes);
  first_damage_ = std::min(blocks_[index].offset, first_damage_.value_or(UINT64_MAX));
  return std::nullopt;
}

SourceNames& CaptureReader::source_names(uint32_t source) {
  SourceNames& names = sources_[source];
  if (!names.process && !names.core && !names.system && source != format::kCaptureSource) {
    names.process = builder_.add(Process{});
  }
  return names;
}

bool CaptureReader::read_note(Record& record, uint32_t source, BlockFacts& facts) {
  if (SystemNames::read(record, sources_[source].system, builder_)) return true;
  switch (record.head.type) {
    case RecordType::kCapture:
      facts.file_start = record.time();
      start_ = std::min(*facts.file_start, start_.value_or(kLatestRecorded));
      time_base_.boot_id = record.text();
      for (const SystemClock clock : std::span(kSystemClocks).subspan(1)) {
        if (!record.payload.at_end()) time_base_[clock] = static_cast<int64_t>(record.word());
      }
      return true;
    case RecordType::kCaptureEnd: facts.complete_until = end_ = record.time(); return true;
    case RecordType::kPart:
      facts.begins_part = true;
      end_.reset();
      return true;
    case RecordType::kKept:
      if (const Timestamp from = record.time(); from != Timestamp())
        kept_from_ = std::max(from, kept_from_.value_or(from));
      if (const Timestamp to = record.time(); to < kLatestRecorded)
        kept_to_ = std::min(to, kept_to_.value_or(to));
      return true;
    case RecordType::kComplete: facts.complete_until = record.time(); return true;
    case RecordType::kSync: {
      RecordedClock& clock = clocks_[record.word()];
      const ClockSync sync{record.ticks(), record.time(), record.time()};
      clock.add_sync(sync);
      if (source != format::kCaptureSource) return true;
      if (!first_sync_) first_sync_ = sync.before;
      last_sync_ = std::max(last_sync_, sync.before);
      facts.written_at = last_sync_;
      return true;
    }
    case RecordType::kProcess: read_process(record, source); return true;
    case RecordType::kCore: {
      const StringId device = builder_.text(record.text());
      sources_[source].core = builder_.engine_track(device, builder_.text(record.text()));
      return true;
    }
    case RecordType::kLastSeen:
      sources_[source].last_seen = {record.head.id == 0, record.word(), record.ticks()};
      return true;
    case RecordType::kThreadName: {
      const uint64_t writer = record.word();
      source_names(source).threads[writer] = builder_.text(record.text());
      return true;
    }
    case RecordType::kEventName: {
      std::vector<EventName>& events = source_names(source).events;
      events.resize(std::max<size_t>(events.size(), record.head.id + 1));
      if (!events[record.head.id].category) {
        events[record.head.id] = EventName::read(record, builder_);
      }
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
  builder_.at<&Process::pid>(process) = static_cast<int64_t>(static_cast<uint32_t>(identity.first));
  builder_.at<&Process::name>(process) = builder_.text(record.text());
  builder_.at<&Process::cmdline>(process) = builder_.text(record.text());
}

Timestamp CaptureReader::time_of(uint64_t clock, Ticks ticks) {
  return clocks_[clock].fit(ticks, start()).to_trace_time(ticks);
}

void CaptureReader::want_blocks(Timestamp from, Timestamp to) {
  from_ = from;
  to_ = to;
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const format::BlockHeader& header = blocks_[index].header;
    if (header.kind != BlockKind::kChunks || !BlockDecoder::understands(header) || is_copy_[index])
      continue;
    const Duration allowance = (header.flags & format::kBackdated) != 0 ? kBackdateAllowance : 0;
    const bool reaches_back = (header.flags & format::kLongAgo) != 0 ||
                              time_of(header.clock, Ticks{header.begin_ticks}) - allowance <= to;
    wanted_[index] = reaches_back && time_of(header.clock, Ticks{header.end_ticks}) >= from;
  }
}

bool CaptureReader::leave_out_copies(std::set<BlockIdentity>& known) {
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const format::BlockHeader& header = blocks_[index].header;
    is_copy_[index] =
        header.kind == BlockKind::kChunks && !blocks_[index].unpacked &&
        !known.emplace(header.payload_crc, header.begin_ticks, header.end_ticks).second;
  }
  return std::ranges::count(is_copy_, true) != 0;
}

uint64_t CaptureReader::choose_blocks(const Window& window, Timestamp origin) {
  want_blocks(window.from ? origin + *window.from : from_, window.to ? origin + *window.to : to_);
  if (window.from) {
    OpenWork open;
    for (size_t index = 0; index < blocks_.size(); ++index) {
      if (wanted_[index]) open.scan(decode(index).value_or(ByteCursor({})), clocks_, start());
    }
    want_blocks(std::min(from_, open.earliest_begin().value_or(from_)), to_);
  }

  uint64_t bytes = 0;
  for (size_t index = 0; index < blocks_.size(); ++index) {
    bytes += wanted_[index] ? blocks_[index].header.stored_bytes : 0;
  }
  return bytes;
}

bool CaptureReader::has_only_cores() const {
  return std::ranges::all_of(sources_, [](const auto& entry) {
    return entry.first == format::kCaptureSource || entry.second.core;
  });
}

Timestamp CaptureReader::read_chunks(const std::function<void(uint64_t)>& advance,
                                     std::span<CaptureReader* const> guests) {
  // The machine's events come first, so that the programs find their threads among its own.
  SystemThreads system_threads(builder_, processes_);
  const std::vector<Loss> system_losses = read_system_chunks(system_threads, advance);

  WorkJoiner work(builder_, names_, clocks_);
  Timestamp end = read_writers(work, system_threads, advance);
  for (CaptureReader* guest : guests) {
    end = std::max(end, guest->read_writers(work, system_threads, advance));
    guest->clocks_.report(builder_);
  }
  work.finish(from_, std::min(end, to_));
  // Only now, since they cut no task short.
  for (const Loss& loss : system_losses) builder_.add(loss);
  clocks_.report(builder_);
  return end;
}

Timestamp CaptureReader::read_writers(WorkJoiner& work, SystemThreads& system_threads,
                                      const std::function<void(uint64_t)>& advance) {
  ChunkDecoder chunks(builder_, clocks_, names_, work, system_threads, start());
  if (std::ranges::find(losses_, LossKind::kOverwritten, &LossNote::kind) != losses_.end()) {
    chunks.blame_gaps_on(LossReason::kOverwritten);
  }

  // Cores come last, when the host's side of their tasks is known.
  for (const bool of_cores : {false, true}) {
    for (size_t index = 0; index < blocks_.size(); ++index) {
      const format::BlockHeader& header = blocks_[index].header;
      const SourceNames& source = sources_[header.source];
      if (source.system || static_cast<bool>(source.core) != of_cores) continue;
      if (!wanted_[index] && header.kind == BlockKind::kChunks) chunks.expect_gaps();
      if (!wanted_[index]) continue;
      if (const auto bytes = decode(index)) chunks.read_block(*bytes, source_names(header.source));
      advance(header.stored_bytes);
    }
  }

  const Timestamp end = std::max({chunks.finish(), end_.value_or(last_sync_), start()});
  add_noted_losses(end);
  account_for_missing_blocks(blocks_, facts_, {start(), end, end_.has_value(), first_damage_},
                             builder_);
  return end;
}

std::vector<Loss> CaptureReader::read_system_chunks(SystemThreads& threads,
                                                    const std::function<void(uint64_t)>& advance) {
  SystemDecoder system(builder_, threads);
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const format::BlockHeader& header = blocks_[index].header;
    SourceNames& source = sources_[header.source];
    if (!wanted_[index] || !source.system) continue;
    if (const auto bytes = decode(index)) system.read_block(*bytes, source);
    advance(header.stored_bytes);
  }
  return system.finish();
}

void CaptureReader::add_noted_losses(Timestamp end) {
  for (const LossNote& note : losses_) {
    const Timestamp first = time_of(note.clock, note.begin);
    // Nothing tells when a process without a buffer ended.
    const Timestamp last = note.kind == LossKind::kNoBuffer ? end : time_of(note.clock, note.end);
    const auto events = static_cast<int64_t>(std::min<uint64_t>(note.events, kMaxDuration));
    builder_.add(Loss{.source = source_names(note.source).loss_source(builder_),
                      .ts = first,
                      .dur = std::max<Duration>(0, last - first),
                      .events = events != 0 ? events : MaybeInt(),
                      .reason = reason_for(note.kind),
                      .upid = source_names(note.source).process});
  }
}

}  // namespace weft

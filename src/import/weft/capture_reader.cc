#include "import/weft/capture_reader.h"

#include <algorithm>

#include "import/weft/chunk_decoder.h"
#include "import/weft/lead_in.h"
#include "import/weft/python_calls.h"
#include "import/weft/stack_decoder.h"
#include "import/weft/system_decoder.h"

namespace weft {
namespace {

using format::BlockKind;
using format::LossKind;
using format::RecordType;

/// How late a frame's begin or a device's event may be reported, for a window still to find it.
constexpr Duration kBackdateAllowance = kSecond;

/// Of work that began longer before a window, only the begin is read, and not all that follows it.
constexpr Duration kLongestLeadIn = kSecond;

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
      is_left_out_(blocks_.size()),
      first_damage_(first_damage),
      builder_(builder),
      names_(builder, clocks_) {
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const format::BlockHeader& header = blocks_[index].header;
    if (!BlockDecoder::understands(header)) {
      builder_.count("block_unknown");
    } else if (header.kind == BlockKind::kNotes) {
      const auto bytes = decoder.decode(blocks_[index]);
      if (!bytes) note_damage(index);
      for (ByteCursor notes(bytes.value_or(std::span<const std::byte>())); !notes.at_end();) {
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

void CaptureReader::note_damage(size_t index) {
  facts_[index].damaged = true;
  first_damage_ = std::min(blocks_[index].offset, first_damage_.value_or(UINT64_MAX));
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

const ClockFit& CaptureReader::fit_of(size_t index) {
  const format::BlockHeader& header = blocks_[index].header;
  return clocks_[header.clock].fit(Ticks{header.begin_ticks}, start());
}

/// Nobody, unless it is a block of chunks that we may read.
CaptureReader::Author CaptureReader::author_of(size_t index) const {
  const format::BlockHeader& header = blocks_[index].header;
  if (header.kind != BlockKind::kChunks || !BlockDecoder::understands(header) ||
      is_left_out_[index]) {
    return Author::kNobody;
  }
  const auto source = sources_.find(header.source);
  if (source == sources_.end()) return Author::kProgram;
  if (source->second.system) return Author::kSystem;
  return source->second.core ? Author::kCore : Author::kProgram;
}

std::vector<size_t> CaptureReader::blocks_by(Author author, bool are_wanted) const {
  std::vector<size_t> found;
  for (size_t index = 0; index < blocks_.size(); ++index) {
    if (wanted_[index] == are_wanted && author_of(index) == author) found.push_back(index);
  }
  return found;
}

/// Those that are not wanted, the latest first.
std::vector<size_t> CaptureReader::blocks_before(Timestamp ts,
                                                 std::initializer_list<Author> authors) {
  std::vector<size_t> found;
  for (size_t index = blocks_.size(); index-- > 0;) {
    if (!wanted_[index] && std::ranges::count(authors, author_of(index)) != 0 &&
        fit_of(index).to_trace_time(Ticks{blocks_[index].header.end_ticks}) < ts) {
      found.push_back(index);
    }
  }
  return found;
}

void CaptureReader::want_blocks(Author author, Timestamp from) {
  for (const size_t index : blocks_by(author, false)) {
    const format::BlockHeader& header = blocks_[index].header;
    const ClockFit& fit = fit_of(index);
    const Duration allowance = (header.flags & format::kBackdated) != 0 ? kBackdateAllowance : 0;
    const bool reaches_back = (header.flags & format::kLongAgo) != 0 ||
                              fit.to_trace_time(Ticks{header.begin_ticks}) - allowance <= to_;
    wanted_[index] = reaches_back && fit.to_trace_time(Ticks{header.end_ticks}) >= from;
  }
}

/// Work that reaches into the window needs its begin, and the tasks that were made for it since.
void CaptureReader::want_begins_of_work() {
  std::vector<size_t> chosen = blocks_by(Author::kCore, true);
  if (chosen.empty() && !names_.has_streams_or_engines()) return;
  const std::vector<size_t> earlier = blocks_before(from_, {Author::kProgram, Author::kCore});
  if (earlier.empty()) {
    from_ = kEarliestRecorded;
    return;
  }
  OpenWork open(from_);
  const auto scan = [&](OpenBlock& block) {
    if (block.chunks && open.scan(*block.chunks, fit_of(block.index))) wanted_[block.index] = true;
  };
  std::ranges::copy(blocks_by(Author::kProgram, true), std::back_inserter(chosen));
  read_blocks(blocks_, chosen, {}, scan);
  // A quiet thread's chunk reaches far back, to where a busy thread may have ended what it began.
  const Timestamp unended = open.first_begin_of_unended();
  read_blocks_while(blocks_, earlier, [&] { return open.is_lacking(); }, scan);

  from_ = std::min(unended, std::max(open.first_begin_of_ended(), from_ - kLongestLeadIn));
  for (const Author author : {Author::kProgram, Author::kCore}) want_blocks(author, from_);
}

/// A row of the scheduler's needs the events at both its ends, and a wait for a CPU also needs to
/// know where the thread ran before.
void CaptureReader::want_states_of_threads(Timestamp from) {
  std::set<uint64_t> pids;
  for (const auto& [identity, process] : processes_) pids.insert(identity.first);
  const std::vector<size_t> earlier = blocks_before(from, {Author::kSystem});
  if (!pids.empty() && !earlier.empty()) {
    LastRuns runs(from, std::move(pids));
    const auto scan = [&](OpenBlock& block) {
      if (block.chunks) runs.scan(*block.chunks, wanted_[block.index]);
    };
    read_blocks(blocks_, blocks_by(Author::kSystem, true), {}, scan);
    read_blocks_while(blocks_, earlier, [&] { return runs.is_lacking(); }, scan);
    want_blocks(Author::kSystem, runs.earliest());
  }

  // For other threads, and for the window's end, one more block of each source serves.
  std::map<uint32_t, std::pair<size_t, bool>> previous;
  for (size_t index = 0; index < blocks_.size(); ++index) {
    if (author_of(index) != Author::kSystem) continue;
    const std::pair now(index, static_cast<bool>(wanted_[index]));
    auto& before = previous.try_emplace(blocks_[index].header.source, now).first->second;
    if (before.second != now.second) wanted_[before.first] = wanted_[index] = true;
    before = now;
  }
}

void CaptureReader::want_only_slices(const HashSet<StringId>& names) {
  for (const size_t index : blocks_by(Author::kSystem, false)) is_left_out_[index] = true;
  for (auto& [number, source] : sources_) {
    for (EventName& event : source.events) {
      event.keys.clear();
      if (!names.contains(event.name)) event.name = {};
    }
  }
}

bool CaptureReader::leave_out_copies(std::set<BlockIdentity>& known) {
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const format::BlockHeader& header = blocks_[index].header;
    is_left_out_[index] =
        header.kind == BlockKind::kChunks && !blocks_[index].unpacked &&
        !known.emplace(header.payload_crc, header.begin_ticks, header.end_ticks).second;
  }
  return std::ranges::count(is_left_out_, true) != 0;
}

uint64_t CaptureReader::choose_blocks(const Window& window, Timestamp origin) {
  if (window.from) from_ = origin + *window.from;
  if (window.to) to_ = origin + *window.to;
  for (const Author author : {Author::kSystem, Author::kProgram, Author::kCore})
    want_blocks(author, from_);
  want_states_of_threads(from_);
  if (window.from) want_begins_of_work();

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

bool CaptureReader::has_switches() const {
  return std::ranges::any_of(sources_, [](const auto& entry) {
    return entry.second.system && entry.second.system->scope != format::SystemScope::kNoThreads;
  });
}

Duration CaptureReader::time_shared_with(const CaptureReader& other) const {
  return std::min(end_.value_or(last_sync_), other.end_.value_or(other.last_sync_)) -
         std::max(start(), other.start());
}

void CaptureReader::borrow_kernel_of(CaptureReader& witness) {
  // They come with their pid namespaces and starts, which tell them from others of the same pid.
  witness.processes_.insert(processes_.begin(), processes_.end());
  borrowed_threads_ = &witness.system_threads_;
}

Timestamp CaptureReader::read_chunks(const std::function<void(uint64_t)>& advance,
                                     std::span<CaptureReader* const> guests) {
  find_outer_ids();
  // The machine's events come first, so that the programs find their threads among its own.
  const std::vector<Loss> system_losses = read_system_chunks(system_threads_, advance);
  SystemThreads& system_threads = borrows_kernel() ? *borrowed_threads_ : system_threads_;

  WorkJoiner work(builder_, names_, clocks_);
  Timestamp end = read_writers(work, system_threads, advance);
  for (CaptureReader* guest : guests) {
    end = std::max(end, guest->read_writers(work, system_threads, advance));
    guest->clocks_.report(builder_);
  }
  work.finish(from_, std::min(end, to_));
  complete_python_calls(builder_);
  // Only now, since they cut no task short.
  for (const Loss& loss : system_losses) builder_.add(loss);
  clocks_.report(builder_);
  return end;
}

void CaptureReader::find_outer_ids() {
  NamespaceScan scan(processes_, sources_, builder_);
  if (!scan.is_needed()) return;
  for (const Author author : {Author::kProgram, Author::kSystem}) {
    read_blocks(blocks_, blocks_by(author, true), {}, [&](OpenBlock& block) {
      const SourceNames& source = sources_[blocks_[block.index].header.source];
      if (block.chunks) scan.scan(*block.chunks, source, fit_of(block.index));
    });
  }
  system_threads_.set_outer_ids(scan.finish());
}

/// `join` sees only the sound ones.
void CaptureReader::join_blocks(std::span<const size_t> chosen,
                                const std::function<void(OpenBlock&)>& work,
                                const std::function<void(OpenBlock&)>& join,
                                const std::function<void(uint64_t)>& advance) {
  read_blocks(blocks_, chosen, work, [&](OpenBlock& block) {
    advance(blocks_[block.index].header.stored_bytes);
    if (!block.chunks) return note_damage(block.index);
    join(block);
    builder_.count("record_malformed", block.chunks->take_malformed());
  });
}

Timestamp CaptureReader::read_writers(WorkJoiner& work, SystemThreads& system_threads,
                                      const std::function<void(uint64_t)>& advance) {
  ChunkDecoder chunks(builder_, clocks_, names_, work, system_threads, start());
  if (std::ranges::find(losses_, LossKind::kOverwritten, &LossNote::kind) != losses_.end()) {
    chunks.blame_gaps_on(LossReason::kOverwritten);
  }

  // Cores come last, when the host's side of their tasks is known.
  for (const Author author : {Author::kProgram, Author::kCore}) {
    const std::vector<size_t> chosen = blocks_by(author, true);
    // These are looked up first, since the join changes the maps that hold them.
    std::vector<std::pair<const SourceNames*, const ClockFit*>> contexts(blocks_.size());
    for (const size_t index : chosen)
      contexts[index] = {&sources_[blocks_[index].header.source], &fit_of(index)};
    const auto read = [&](OpenBlock& block) {
      const auto [source, fit] = contexts[block.index];
      for (format::ChunkHeader header{}; block.chunks->next_chunk(header);)
        block.pieces.push_back(block.fragment->read(header, *block.chunks, *source, *fit));
    };
    size_t next = 0;
    const auto join = [&](OpenBlock& block) {
      for (; next < block.index; ++next) {
        const format::BlockHeader& header = blocks_[next].header;
        if (!wanted_[next] && header.kind == BlockKind::kChunks && !sources_[header.source].system)
          chunks.expect_gaps();
      }
      chunks.join_block(block, source_names(blocks_[block.index].header.source));
    };
    join_blocks(chosen, read, join, advance);
  }

  const Timestamp end = std::max({chunks.finish(), end_.value_or(last_sync_), start()});
  add_noted_losses(end);
  account_for_missing_blocks(blocks_, facts_, {start(), end, end_.has_value(), first_damage_},
                             builder_);
  return end;
}

std::vector<Loss> CaptureReader::read_system_chunks(SystemThreads& threads,
                                                    const std::function<void(uint64_t)>& advance) {
  const auto names_of = [&](size_t index) -> const SourceNames& {
    return sources_[blocks_[index].header.source];
  };
  std::vector<size_t> of_events;
  std::vector<size_t> of_stacks;
  for (const size_t index : blocks_by(Author::kSystem, true))
    (names_of(index).system->stacks ? of_stacks : of_events).push_back(index);

  SystemDecoder system(builder_, threads);
  const auto join = [&](OpenBlock& block) {
    system.read_block(*block.chunks, names_of(block.index));
  };
  join_blocks(of_events, {}, join, advance);
  std::vector<Loss> losses = system.finish();

  StackDecoder stacks(builder_, threads);
  const auto join_stacks = [&](OpenBlock& block) {
    stacks.read_block(*block.chunks, *names_of(block.index).system);
  };
  join_blocks(of_stacks, {}, join_stacks, advance);
  stacks.finish();
  return losses;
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

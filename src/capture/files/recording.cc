#include "capture/files/recording.h"

#include <algorithm>
#include <ctime>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace weft {
namespace {

using namespace format;

/// Even beside a tiny ring, some seconds of the kernel's events.
constexpr uint64_t kLeastHistory = 4 * kMiB;
/// Room for the notes that end a file.
constexpr uint64_t kClosingBytes = kKiB;

/// Read between two readings of trace time, which are some tens of nanoseconds apart.
Duration lead_over_trace_time(clockid_t clock) {
  timespec time{};
  const Timestamp before = now();
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec - std::midpoint(before.ns(), now().ns());
}

}  // namespace

Recording::Recording(const CaptureConfig& config, Destination& destination, HostClock& clock,
                     Ledger& ledger, CaptureReport& report)
    : config_(config),
      destination_(destination),
      clock_(clock),
      ledger_(ledger),
      report_(report),
      boot_id_(trim(read_small_file("/proc/sys/kernel/random/boot_id").value_or(""))),
      holding_(config.mode == BufferMode::kRing || config.start_on),
      history_(std::max(config.buffer_bytes, kLeastHistory)),
      writer_([&destination](std::span<const std::byte> block) { destination.write(block); }),
      part_start_(report.launch) {
  write_opening(writer_, opening_notes(part_start_));
  opening_bytes_ = writer_.bytes_written();
}

Notes Recording::opening_notes(Timestamp start) const {
  Notes notes;
  Draft capture(RecordType::kCapture);
  capture.payload().word(static_cast<Word>(start.ns())).text(boot_id_.c_str());
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_REALTIME}) {
    capture.payload().word(static_cast<Word>(lead_over_trace_time(clock)));
  }
  notes.add(capture);
  if (config_.deadline) notes.add_metadata("deadline", std::to_string(*config_.deadline).c_str());
  // Two, so that any file has the counter's rate.
  notes.add_sync(clock_.first_sync());
  notes.add_sync(clock_.sync());
  if (late_start_ || early_end_) {
    notes.add_times(RecordType::kKept,
                    {late_start_.value_or(Timestamp()), early_end_.value_or(kMaxTimestamp)});
  }
  return notes;
}

void Recording::write_notes(BlockSink& writer, uint32_t source, const Notes& notes) {
  if (!notes.words.empty()) writer.add(encode_notes(source, notes.words));
}

void Recording::write_definitions(BlockSink& writer, uint32_t source) {
  const auto known = known_.find(source);
  if (known != known_.end()) write_notes(writer, source, {known->second.definitions.notes()});
}

void Recording::write_opening(BlockSink& writer, const Notes& notes) {
  write_notes(writer, kCaptureSource, notes);
  for (const auto& [source, known] : known_) {
    if (!known.closed) write_definitions(writer, source);
  }
}

void Recording::write_closing(BlockSink& writer, Timestamp start, Timestamp end) {
  // The start once more, in case the first block is damaged.
  Notes notes = opening_notes(start);
  notes.add_times(RecordType::kCaptureEnd, {end});
  write_notes(writer, kCaptureSource, notes);
}

void Recording::write_deferrals(BlockSink& writer, Timestamp from, Timestamp to) {
  for (const auto& [source, since] : deferrals_) {
    if (since >= to) continue;
    write_definitions(writer, source);
    Notes notes;
    notes.add_loss(LossKind::kNotReported, 0, std::max(from, since), to);
    write_notes(writer, source, notes);
  }
}

size_t Recording::batch_bytes() const {
  const uint64_t limit =
      std::min(config_.part_bytes.value_or(UINT64_MAX), config_.size_cap.value_or(UINT64_MAX));
  return std::min<uint64_t>(BlockSink::batch_bytes(), limit / 4);
}

void Recording::keep_definition(uint32_t source, std::span<const Word> note) {
  known_[source].definitions.add(note);
}

void Recording::keep_sync(uint32_t source, const Sync& sync) {
  known_[source].definitions.add(sync);
}

void Recording::repeat_definitions(uint32_t source) {
  if (!holding_ && !config_.part_bytes && !config_.size_cap) write_definitions(writer_, source);
}

void Recording::close_source(uint32_t source) noexcept {
  const auto known = known_.find(source);
  if (known == known_.end()) return;
  known->second.closed = true;
  if (!history_.has_blocks_of(source)) known_.erase(known);
}

void Recording::add(const EncodedBlock& block) {
  if (!holding_) return write(block);
  const BlockHeader& header = block.header;
  if (block.has_chunks()) {
    if (!system_sources_.contains(header.source) && !std::exchange(has_held_events_, true))
      ledger_.note(Ledger::kHeldEvents, "");
    history_.add({block, clock_.time_of(header.clock, header.begin_ticks),
                  clock_.time_of(header.clock, header.end_ticks)});
  } else {
    history_.add({block, now(), now()});
  }
}

bool Recording::is_over_limit(const EncodedBlock& block) {
  if (config_.size_cap &&
      writer_.bytes_written() + block.size() + kClosingBytes > *config_.size_cap) {
    report_.reached_cap = true;
  }
  if (config_.mode == BufferMode::kFill && system_sources_.contains(block.header.source)) {
    system_bytes_ += block.size();
    if (system_bytes_ > std::max(config_.buffer_bytes, kLeastHistory)) return true;
  }
  return report_.reached_cap;
}

void Recording::write(const EncodedBlock& block) {
  const BlockHeader& header = block.header;
  if (is_over_limit(block)) {
    if (!block.has_chunks()) return;
    return report_.left_out.add("in the recorder", block.events,
                                clock_.time_of(header.clock, header.begin_ticks),
                                clock_.time_of(header.clock, header.end_ticks));
  }
  if (config_.part_bytes && writer_.bytes_written() > opening_bytes_ &&
      writer_.bytes_written() + block.size() + kClosingBytes > *config_.part_bytes) {
    end_part();
  }
  writer_.add(block);
  (system_sources_.contains(header.source) ? report_.system_events : report_.events) +=
      block.events;
}

void Recording::start(Timestamp time) {
  late_start_ = time;
  write_notes(writer_, kCaptureSource, opening_notes(part_start_));
  if (config_.mode != BufferMode::kRing) release_history();
}

void Recording::note_complete(Timestamp time) {
  if (holding_) return;
  Notes notes;
  notes.add_times(RecordType::kComplete, {time});
  write(encode_notes(kCaptureSource, notes.words));
  destination_.hasten();
}

void Recording::note_clock() {
  Notes notes;
  notes.add_sync(clock_.sync());
  add(encode_notes(kCaptureSource, notes.words));
}

void Recording::trim_history(std::optional<Timestamp> needed_from) {
  if (!holding_) return;
  history_.trim(needed_from);
  std::erase_if(known_, [&](const auto& known) {
    return known.second.closed && !history_.has_blocks_of(known.first);
  });
}

Notes Recording::forgotten_events(Timestamp from) const {
  Notes notes;
  if (const auto until = history_.forgotten_until(); until && *until >= from) {
    notes.add_loss(LossKind::kOverwritten, 0, from, *until);
  }
  return notes;
}

void Recording::write_history() {
  const Timestamp from = std::max(part_start_, late_start_.value_or(Timestamp()));
  const Notes forgotten = forgotten_events(from);
  if (!forgotten.words.empty()) {
    report_.loss(LossKind::kOverwritten)
        .add("in the recorder", 0, from, history_.forgotten_until().value_or(from));
  }
  write_notes(writer_, kCaptureSource, forgotten);
  for (const auto& [source, known] : known_) write_definitions(writer_, source);
  history_.for_each(late_start_.value_or(Timestamp()), kMaxTimestamp,
                    [&](const EncodedBlock& block) { write(block); });
  history_.clear();
  trim_history({});
}

void Recording::release_history() {
  if (holding_) write_history();
  holding_ = false;
}

uint32_t Recording::write_snapshot(Timestamp from, Timestamp to, Timestamp trigger,
                                   const std::string& reason) {
  from = std::max({from, part_start_, late_start_.value_or(Timestamp())});
  return destination_.add_snapshot(false, [&](BlockSink& writer) {
    Notes notes = opening_notes(from);
    notes.add_times(RecordType::kKept, {from, to});
    notes.add_metadata("trigger", reason.c_str());
    notes.add_metadata("trigger_ts", std::to_string(trigger.ns()).c_str());
    notes.add(forgotten_events(from).words);
    write_notes(writer, kCaptureSource, notes);

    std::set<uint32_t> defined;
    history_.for_each(from, to, [&](const EncodedBlock& block) {
      if (defined.insert(block.header.source).second)
        write_definitions(writer, block.header.source);
      writer.add(block);
    });
    write_deferrals(writer, from, to);
    write_closing(writer, from, to);
  });
}

uint32_t Recording::write_copy() {
  if (holding_) return write_snapshot({}, now(), now(), "weft_snapshot");
  if (!destination_.can_split()) throw Error("a snapshot needs an ordinary file as the output");
  return destination_.add_snapshot(true, [&](BlockSink& writer) {
    write_deferrals(writer, part_start_, now());
    write_closing(writer, part_start_, now());
  });
}

bool Recording::wants_rotation() const {
  if (!config_.part_bytes || writer_.bytes_written() <= opening_bytes_) return false;
  const uint64_t margin = std::min(*config_.part_bytes / 4, 512 * kKiB);
  return writer_.bytes_written() + margin > std::max(*config_.part_bytes, 2 * opening_bytes_);
}

uint32_t Recording::rotate() {
  if (!destination_.can_split()) return 0;
  if (holding_) write_history();
  return end_part();
}

uint32_t Recording::end_part() {
  const Timestamp time = now();
  write_closing(writer_, part_start_, time);
  const uint32_t number = destination_.end_part();
  writer_.count_anew();
  part_start_ = time;
  system_bytes_ = 0;
  Notes notes = opening_notes(part_start_);
  notes.add_times(RecordType::kPart, {});
  write_opening(writer_, notes);
  opening_bytes_ = writer_.bytes_written();
  return number;
}

void Recording::finish(Timestamp end) {
  for (const uint32_t source : system_sources_) repeat_definitions(source);
  if (const CaptureReport::Loss& left_out = report_.left_out; left_out.events != 0) {
    Notes notes;
    notes.add_loss(LossKind::kBufferFull, left_out.events, left_out.begin, left_out.end);
    write_notes(writer_, kCaptureSource, notes);
  }
  write_closing(writer_, part_start_, end);

  report_.duration = report_.started ? std::min(end, early_end_.value_or(end)) - report_.start : 0;
}

}  // namespace weft

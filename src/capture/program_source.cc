#include "capture/program_source.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "format/ring.h"

namespace weft {
namespace {

using namespace format;

template <size_t size>
std::string text_of(const char (&field)[size]) {
  return {field, strnlen(field, size)};
}

bool is_our_pid_namespace(uint64_t inode) {
  struct stat ours{};
  return stat("/proc/self/ns/pid", &ours) == 0 && ours.st_ino == inode;
}

}  // namespace

ProgramSource::ProgramSource(const std::string& path, uint32_t source,
                             const CaptureContext& context)
    : context_(context),
      buffer_(path, context.settings.mode),
      process_(buffer_->header().process),
      shares_our_pids_(is_our_pid_namespace(process_.pid_namespace)),
      stream_(context.writer, source) {
  note_process();
  if (buffer_->slot_count() < context.settings.slot_count) {
    std::optional<uint64_t>& least = context.report.shrunk_buffer_bytes;
    least = std::min<uint64_t>(least.value_or(UINT64_MAX),
                               uint64_t{buffer_->slot_count()} * kSlotBytes);
  }
}

bool ProgramSource::is_alive() {
  const uint64_t ticks = context_.clock.ticks();
  if (!buffer_.has_writer()) return false;
  alive_ticks_ = ticks;
  return true;
}

double ProgramSource::poll() {
  syncs_.copy_new(*buffer_, stream_);
  if (buffer_->mode() != Mode::kStream) return 0;
  return static_cast<double>(take_slots(Take::kFullSlots)) / buffer_->slot_count();
}

void ProgramSource::flush() {
  if (buffer_->mode() == Mode::kStream) {
    take_slots(Take::kAllSlots);
    note_tallies();
  }
  syncs_.flush(stream_);
  write_batch();
}

void ProgramSource::finish() {
  take_slots(Take::kAllSlotsForTheLastTime);
  note_tallies();
  syncs_.copy_new(*buffer_, stream_);
  syncs_.flush(stream_);
  write_batch();

  // Once more, so that one damaged block does not cost every event its name.
  note_process();
  names_ = {};
  write_batch();

  for (size_t i = 0; i < context_.settings.rule_count; ++i) {
    if (load<kRelaxed>(buffer_->header().settings.rules[i].matched) != 0) {
      context_.report.rule_matched[i] = true;
    }
  }
}

size_t ProgramSource::take_slots(Take take) {
  const uint64_t stamps = load<kAcquire>(buffer_->header().stamps);
  std::vector<std::pair<uint64_t, uint32_t>> slots;
  for (uint32_t index = 0; index < buffer_->slot_count(); ++index) {
    const uint64_t state = load<kAcquire>(buffer_->slot(index).state);
    const bool wanted =
        phase_of(state) == kFull || (phase_of(state) == kOpen && take != Take::kFullSlots);
    if (wanted && stamp_of(state) < stamps) slots.emplace_back(stamp_of(state), index);
  }
  std::ranges::sort(slots);

  for (const auto& [stamp, index] : slots) {
    take_slot(index, stamp, take);
    if (!stream_.batch_is_full()) continue;
    const bool behind = take != Take::kAllSlotsForTheLastTime &&
                        load<kRelaxed>(buffer_->header().available) < buffer_->slot_count() / 2;
    context_.writer.set_hurry(behind);
    write_batch();
    context_.writer.set_hurry(false);
  }
  return slots.size();
}

void ProgramSource::take_slot(uint32_t index, uint64_t stamp, Take take) {
  const bool full = phase_of(load<kAcquire>(buffer_->slot(index).state)) == kFull;
  Word copy[kSlotWords];
  const size_t words = copy_slot(*buffer_, index, stamp, copy);
  if (full && buffer_->mode() == Mode::kStream) release_slot(*buffer_, index);

  OpenSlot& slot = open_slots_[index];
  if (slot.stamp != stamp) slot = {.stamp = stamp};
  slot.splitter.take({copy, words}, alive_ticks_, take == Take::kAllSlotsForTheLastTime,
                     [&](const ChunkHeader& chunk, auto context, auto records) {
                       stream_.add_chunk(chunk, context, records);
                       if ((chunk.flags & kSealed) == 0) note_thread_name(chunk, slot);
                       if (chunk.lost == 0) return;
                       context_.report.loss(LossKind::kBufferFull)
                           .add("on thread " + text_of(chunk.thread_name), chunk.lost,
                                chunk.lost_begin_ticks, chunk.lost_end_ticks);
                     });
  if (full) open_slots_.erase(index);
}

/// A thread reads its own name only at its first event and its exit.
void ProgramSource::note_thread_name(const ChunkHeader& chunk, OpenSlot& slot) {
  if (!shares_our_pids_) return;
  std::string name =
      read_small_file(fmt::format("/proc/{}/task/{}/comm", process_.pid, chunk.thread))
          .value_or("");
  if (name.ends_with('\n')) name.pop_back();
  if (name.empty() ||
      name == (slot.thread_name.empty() ? text_of(chunk.thread_name) : slot.thread_name) ||
      !buffer_.has_writer()) {
    return;
  }
  Draft note(RecordType::kThreadName);
  note.payload().word(chunk.writer).text(name.c_str());
  stream_.add_note(note);
  slot.thread_name = std::move(name);
}

void ProgramSource::note_process() {
  Draft note(RecordType::kProcess);
  note.payload()
      .word(process_.pid)
      .word(process_.pid_namespace << 32 ^ process_.start_time)
      .text(process_.name, sizeof process_.name)
      .text(process_.command, sizeof process_.command);
  stream_.add_note(note);
}

void ProgramSource::note_tallies() {
  for (const LossKind kind : {LossKind::kBufferFull, LossKind::kOverwritten,
                              LossKind::kSignalHandler, LossKind::kTooDeep}) {
    Tally& shared = buffer_->tally(kind);
    Tally& taken = tallies_taken_[static_cast<size_t>(kind)];
    const uint64_t count = load<kOrdered>(shared.count);
    if (count <= taken.count) continue;
    uint64_t begin = exchange(shared.begin_ticks, 0);
    const uint64_t end = std::max(begin, load<kRelaxed>(shared.end_ticks));
    if (begin == 0) begin = taken.end_ticks;
    if (kind == LossKind::kOverwritten) begin = process_.join_ticks;

    const uint64_t events = counts_events(kind) ? count - taken.count : 0;
    stream_.add_loss(kind, events, context_.clock.id(), begin, end);
    context_.report.loss(kind).add("in process " + text_of(process_.name), events, begin, end);
    taken = {count, begin, end};
  }
}

void ProgramSource::write_batch() {
  // After the chunks were copied: an event is published after its name.
  names_.copy_new(*buffer_, stream_);
  stream_.flush();
}

}  // namespace weft

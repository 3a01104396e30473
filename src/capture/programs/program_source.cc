#include "capture/programs/program_source.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "capture/system/origins.h"
#include "format/buffer_notes.h"

namespace weft {
namespace {

using namespace format;

/// How far ahead we reserve at most, unless the program cannot get memory by itself.
constexpr uint32_t kLongLeadSlots = 256;

template <size_t size>
std::string text_of(const char (&field)[size]) {
  return {field, strnlen(field, size)};
}

void keep_least(std::optional<uint64_t>& least, uint32_t slots) {
  least = std::min<uint64_t>(least.value_or(UINT64_MAX), uint64_t{slots} * kSlotBytes);
}

}  // namespace

ProgramSource::ProgramSource(MappedBuffer buffer, uint32_t source, const CaptureContext& context)
    : context_(context),
      buffer_(std::move(buffer)),
      process_(buffer_->header().process),
      clock_(load<kRelaxed>(buffer_->header().settings.clock) == kCounterClock ? kCounterClock
                                                                               : kTraceClock),
      shares_our_pids_(process_.pid_namespace == context.announcement.orders.pid_namespace),
      stream_(context.sink, source),
      slots_(*buffer_, context.announcement.settings.mode),
      family_(buffer_, pid()),
      requests_read_(load<kAcquire>(buffer_->control().requests_taken)),
      flushed_ticks_(process_.join_ticks) {
  store<kRelaxed>(buffer_->control().source, source);
  Draft note(RecordType::kProcess);
  pack_process(process_, note.payload());
  stream_.add_definition(note);
}

std::optional<pid_t> ProgramSource::pid() const {
  return shares_our_pids_ ? std::optional(static_cast<pid_t>(process_.pid)) : std::nullopt;
}

std::optional<pid_t> ProgramSource::outer_pid() const {
  return shares_our_pids_ ? pid() : find_outer_pid(process_.pid_namespace, process_.pid);
}

std::string ProgramSource::name() const { return text_of(process_.name); }

void ProgramSource::begin_anew() {
  // Those that ended while it was dormant are no news.
  family_.look(0);
  family_.forget_children();
  flushed_ticks_ = read_ticks(clock_);
  slots_.skip_everything(flushed_ticks_);
  store<kOrdered>(buffer_->control().started_ns, 0);
  store<kOrdered>(buffer_->control().stopped_ns, 0);
  reset_gates(*buffer_);
}

Commons& ProgramSource::commons() const {
  return context_.commons != nullptr ? *context_.commons : buffer_->control().commons;
}

Family::News ProgramSource::check() {
  const uint64_t ticks = read_ticks(clock_);
  Family::News news = family_.look(alive_ticks_);
  if (is_alive()) alive_ticks_ = ticks;
  thread_names_.look(*buffer_, family_, false, stream_);
  return news;
}

bool ProgramSource::is_leaving() const {
  const Control& control = buffer_->control();
  const bool tells_presence =
      load<kOrdered>(control.has_forked) != 0 && load<kRelaxed>(control.reusable) == 0;
  return tells_presence ? !buffer_.has_presence() : load<kOrdered>(control.exited) != 0;
}

bool ProgramSource::is_confined() const {
  return load<kRelaxed>(buffer_->control().has_confined) != 0;
}

uint32_t ProgramSource::capacity() const {
  const int64_t slots = int64_t{std::max(buffer_->slots_in_use(), buffer_->slots_reserved())} +
                        std::max(0, load<kRelaxed>(commons().spare_slots));
  return static_cast<uint32_t>(
      std::max<int64_t>(std::min<int64_t>(slots, buffer_->slot_limit()), 1));
}

void ProgramSource::reserve_ahead() {
  const uint32_t in_use = buffer_->slots_in_use();
  const uint32_t growth = in_use - std::min(in_use, std::exchange(slots_in_use_seen_, in_use));
  const auto spare = static_cast<uint32_t>(std::max(0, load<kRelaxed>(commons().spare_slots)));
  const uint32_t lead = is_confined() ? std::max({kLongLeadSlots, spare / 16, 2 * in_use})
                                      : kLeadSlots + std::min(2 * growth, kLongLeadSlots);
  if (buffer_->slots_reserved() >= in_use + lead / 2) return;
  // In steps, so that a program which is already writing can use each at once.
  const uint32_t goal = std::min(in_use + lead, context_.announcement.settings.slot_count);
  for (uint32_t slots = std::max(in_use, buffer_->slots_reserved()); slots < goal;)
    buffer_.reserve(slots = std::min(slots + kLongLeadSlots / 4, goal), commons());
}

/// A process that is killed as it posts one must not block the queue for the rest of its family.
bool ProgramSource::next_request_is_abandoned() {
  if (load<kRelaxed>(buffer_->control().requests_made) == requests_read_) return false;
  if (!request_missing_since_) request_missing_since_ = now();
  return now() - *request_missing_since_ > kSecond && std::exchange(request_missing_since_, {});
}

std::vector<Request> ProgramSource::read_requests() {
  Control& control = buffer_->control();
  std::vector<Request> requests;
  while (requests.size() < kRequests) {
    const Request& next = control.requests[requests_read_ % kRequests];
    if (load<kAcquire>(next.serial) != requests_read_ + 1) {
      if (!next_request_is_abandoned()) break;
      ++requests_read_;
      continue;
    }
    request_missing_since_.reset();
    requests.push_back(next);
    requests.back().serial = ++requests_read_;
  }
  if (load<kRelaxed>(control.requests_refused) != 0) {
    context_.report.triggers_ignored += exchange(control.requests_refused, 0);
  }
  return requests;
}

void ProgramSource::acknowledge() const {
  store<kRelease>(buffer_->control().requests_taken, requests_read_);
}

void ProgramSource::answer(const Request& request, uint32_t file_number) const {
  store<kRelease>(buffer_->control().answers[(request.serial - 1) % kRequests],
                  uint64_t{request.serial} << 32 | file_number);
}

double ProgramSource::take_full_slots() {
  return static_cast<double>(take_slots(SlotReader::Take::kFullSlots)) / capacity();
}

void ProgramSource::take_short_lives() {
  if (load<kRelaxed>(buffer_->control().has_forked) != 0 &&
      take_slots(SlotReader::Take::kShortLives) != 0)
    write_batch();
}

void ProgramSource::flush() {
  const uint64_t earlier = std::exchange(flushed_ticks_, read_ticks(clock_));
  thread_names_.look(*buffer_, family_, true, stream_);
  take_slots(SlotReader::Take::kAllSlots);
  note_tallies(earlier);
  syncs_.copy_new(*buffer_, stream_);
  syncs_.flush(stream_);
  write_batch();
}

void ProgramSource::finish() {
  thread_names_.look(*buffer_, family_, true, stream_);
  take_slots(SlotReader::Take::kAllSlotsForTheLastTime);
  note_shortage();
  note_tallies(flushed_ticks_);
  if (const auto since = deferred_since())
    note_unreported(static_cast<uint64_t>(since->ns()), read_ticks(kTraceClock));
  if (!buffer_.is_whole()) {
    ++context_.report.unreadable_buffers;
    stream_.add_loss(LossKind::kNoBuffer, 0, clock_, flushed_ticks_, flushed_ticks_);
  }
  syncs_.copy_new(*buffer_, stream_);
  syncs_.flush(stream_);
  write_batch();
  stream_.repeat_definitions();

  const Control& control = buffer_->control();
  if (load<kRelaxed>(control.triggered_in_vain) != 0) context_.report.triggered_in_vain = true;
  for (size_t i = 0; i < context_.announcement.orders.engine_filter_count; ++i) {
    if (load<kRelaxed>(control.orders.engine_filters[i].matched) != 0)
      context_.report.engine_rule_matched[i] = true;
  }
  for (size_t i = 0; i < context_.announcement.settings.rule_count; ++i) {
    if (load<kRelaxed>(buffer_->header().settings.rules[i].matched) != 0)
      context_.report.rule_matched[i] = true;
  }
}

size_t ProgramSource::take_slots(SlotReader::Take take) {
  const bool streaming = context_.announcement.settings.mode == Mode::kStream;
  const auto emit = [this](const ChunkHeader& chunk, auto context, auto records) {
    add_chunk(chunk, context, records);
  };
  const auto write_if_due = [&] {
    if (!stream_.batch_is_full() && !slots_.holds_too_many(capacity())) return;
    const bool behind = streaming && take != SlotReader::Take::kAllSlotsForTheLastTime &&
                        slots_waiting(*buffer_) > capacity() / 2;
    context_.sink.set_hurry(behind);
    write_batch();
    context_.sink.set_hurry(false);
  };
  const size_t taken = slots_.take(take, alive_ticks_, emit, write_if_due);
  write_if_due();
  return taken;
}

/// A wild time would stretch the whole trace, and with it what others had not finished.
uint64_t ProgramSource::plausible(uint64_t ticks) const {
  if (!context_.is_system_wide || ticks == 0) return ticks;
  const Sync& launch = context_.clock.first_sync();
  return std::min(std::max(ticks, clock_ == launch.clock ? launch.ticks : launch.before_ns),
                  read_ticks(clock_));
}

void ProgramSource::add_chunk(ChunkHeader chunk, ChunkSplitter::Words context,
                              ChunkSplitter::Words records) {
  // A program may not pass for the kernel, or mix clocks in a block.
  chunk.flags &= kSealed | kThreadEnded | kBlockFlags | kResumed | kContinues;
  chunk.clock = clock_;
  for (uint64_t* ticks :
       {&chunk.begin_ticks, &chunk.end_ticks, &chunk.lost_begin_ticks, &chunk.lost_end_ticks}) {
    *ticks = plausible(*ticks);
  }
  note_other_namespace(context, records);
  stream_.add_chunk(chunk, context, records);
  thread_names_.hear(chunk, stream_);
  if (chunk.lost == 0) return;
  context_.report.loss(LossKind::kBufferFull)
      .add(chunk.thread_name[0] != '\0' ? "on thread " + text_of(chunk.thread_name)
                                        : "in process " + name(),
           chunk.lost, context_.clock.time_of(clock_, chunk.lost_begin_ticks),
           context_.clock.time_of(clock_, chunk.lost_end_ticks));
}

/// That tells a reader to look for the kernel's ids of the child.
void ProgramSource::note_other_namespace(ChunkSplitter::Words context,
                                         ChunkSplitter::Words records) {
  const ChunkSplitter::Words first = context.empty() ? records : context;
  const Head head = Head::unpack(first.empty() ? 0 : first.front());
  if (head.type != RecordType::kForked || head.id != kInOtherNamespace ||
      std::exchange(has_noted_other_namespace_, true)) {
    return;
  }
  Draft note(RecordType::kMetadata);
  note.payload().text(kForksIntoNamespaceKey).text("yes");
  stream_.add_definition(note);
}

/// If it has filled all that it could get, and that was less than --buffer.
void ProgramSource::note_shortage() {
  const Control& control = buffer_->control();
  const uint32_t slots = buffer_->slots_in_use();
  const uint32_t wanted = context_.announcement.settings.slot_count;
  if (is_confined() && (context_.announcement.orders.flags & kReserveAll) == 0)
    context_.report.has_confined_program = true;
  const bool is_at_limit = slots == buffer_->slot_limit();
  if (slots >= wanted || (!is_at_limit && load<kRelaxed>(control.starved) == 0)) return;
  const bool by_choice = control.reusable != 0 && slots == buffer_->slot_count();
  keep_least(by_choice ? context_.report.dormant_buffer_bytes : context_.report.shrunk_buffer_bytes,
             slots);
}

void ProgramSource::note_tallies(uint64_t earlier_flush_ticks) {
  for (const LossKind kind : kTalliedLosses) {
    Tally& shared = buffer_->tally(kind);
    if (load<kOrdered>(shared.count) == 0) continue;
    const uint64_t count = exchange(shared.count, 0);
    const uint64_t begin = exchange(shared.begin_ticks, 0);
    const uint64_t end = std::max(begin, load<kRelaxed>(shared.end_ticks));
    const uint64_t earlier_end = std::exchange(tallied_until_[static_cast<size_t>(kind)], end);
    if (kind != LossKind::kOverwritten) {
      note_loss(kind, count, begin != 0 ? begin : earlier_end, end);
    } else if (end > earlier_flush_ticks) {
      note_loss(kind, 0, earlier_flush_ticks, end);
    }
  }
  if (Tally& missed = buffer_->control().missed; exchange(missed.count, 0) != 0) {
    const uint64_t begin = exchange(missed.begin_ticks, 0);
    const uint64_t end = load<kRelaxed>(missed.end_ticks);
    note_unreported(begin != 0 ? begin : end, end);
  }
}

std::optional<Timestamp> ProgramSource::deferred_since() const {
  const Control& control = buffer_->control();
  if (load<kOrdered>(control.deferrals) == 0) return std::nullopt;
  return Timestamp(static_cast<int64_t>(
      std::min(load<kRelaxed>(control.deferred_since_ns), read_ticks(kTraceClock))));
}

void ProgramSource::note_unreported(uint64_t begin_ns, uint64_t end_ns) {
  const uint64_t launch_ns = context_.clock.first_sync().before_ns;
  end_ns = std::max(launch_ns, std::min(end_ns, read_ticks(kTraceClock)));
  begin_ns = std::clamp(begin_ns, launch_ns, end_ns);
  stream_.add_loss(LossKind::kNotReported, 0, kTraceClock, begin_ns, end_ns);
  context_.report.loss(LossKind::kNotReported)
      .add("in process " + name(), 0, Timestamp(static_cast<int64_t>(begin_ns)),
           Timestamp(static_cast<int64_t>(end_ns)));
}

void ProgramSource::note_loss(LossKind kind, uint64_t events, uint64_t begin_ticks,
                              uint64_t end_ticks) {
  stream_.add_loss(kind, events, clock_, plausible(begin_ticks), plausible(end_ticks));
  context_.report.loss(kind).add("in process " + name(), events,
                                 context_.clock.time_of(clock_, begin_ticks),
                                 context_.clock.time_of(clock_, end_ticks));
}

void ProgramSource::write_batch() {
  // After the chunks were copied: an event is published after its name.
  names_.copy_new(*buffer_, stream_);
  stream_.flush([this](uint32_t crc) { slots_.stage(crc); });
  slots_.commit();
}

}  // namespace weft

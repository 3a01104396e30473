#include "sdk/writer.h"

#include "format/ring.h"
#include "sdk/buffer_memory.h"
#include "sdk/gates.h"
#include "sdk/lease.h"
#include "sdk/prctl.h"
#include "sdk/process.h"
#include "sdk/requests.h"
#include "sdk/system.h"

namespace weft::sdk {

using namespace format;

constinit __thread Writer writer;

namespace {

// A thread that exits leaves the rest of its slot to a new one. Otherwise a few thousand
// short-lived threads would fill a buffer with a few bytes each.
constexpr size_t kMaxLeftovers = 64;
constexpr uint32_t kMinLeftoverWords = kChunkHeaderWords + 2 * kMaxRecordWords + 8;
ChunkHeader* leftovers[kMaxLeftovers];  // the last chunk in each

/// The recorder is woken each time that so many more slots wait for it, or a quarter of all.
constexpr uint32_t kSlotsPerCall = 128;

pthread_key_t exit_key;

Word* records_of(ChunkHeader* chunk) { return reinterpret_cast<Word*>(chunk + 1); }

void add_flags(ChunkHeader& chunk, uint16_t flags) {
  store<kRelease>(chunk.flags, chunk.flags | flags);
}

void count_loss(LossKind kind) {
  if (const Buffer* buffer = joined_buffer()) buffer->tally(kind).add(read_ticks());
}

void count_full_buffer(uint64_t ticks) {
  ChunkHeader* chunk = writer.chunk;
  if (chunk == nullptr) return count_loss(LossKind::kBufferFull);
  if (chunk->lost == 0) chunk->lost_begin_ticks = ticks;
  chunk->lost_end_ticks = ticks;
  store<kRelease>(chunk->lost, chunk->lost + 1);
}

ChunkHeader* take_leftover() {
  for (ChunkHeader*& leftover : leftovers) {
    if (load<kRelaxed>(leftover) == nullptr) continue;
    if (ChunkHeader* taken = exchange(leftover, nullptr)) return taken;
  }
  return nullptr;
}

bool offer_leftover(const Buffer& buffer, ChunkHeader* chunk) {
  // No thread would hold its lease.
  if (lineage() != nullptr) return false;
  // They are out of everyone else's reach, so they must stay a small part of the buffer.
  for (size_t i = 0; i < kMaxLeftovers && i < buffer.slot_limit() / 8; ++i) {
    if (replace(leftovers[i], nullptr, chunk)) return true;
  }
  return false;
}

/// Takes one word, when the high half of the time has changed.
void update_epoch(uint64_t ticks) {
  if (ticks >> 32 == writer.epoch) return;
  writer.epoch = static_cast<uint32_t>(ticks >> 32);
  writer.write(Head{RecordType::kEpoch, 0, 0, writer.epoch}.pack());
}

void introduce_thread(const Buffer& buffer, ChunkHeader& chunk) {
  chunk.writer = fetch_add(buffer.control().writers, 1) + 1;
  if (writer.ended) chunk.flags = kResumed;
  chunk.thread = tid_of(pthread_self());
  const int saved_errno = errno;
  pthread_setspecific(exit_key, &writer);
  errno = saved_errno;
}

void copy_thread_name(ChunkHeader& chunk) {
  const char* name = own_thread_name();
  for (char& letter : chunk.thread_name) letter = load<kRelaxed>(*name++);
}

/// Returns the number of words.
uint32_t write_lineage(Word* record) {
  const Lineage* forked = lineage();
  if (forked == nullptr) return 0;
  record[0] = Head{RecordType::kForked, kForkedWords - 1,
                   forked->in_other_namespace ? kInOtherNamespace : uint16_t{0}, 0}
                  .pack();
  memcpy(record + 1, &forked->process, sizeof forked->process);
  return kForkedWords;
}

/// Makes `chunk` this thread's, with the context of the old one. Nobody else can see it yet.
uint64_t move_to(const Buffer& buffer, ChunkHeader* chunk) {
  ChunkHeader header{.words = write_lineage(records_of(chunk)),
                     .header_words = kChunkHeaderWords,
                     .clock = clock_id()};
  if (const ChunkHeader* old = writer.chunk) {
    header.writer = old->writer;
    header.sequence = old->sequence + 1;
    header.thread = old->thread;
  } else {
    introduce_thread(buffer, header);
  }
  copy_thread_name(header);
  header.begin_ticks = read_ticks();
  Word* const last_word = buffer.slot_words(buffer.slot_of(chunk)) + kWritableWords - 1;
  *last_word = kNoScope;
  auto* const scopes_end = reinterpret_cast<OpenScope*>(last_word);
  OpenScope* scope = scopes_end;
  if (writer.chunk != nullptr) {
    for (const OpenScope* old = writer.scopes_end(); old != writer.innermost;
         header.words += kOpenScopeWords) {
      *--scope = *--old;
      write_still_open(*scope, records_of(chunk) + header.words);
    }
  }
  *chunk = header;
  writer.chunk = chunk;
  writer.innermost = scope;
  writer.deepest = scopes_end - kMaxDepth;
  writer.epoch = static_cast<uint32_t>(header.begin_ticks >> 32);
  writer.on_counter = header.clock == kCounterClock;
  return header.begin_ticks;
}

void seal_chunk(ChunkHeader& chunk, uint64_t ticks, uint16_t flags) {
  chunk.end_ticks = ticks;
  add_flags(chunk, kSealed | flags);
}

void give_up_slot(const Buffer& buffer, const ChunkHeader* chunk, uint64_t ticks) {
  end_lease(buffer.lease(buffer.slot_of(chunk)));
  seal_slot(buffer, buffer.slot_of(chunk), ticks);
}

/// The recorder sleeps long, and gives way to the program, unless it is told that it is needed.
void call_recorder_if_filling(const Buffer& buffer) {
  if (load<kRelaxed>(buffer.header().settings.mode) != Mode::kStream) return;
  const uint32_t quarter = buffer.slot_limit() / 4 + 1;
  if (slots_waiting(buffer) % (quarter < kSlotsPerCall ? quarter : kSlotsPerCall) == 0 &&
      !is_ordered(buffer, kReserveAll)) {
    wake_recorder();
  }
}

bool switch_chunk(const Buffer& buffer, uint64_t& ticks) {
  // Only for a first chunk: a later one must have a higher stamp than those before it.
  if (ChunkHeader* leftover = writer.chunk == nullptr ? take_leftover() : nullptr) {
    auto* chunk = reinterpret_cast<ChunkHeader*>(records_of(leftover) + leftover->words);
    ticks = move_to(buffer, chunk);
    add_flags(*leftover, kFollowed);
    return true;
  }

  if (writer.chunk == nullptr && lineage() != nullptr &&
      load<kRelaxed>(buffer.control().orders.recorder) == 0) {
    seal_lapsed_slots(buffer);
  }
  // The old chunk stays until there is a new one: it holds the room for ends, and counts losses.
  const uint32_t slot =
      claim_slot(buffer, [&](uint32_t index) { return give_memory_to_slot(buffer, index); });
  if (slot == kNoSlot) return false;
  take_lease(buffer.lease(slot));
  call_recorder_if_filling(buffer);
  ChunkHeader* old = writer.chunk;
  ticks = move_to(buffer, reinterpret_cast<ChunkHeader*>(buffer.slot_words(slot)));
  if (old != nullptr) {
    seal_chunk(*old, ticks, 0);
    give_up_slot(buffer, old, ticks);
  }
  publish_slot(buffer, slot);
  return true;
}

void at_thread_exit(void*) {
  const Buffer* buffer = writer.chunk != nullptr ? joined_buffer() : nullptr;
  if (buffer == nullptr) return;
  writer.enter();
  refresh_thread_name();
  const uint64_t ticks = read_ticks();
  seal_chunk(*writer.chunk, ticks, kThreadEnded);
  if (!writer.has_room(kMinLeftoverWords) || !offer_leftover(*buffer, writer.chunk)) {
    give_up_slot(*buffer, writer.chunk, ticks);
  }
  // A later destructor may trace too. It does so as a new writer, because nothing orders its chunk
  // after a leftover.
  writer = {.fast_epoch = kBusy, .ended = true};
  writer.leave();
}

}  // namespace

bool Event::make_room(size_t words) {
  if (!entered_) {
    count_loss(LossKind::kSignalHandler);
    return false;
  }
  const Buffer* buffer = joined_buffer();
  if (buffer == nullptr) return false;
  uint64_t ticks = clock_id() == kCounterClock ? ticks_.whole() : read_ticks();
  if (writer.chunk != nullptr && writer.has_room(words + 1)) {
    update_epoch(ticks);
  } else if (!switch_chunk(*buffer, ticks)) {
    count_full_buffer(ticks);
    return false;
  }
  ticks_ = SplitTicks::of(ticks);
  return true;
}

bool write_event(RecordType type, uint16_t id, std::initializer_list<Word> payload) {
  if (!is_recording()) return false;
  Event event(1 + payload.size());
  if (!event) return false;
  memcpy(event.payload(), payload.begin(), payload.size() * sizeof(Word));
  event.add(type, id, payload.size());
  if (type == RecordType::kFrameBeginAt || type == RecordType::kRunAt ||
      type == RecordType::kStallAt) {
    event.mark_backdated();
  }
  return true;
}

bool has_depth_to_spare() {
  if (writer.chunk == nullptr || writer.innermost != writer.deepest) return true;
  count_loss(LossKind::kTooDeep);
  return false;
}

weft_scope begin_scope_for(RecordType type, uint64_t subject) {
  if (subject == 0 || !is_recording() || !has_depth_to_spare()) return {};
  Event event(2 + kOpenScopeWords);
  if (!event) return {};
  *event.payload() = subject;
  event.add(type, 0, 1);
  return event.open_scope(subject);
}

void end_scopes(weft_scope outermost) {
  if (outermost.id_ == 0 || writer.chunk == nullptr) return;
  if (writer.enter() == kBusy) return count_loss(LossKind::kSignalHandler);
  const OpenScope* last = writer.innermost;
  while (last != writer.scopes_end() && last->head != outermost.id_) ++last;
  const uint64_t ticks = read_ticks();
  while (last != writer.scopes_end() && writer.innermost <= last) {
    update_epoch(ticks);
    writer.pop_scope(writer.innermost == last ? RecordType::kEnd : RecordType::kAbandon,
                     SplitTicks::of(ticks));
  }
  writer.leave();
}

bool watch_thread_exits() { return pthread_key_create(&exit_key, at_thread_exit) == 0; }

void stop_watching_thread_exits() { pthread_key_delete(exit_key); }

void forget_parents_threads() {
  writer = {};
  for (ChunkHeader*& leftover : leftovers) leftover = nullptr;
}

void refresh_thread_name() {
  if (writer.chunk != nullptr) copy_thread_name(*writer.chunk);
}

}  // namespace weft::sdk

#include "sdk/writer.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/ring.h"
#include "sdk/gates.h"
#include "sdk/process.h"

namespace weft::sdk {

using namespace format;

constinit __thread Writer writer;

namespace {

// A thread that exits leaves the rest of its slot to a new one. Otherwise a few thousand
// short-lived threads would fill a buffer with a few bytes each.
constexpr size_t kMaxLeftovers = 64;
constexpr uint32_t kMinLeftoverWords = kChunkHeaderWords + 2 * kMaxRecordWords + 8;
ChunkHeader* leftovers[kMaxLeftovers];  // the last chunk in each

pthread_key_t exit_key;
uint32_t writers;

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
  // They are out of everyone else's reach, so they must stay a small part of the buffer.
  for (size_t i = 0; i < kMaxLeftovers && i < buffer.slot_count() / 8; ++i) {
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

/// The only system calls that a thread's events make.
void introduce_thread(ChunkHeader& chunk) {
  const int saved_errno = errno;
  chunk.writer = fetch_add(writers, 1) + 1;
  if (writer.ended) chunk.flags = kResumed;
  chunk.thread = static_cast<uint32_t>(syscall(SYS_gettid));
  prctl(PR_GET_NAME, chunk.thread_name);
  pthread_setspecific(exit_key, &writer);
  errno = saved_errno;
}

/// Makes `chunk` this thread's, with the context of the old one. Nobody else can see it yet.
uint64_t move_to(ChunkHeader* chunk, Word* slot) {
  ChunkHeader header{.header_words = kChunkHeaderWords, .clock = clock_id()};
  if (const ChunkHeader* old = writer.chunk) {
    header.writer = old->writer;
    header.sequence = old->sequence + 1;
    header.thread = old->thread;
    memcpy(header.thread_name, old->thread_name, sizeof header.thread_name);
  } else {
    introduce_thread(header);
  }
  header.begin_ticks = read_ticks();
  slot[kSlotWords - 1] = kNoScope;
  auto* const scopes_end = reinterpret_cast<OpenScope*>(slot + kSlotWords - 1);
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

bool switch_chunk(const Buffer& buffer, uint64_t& ticks) {
  // Only for a first chunk: a later one must have a higher stamp than those before it.
  if (ChunkHeader* leftover = writer.chunk == nullptr ? take_leftover() : nullptr) {
    auto* chunk = reinterpret_cast<ChunkHeader*>(records_of(leftover) + leftover->words);
    ticks = move_to(chunk, buffer.slot_words(buffer.slot_of(leftover)));
    add_flags(*leftover, kFollowed);
    return true;
  }

  // The old chunk stays until there is a new one: it holds the room for ends, and counts losses.
  const uint32_t slot = claim_slot(buffer);
  if (slot == kNoSlot) return false;
  ChunkHeader* old = writer.chunk;
  ticks = move_to(reinterpret_cast<ChunkHeader*>(buffer.slot_words(slot)), buffer.slot_words(slot));
  if (old != nullptr) {
    seal_chunk(*old, ticks, 0);
    seal_slot(buffer, buffer.slot_of(old), ticks);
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
    seal_slot(*buffer, buffer->slot_of(writer.chunk), ticks);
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
  if (writer.chunk != nullptr) prctl(PR_GET_NAME, writer.chunk->thread_name);
}

}  // namespace weft::sdk

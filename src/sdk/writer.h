// Each thread writes to a chunk of its own:
//
//   ChunkHeader | records -> cursor      free      limit <- open scopes, innermost first | slot end
//
// The open scopes give the next chunk its context, and hold the room for their own ends. So a
// scope is either kept whole or counted as one lost event, and an end never looks for room.
//
// `busy` is set while a thread is in here. A signal handler that finds it set would corrupt the
// record that it interrupted, so its event is dropped and counted.
#pragma once

#include <weft/weft.h>

#include <initializer_list>

#include "format/atomic.h"
#include "format/chunk.h"
#include "format/counter.h"

namespace weft::sdk {

struct Writer {
  format::Word* cursor;
  format::Word* limit;
  format::ChunkHeader* chunk;
  /// The high half that the counter must have for the fast path. Never met on another clock.
  uint64_t fast_epoch;
  uint32_t epoch;
  uint32_t depth;
  uint32_t id;
  uint32_t chunks;
  bool ended;
  bool busy;

  format::OpenScope* open_scopes() const { return reinterpret_cast<format::OpenScope*>(limit); }

  [[gnu::always_inline]] void enter() {
    format::store<format::kRelaxed>(busy, true);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
  }

  [[gnu::always_inline]] void leave() {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    format::store<format::kRelaxed>(busy, false);
  }

  [[gnu::always_inline]] bool is_ready(uint64_t ticks, size_t words) const {
    return ticks >> 32 == fast_epoch &&
           reinterpret_cast<uintptr_t>(cursor) + words * sizeof(format::Word) <=
               reinterpret_cast<uintptr_t>(limit);
  }

  /// From here on, the records before `end` survive the process.
  [[gnu::always_inline]] void publish(format::Word* end) {
    format::ChunkHeader* header = chunk;
    cursor = end;
    format::store<format::kRelease>(
        header->words, static_cast<uint32_t>(end - reinterpret_cast<format::Word*>(header + 1)));
  }

  [[gnu::always_inline]] weft_scope push_scope(format::Word head, uint64_t ticks) {
    format::OpenScope* scope = open_scopes() - 1;
    limit -= format::kOpenScopeWords;
    const uint32_t new_depth = ++depth;
    scope->head = head;
    scope->ticks = ticks;
    return {new_depth};
  }

  [[gnu::always_inline]] void pop_scope(format::RecordType type, uint64_t ticks) {
    format::Word* record = cursor;
    limit += format::kOpenScopeWords;
    --depth;
    *record = format::Head{type, 0, 0, static_cast<uint32_t>(ticks)}.pack();
    publish(record + 1);
  }
};

// Larger initial-exec variables can make dlopen fail.
static_assert(sizeof(Writer) < 64);
[[gnu::tls_model("initial-exec")]] extern __thread Writer writer;

/// The writing of one event. It is false if the event is lost, which has then been counted.
class Event {
 public:
  /// Reads the clock, and makes room for at most `words`.
  [[gnu::always_inline]] explicit Event(size_t words) : entered_(!writer.busy) {
    if (entered_) writer.enter();
    ticks_ = format::read_counter();
    if ((entered_ && writer.is_ready(ticks_, words)) || make_room(words)) end_ = writer.cursor;
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  [[gnu::always_inline]] ~Event() {
    if (end_ != nullptr) writer.publish(end_);
    if (entered_) writer.leave();
  }

  explicit operator bool() const { return end_ != nullptr; }

  /// Where the payload of the next record goes.
  format::Word* payload() const { return end_ + 1; }

  /// Completes the record whose payload has been written.
  void add(format::RecordType type, uint16_t id, size_t payload_words) {
    head_ =
        format::Head{type, static_cast<uint8_t>(payload_words), id, static_cast<uint32_t>(ticks_)}
            .pack();
    *end_ = head_;
    end_ += 1 + payload_words;
  }

  void append(const format::Word* record, size_t words) {
    __builtin_memcpy(end_, record, words * sizeof(format::Word));
    end_ += words;
  }

  /// Makes the last record the begin of a scope. The room must have included kOpenScopeWords.
  weft_scope open_scope(uint64_t subject) const {
    const weft_scope scope = writer.push_scope(head_, ticks_);
    writer.open_scopes()->subject = subject;
    return scope;
  }

  void mark_backdated() const {
    format::store<format::kRelaxed>(writer.chunk->flags, writer.chunk->flags | format::kBackdated);
  }

 private:
  bool make_room(size_t words);

  bool entered_;
  uint64_t ticks_;
  format::Word* end_ = nullptr;
  format::Word head_ = 0;
};

/// Writes an event that has no site, if the process is being recorded. False if it did not.
bool write_event(format::RecordType type, uint16_t id, std::initializer_list<format::Word> payload);

/// Begins a frame scope or task scope.
weft_scope begin_scope_for(format::RecordType type, uint64_t subject);

/// Whether one more scope may open; if not, it is counted as lost.
bool has_depth_to_spare();

/// weft_scope_end, for every case.
void end_scopes(weft_scope outermost);

inline bool is_writing() { return writer.busy; }

// For process.cc.
bool watch_thread_exits();
void stop_watching_thread_exits();
void forget_parents_threads();
void refresh_thread_name();

}  // namespace weft::sdk

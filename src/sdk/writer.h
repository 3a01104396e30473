// Each thread writes to a chunk of its own:
//
//   ChunkHeader | records ->      free      <- open scopes, innermost first | kNoScope | Lease
//
// The open scopes give the next chunk its context, and hold the room for their own ends. So a
// scope is either kept whole or counted as one lost event, and an end never looks for room.
//
// A thread is marked busy while it is in here. A signal handler that finds it so would corrupt the
// record that it interrupted, so its event is dropped and counted.
#pragma once

#include <weft/weft.h>

#include <initializer_list>

#include "format/atomic.h"
#include "format/chunk.h"
#include "format/counter.h"

namespace weft::sdk {

// Values of `fast_epoch` that no time has.
constexpr uint64_t kNoFastPath = UINT64_MAX;
constexpr uint64_t kBusy = UINT64_MAX - 1;

constexpr uint32_t kMaxArguments = 8;

/// A scope's handle is the head of its begin, which holds its name and time: one that is stale, or
/// from another thread, matches no open scope. This, the word after the outermost, matches no
/// handle.
constexpr format::Word kNoScope = UINT64_MAX;

struct Writer {
  format::ChunkHeader* chunk = nullptr;
  format::OpenScope* innermost = nullptr;
  /// Where `innermost` is when kMaxDepth scopes are open.
  format::OpenScope* deepest = nullptr;
  /// The epoch in which the fast path works: none without a chunk, or on another clock. kBusy while
  /// an event is being written, so one comparison covers all three.
  uint64_t fast_epoch = kNoFastPath;
  uint32_t epoch = 0;
  bool on_counter = false;
  bool ended = false;

  format::Word* cursor() const { return reinterpret_cast<format::Word*>(chunk + 1) + chunk->words; }
  bool has_room(size_t words) const {
    return cursor() + words <= reinterpret_cast<format::Word*>(innermost);
  }
  /// Just past the outermost scope.
  format::OpenScope* scopes_end() const { return deepest + format::kMaxDepth; }

  /// Returns what `fast_epoch` was. A handler that runs in between leaves it stale at worst, and a
  /// stale epoch matches no later time.
  [[gnu::always_inline]] uint64_t enter() {
    const uint64_t before = format::load<format::kRelaxed>(fast_epoch);
    format::store<format::kRelaxed>(fast_epoch, kBusy);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return before;
  }

  [[gnu::always_inline]] void leave(uint64_t new_fast_epoch) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    format::store<format::kRelaxed>(fast_epoch, new_fast_epoch);
  }
  void leave() { leave(on_counter ? epoch : kNoFastPath); }

  /// Adds one record. From the end of this on, it survives the process.
  [[gnu::always_inline]] void write(format::Word head, const format::Word* payload = nullptr,
                                    uint32_t payload_words = 0) const {
    format::ChunkHeader* header = chunk;
    const uint32_t used = header->words;
    format::Word* record = reinterpret_cast<format::Word*>(header + 1) + used;
    record[0] = head;
    // Word by word: the caller has just stored them that way, and a wider load would stall.
#pragma GCC unroll 8
    for (uint32_t i = 0; i < kMaxArguments; ++i) {
      if (i == payload_words) break;
      record[1 + i] = format::load<format::kRelaxed>(payload[i]);
    }
    format::store<format::kRelease>(header->words, used + 1 + payload_words);
  }

  /// `scope` is the place before `innermost`.
  [[gnu::always_inline]] weft_scope push_scope(format::OpenScope* scope, format::Word head,
                                               uint64_t begin_epoch) {
    innermost = scope;
    scope->head = head;
    scope->epoch = begin_epoch;
    return {head};
  }

  [[gnu::always_inline]] void pop_scope(format::RecordType type, format::SplitTicks ticks) {
    ++innermost;
    write(format::Head{type, 0, 0, static_cast<uint32_t>(ticks.low)}.pack());
  }
};

// Larger initial-exec variables can make dlopen fail.
static_assert(sizeof(Writer) < 64);
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constinit.
[[gnu::tls_model("initial-exec")]] extern constinit __thread Writer writer;

/// The writing of one event. It is false if the event is lost, which has then been counted.
class Event {
 public:
  /// Reads the clock, and makes room for at most `words`.
  [[gnu::always_inline]] explicit Event(size_t words) {
    const uint64_t fast_epoch = writer.enter();
    entered_ = fast_epoch != kBusy;
    ticks_ = format::read_counter_split();

    if ((ticks_.epoch == fast_epoch && writer.has_room(words)) || make_room(words)) {
      end_ = writer.cursor();
    }
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  [[gnu::always_inline]] ~Event() {
    if (end_ != nullptr) {
      const auto added = static_cast<uint32_t>(end_ - writer.cursor());
      format::store<format::kRelease>(writer.chunk->words, writer.chunk->words + added);
    }
    if (entered_) writer.leave();
  }

  explicit operator bool() const { return end_ != nullptr; }

  /// Where the payload of the next record goes.
  format::Word* payload() const { return end_ + 1; }

  /// Completes the record whose payload has been written.
  void add(format::RecordType type, uint16_t id, size_t payload_words) {
    head_ = format::Head{type, static_cast<uint8_t>(payload_words), id,
                         static_cast<uint32_t>(ticks_.low)}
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
    const weft_scope scope = writer.push_scope(writer.innermost - 1, head_, ticks_.epoch);
    writer.innermost->subject = subject;
    return scope;
  }

  void mark_backdated(uint16_t flags = format::kBackdated) const {
    format::store<format::kRelaxed>(writer.chunk->flags, writer.chunk->flags | flags);
  }

 private:
  bool make_room(size_t words);

  bool entered_ = false;
  format::SplitTicks ticks_{};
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

inline bool is_writing() { return writer.fast_epoch == kBusy; }

// For process.cc.
bool watch_thread_exits();
void stop_watching_thread_exits();
void forget_parents_threads();
void refresh_thread_name();

}  // namespace weft::sdk

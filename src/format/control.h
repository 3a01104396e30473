// What a recorder and a program tell each other, besides events. All zeros means nothing to tell.
#pragma once

#include "format/atomic.h"
#include "format/record.h"

namespace weft::format {

/// A moment that only the program can see, at which the recording starts or stops.
struct Watch {
  enum Kind : uint32_t { kNone, kFrame, kEvent, kCall };

  Kind kind;
  uint32_t spare;   // see Orders::default_deadline_ns
  uint64_t number;  // of the frame; or which of the events that match, from 1
  char pattern[128];
};

/// Of the rules that match an engine, the last counts.
struct EngineFilter {
  uint8_t enable;
  uint8_t is_tiles;  // the range counts, and not the pattern
  uint16_t first_column;
  uint16_t first_row;
  uint16_t last_column;
  uint16_t last_row;
  uint8_t matched;  // as in a Rule
  char pattern[61];
};

constexpr size_t kMaxEngineFilters = 64;

enum OrderFlag : uint32_t {
  kNotStarted = 1 << 0,     // record nothing yet
  kTakesTriggers = 1 << 1,  // the recorder keeps snapshots
  kTriggerOnMiss = 1 << 2,
  kAwaitAtExit = 1 << 3,  // the last program to exit waits for the file
  kReserveAll = 1 << 4,   // a buffer gets all its memory at the start
};

/// From the recorder.
struct Orders {
  uint32_t recorder;  // its pid, until it has finished with the buffer
  uint32_t flags;
  uint64_t pid_namespace;  // in which that pid holds
  Watch start;
  Watch stop;
  uint32_t stalls_left_out;  // a bit for each kind
  uint32_t engine_filter_count;
  EngineFilter engine_filters[kMaxEngineFilters];

  /// For the streams that were opened with none; 0 for none. It lies in a word that `stop` has to
  /// spare: in nanoseconds, or if that is too many, in milliseconds.
  uint64_t default_deadline_ns() const {
    const uint32_t word = load<kRelaxed>(stop.spare);
    return word < kInMs ? word : uint64_t{word - kInMs} * 1'000'000;
  }
  void set_default_deadline(uint64_t ns) {
    const uint64_t ms = ns / 1'000'000;
    stop.spare = static_cast<uint32_t>(ns < kInMs ? ns : kInMs + (ms < kInMs ? ms : kInMs - 1));
  }
  static constexpr uint32_t kInMs = 1U << 31;
};

/// From the program.
struct Request {
  enum Kind : uint32_t {
    kTrigger = 1,
    kMiss = 2,
    kFurtherMiss = 3,  // the frame before it missed too
    kSnapshot = 4,
    kRotate = 5,
    kLeave = 6,  // it is about to exit; answered only if the capture goes on without it
  };
  static constexpr uint64_t kUnknownFrame = UINT64_MAX;

  uint32_t serial;  // from 1; written last
  Kind kind;
  uint64_t time_ns;
  // Of a miss.
  uint64_t begun_ns;
  uint64_t due_ns;
  uint64_t frame;
  char reason[88];
};

constexpr size_t kRequests = 64;

/// Losses that no chunk can hold.
struct Tally {
  uint64_t count;
  uint64_t begin_ticks;  // the recorder zeroes it when it takes the count
  uint64_t end_ticks;

  void add(uint64_t begin, uint64_t end) {
    if (load<kRelaxed>(begin_ticks) == 0) replace(begin_ticks, 0, begin);
    if (load<kRelaxed>(end_ticks) < end) store<kRelaxed>(end_ticks, end);
    fetch_add(count, 1);
  }
  void add(uint64_t ticks) { add(ticks, ticks); }
};

/// What all buffers of a capture share. A reusable buffer has its own.
struct Commons {
  /// How many more slots may get memory. A new buffer may overdraw it by `overdraft_slots`.
  int32_t spare_slots;
  int32_t overdraft_slots;
  /// A futex. Programs count it up to wake the recorder, which copies it to `rings_heard`.
  uint32_t rings;
  uint32_t rings_heard;
  /// The program that started an agent, for as long as it runs. Its children do not wait at exit.
  uint32_t caller;
  uint32_t reserved;
};

/// How much of a catalogue has been given out.
struct CatalogueUse {
  uint32_t words;
  uint32_t ids;
};

constexpr size_t kMaxNames = 16384;

/// What a program tells of its frames, while misses are triggers.
enum FramesSeen : uint32_t { kSomeFrame = 1 << 0, kSomeDeadline = 1 << 1 };

struct Control {
  Orders orders;

  uint32_t reusable;       // it outlasts a capture, and its slots are parked in between
  uint32_t exited;         // the process that made it, through exit(), and so did not crash
  uint32_t pause_differs;  // a process has paused or resumed since a fork
  uint32_t triggered_in_vain;

  // The progress of the two watches.
  uint64_t start_events;
  uint64_t stop_events;
  uint64_t stop_frame;
  uint64_t started_ns;
  uint64_t stopped_ns;

  // A queue. The program takes a serial by raising `requests_made`, while there is room.
  uint32_t requests_made;
  uint32_t requests_taken;
  uint64_t requests_refused;
  Request requests[kRequests];
  /// For the request in that place: its serial, and below that the number of the file, or 0.
  uint64_t answers[kRequests];

  // Left for whoever rescues the buffer from a killed recorder; see Slot.
  uint32_t source;
  uint32_t staged_crc;

  // Written before `orders.recorder` is cleared.
  uint32_t succeeded;
  char farewell[2044];

  // Of weft_events_missed and weft_deferral_begin. These are in trace time.
  Tally missed;
  uint64_t deferrals;
  uint64_t deferred_since_ns;

  // Memory; see ring.h.
  uint32_t slot_limit;
  uint32_t slots_reserved;  // the first so many have memory
  uint32_t slots_touched;   // no slot beyond these has been used, in any capture
  uint32_t starved;         // a slot below the limit got no memory
  uint32_t has_confined;    // a process may make no system call, and so cannot get memory itself
  uint32_t may_lock;        // a process calls mlockall, which gives memory to all of the buffer
  uint32_t slots_freed;     // so many of a ring are free, and not merely old
  uint32_t wakings;         // of a reusable buffer; each ends the pauses of the capture before
  Commons commons;

  // What the processes in a buffer must agree on.
  uint32_t has_forked;
  uint32_t last_forked;  // its pid
  uint32_t writers;
  CatalogueUse catalogue;
  /// By the id of a kCategory note, a bit for each that has been switched since a fork.
  uint8_t category_differs[kMaxNames / 8];

  uint32_t frames_seen;
  uint32_t reserved;
};

static_assert(sizeof(Orders) == 4920 && sizeof(Request) == 128 && sizeof(Control) == 17928);

}  // namespace weft::format

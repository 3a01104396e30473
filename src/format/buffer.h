// The shared memory between a traced program and the recorder.
//
//   BufferHeader | Control | gates | name offsets | names | Slot[slot_count] | slots of 16 KiB
//
// A capture is a folder, named by WEFT_CAPTURE, that holds an Announcement and the Commons. A
// program creates its buffer there as it starts, and the children that it forks go on in that
// buffer. Their mappings hold a shared flock on it, so the lock goes exactly when the last of them
// exits, execs or is killed. All that they had published stays readable.
//
// The file is sparse, and gets memory as it is written. Touching a hole raises SIGBUS when the
// folder is full, so a program touches only what it knows to have memory.
//
// A reusable buffer lies in its user's folder instead, and serves one capture after another. In
// between it is dormant: its slots are parked, and take no memory.
//
// The process can write anything here, at any time: a reader checks what it copies.
#pragma once

#include "format/atomic.h"
#include "format/chunk.h"
#include "format/control.h"
#include "format/record.h"

namespace weft::format {

constexpr char kRuntimeVariable[] = "WEFT_RUNTIME_DIR";
constexpr char kDefaultRuntimeFolder[] = "/dev/shm";
/// In the runtime folder. The prefix and a uid name that user's folder. With the suffix too, they
/// name the Announcement of that user's system-wide capture; root's is for everybody.
constexpr char kUserPrefix[] = "weft-user-";
constexpr char kAnnouncementSuffix[] = ".capture";

constexpr char kCaptureVariable[] = "WEFT_CAPTURE";
constexpr char kSettingsFile[] = "settings";
constexpr char kCommonsFile[] = "commons";
/// A buffer takes this ending once it is ready. Without memory for one, a process leaves an empty
/// file that ends in kFailureSuffix: "PID-TIME-ERRNO.failed", with TIME in hex.
constexpr char kBufferSuffix[] = ".buffer";
constexpr char kFailureSuffix[] = ".failed";
/// A reusable buffer that only its program's own agent records.
constexpr char kPrivateSuffix[] = ".private";

constexpr uint64_t kSettingsMagic = 0x5445535446455789;  // "\x89WEFTSET"
constexpr uint64_t kBufferMagic = 0x4655425446455789;    // "\x89WEFTBUF"
/// Version 1 has the same layout, with zeros for what came later. It can be read, but not driven.
constexpr uint32_t kBufferVersion = 2;

enum class Mode : uint32_t { kStream, kRing, kFill };

/// The values of a gate, besides the log levels 1 to 6.
constexpr char kGateUndecided = 0;
constexpr char kGateOn = 1;
constexpr char kGateOff = 127;

/// Of the rules of one kind that match an event, the last counts.
struct Rule {
  enum Kind : uint8_t { kEnable, kDisable, kLogLevel };

  Kind kind;
  char level;
  uint8_t matched;  // set by the process, so that the recorder can point out a misspelling
  char pattern[125];
};

constexpr size_t kMaxRules = 128;

struct Settings {
  uint64_t magic;
  uint32_t version;
  Mode mode;
  uint64_t clock;
  uint32_t slot_count;  // as asked for
  uint32_t rule_count;
  Rule rules[kMaxRules];
};

/// What a program reads as it starts.
struct Announcement {
  Settings settings;
  Orders orders;
};

constexpr size_t kTallies = 8;

constexpr uint64_t kSyncInProgress = UINT64_MAX;

/// `serial` differs after each time that the entry is written.
struct SyncEntry {
  uint64_t serial;
  Sync sync;
};

constexpr size_t kSyncEntries = 256;

struct ProcessInfo {
  uint64_t pid;
  uint64_t pid_namespace;
  uint64_t start_time;  // as in /proc/PID/stat
  uint64_t join_ticks;
  char name[256];
  char command[1024];
};

struct BufferHeader {
  uint64_t magic;
  uint32_t version;
  uint32_t slot_count;  // fewer than asked for when address space was short
  // After a change to `recording` or the rules, call reset_gates.
  uint32_t recording;
  uint32_t generation;
  uint32_t name_count;    // no name has this id or a higher one
  uint32_t slots_in_use;  // the first so many
  ProcessInfo process;
  Settings settings;

  // See ring.h.
  alignas(128) uint64_t cursor;
  uint64_t stamps;
  int64_t available;

  alignas(128) Tally tallies[kTallies];  // by LossKind
  uint64_t sync_count;
  SyncEntry syncs[kSyncEntries];
};

constexpr size_t kLargestPage = 65536;
constexpr size_t kNameWords = 65536;

struct BufferPrefix {
  BufferHeader header;
  Control control;
  char padding[kLargestPage - sizeof(BufferHeader) - sizeof(Control)];
  char gates[kLargestPage];          // by name id; whole pages, which are also mapped elsewhere
  uint32_t name_offsets[kMaxNames];  // by name id: 1 + its place in `names`, or 0 until published
  Word names[kNameWords];            // notes
};

struct Slot {
  uint64_t state;
  uint64_t sealed_at;  // the cursor then
  uint64_t end_ticks;
  uint32_t pinned_for;  // a ring keeps the slot until the request with this serial is taken
  // The recorder's: how many words are in its file; and how many are, if the source's last block
  // there has `staged_crc`.
  uint16_t saved_words;
  uint16_t staged_words;
};

constexpr size_t kSlotWords = 2048;
constexpr size_t kSlotBytes = kSlotWords * sizeof(Word);
constexpr uint32_t kMinSlots = 4;
/// So many have memory from the start, and the recorder keeps so many ahead of the program.
constexpr uint32_t kLeadSlots = 8;
constexpr uint32_t kMaxSlots = 1 << 20;

/// The last words of a slot. They tell when a forked process that has the slot is gone, in any pid
/// namespace: it holds a robust mutex, which the kernel marks as its thread dies or execs.
struct Lease {
  static constexpr uint32_t kOwnerDied = 0x40000000;

  uint32_t mutex[12];
  uint32_t pid;  // 0 for the process that made the buffer, which takes no lease
  uint32_t exited;
  // The recorder's, beside Slot's two: how much of the open chunk's `lost` is in its file.
  uint32_t saved_lost;
  uint32_t staged_lost;

  /// The kernel's word is the first in glibc's mutex, and the second in musl's.
  bool has_lapsed() const {
    return load<kRelaxed>(pid) != 0 &&
           ((load<kAcquire>(mutex[0]) | load<kAcquire>(mutex[1])) & kOwnerDied) != 0;
  }
};

/// What a slot has for its writer.
constexpr size_t kWritableWords = kSlotWords - sizeof(Lease) / sizeof(Word);

static_assert(sizeof(Settings) == 16416 && sizeof(BufferHeader) == 28416);
static_assert(sizeof(BufferPrefix) == 720896 && sizeof(Slot) == 32);
static_assert(kChunkHeaderWords + kForkedWords + 2 * kMaxDepth * kOpenScopeWords +
                  2 * kMaxRecordWords + 8 <=
              kWritableWords);

/// Where things are in a mapped buffer. The geometry is a private copy, which nobody can change.
class Buffer {
 public:
  static constexpr uint64_t bytes_for(uint32_t slot_count) {
    return slots_offset(slot_count) + uint64_t{slot_count} * kSlotBytes;
  }

  constexpr Buffer() = default;
  Buffer(void* base, uint32_t slot_count)
      : base_(static_cast<char*>(base)), slot_count_(slot_count) {}

  void* base() const { return base_; }
  uint32_t slot_count() const { return slot_count_; }
  uint32_t slots_in_use() const { return bounded(header().slots_in_use); }
  uint32_t slot_limit() const { return bounded(control().slot_limit); }
  uint32_t slots_reserved() const { return bounded(control().slots_reserved); }
  uint32_t slots_touched() const {
    return load<kRelaxed>(header().version) == 1 ? slot_count_ : bounded(control().slots_touched);
  }
  /// Where the words of a slot begin in the file.
  uint64_t offset_of(uint32_t index) const {
    return slots_offset(slot_count_) + uint64_t{index} * kSlotBytes;
  }

  BufferPrefix& prefix() const { return *reinterpret_cast<BufferPrefix*>(base_); }
  BufferHeader& header() const { return prefix().header; }
  Control& control() const { return prefix().control; }
  Tally& tally(LossKind kind) const { return header().tallies[static_cast<size_t>(kind)]; }

  Slot& slot(uint32_t index) const { return reinterpret_cast<Slot*>(&prefix() + 1)[index]; }
  Word* slot_words(uint32_t index) const {
    return reinterpret_cast<Word*>(base_ + slots_offset(slot_count_)) + index * kSlotWords;
  }
  Lease& lease(uint32_t index) const {
    return *reinterpret_cast<Lease*>(slot_words(index) + kWritableWords);
  }
  uint32_t slot_of(const void* inside) const {
    return static_cast<uint32_t>(
        static_cast<size_t>(static_cast<const Word*>(inside) - slot_words(0)) / kSlotWords);
  }

 private:
  static constexpr uint64_t slots_offset(uint32_t slot_count) {
    return (sizeof(BufferPrefix) + uint64_t{slot_count} * sizeof(Slot) + 4095) / 4096 * 4096;
  }

  uint32_t bounded(const uint32_t& slots) const {
    const uint32_t count = load<kAcquire>(slots);
    return count < slot_count_ ? count : slot_count_;
  }

  char* base_ = nullptr;
  uint32_t slot_count_ = 0;
};

/// That of weft_recording(). It opens last and closes first, so no event is left out while it is
/// open.
constexpr size_t kListeningGate = kMaxNames;

/// After a change to what is recorded: every site decides anew.
inline void reset_gates(const Buffer& buffer) {
  fetch_add(buffer.header().generation, 1);
  fence<kOrdered>();
  for (size_t id = 0; id <= kMaxNames; ++id)
    store<kRelaxed>(buffer.prefix().gates[id], kGateUndecided);
}

/// Either side may do these, and the first time counts.
inline void start_recording(const Buffer& buffer, uint64_t now_ns) {
  if (!replace(buffer.control().started_ns, 0, now_ns)) return;
  store<kOrdered>(buffer.header().recording, 1);
  if (load<kOrdered>(buffer.control().stopped_ns) != 0)
    store<kOrdered>(buffer.header().recording, 0);
  reset_gates(buffer);
}

inline void stop_recording(const Buffer& buffer, uint64_t now_ns) {
  replace(buffer.control().stopped_ns, 0, now_ns);
  store<kOrdered>(buffer.header().recording, 0);
  store<kOrdered>(buffer.prefix().gates[kListeningGate], kGateUndecided);
  reset_gates(buffer);
}

}  // namespace weft::format

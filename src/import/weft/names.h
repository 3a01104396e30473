#pragma once

#include <bit>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "base/hash_map.h"
#include "format/system.h"
#include "import/weft/clocks.h"
#include "import/weft/record_cursor.h"
#include "import/weft/stack_names.h"
#include "trace/builder.h"

namespace weft {

struct EventName {
  struct Key {
    char type;  // 'i', 'd' or 's'
    StringId name;
  };

  StringId category;
  StringId name;
  std::vector<Key> keys;
  bool has_narrow_long = false;
  TrackId counter_track;  // once it has been used as one

  static EventName read(Record& record, TraceBuilder& builder);

  /// Reads a value for each key from the rest of `record`, into a TraceBuilder or a Fragment.
  template <typename Rows>
  [[gnu::always_inline]] ArgSetId read_args(Record& record, Rows& rows) const {
    if (keys.empty()) return {};
    const ArgSetId set = rows.begin_args();
    for (const Key& key : keys) {
      if (key.type == 's') {
        const std::string_view text = record.text();
        if (!record.is_short()) rows.add_arg(key.name, rows.text(text));
      } else if (const uint64_t word = record.word(); record.is_short()) {
        break;
      } else if (key.type == 'd') {
        rows.add_arg(key.name, std::bit_cast<double>(word));
      } else {
        rows.add_arg(key.name, static_cast<int64_t>(word));
      }
    }
    return set;
  }
};

/// What the notes say about a source of the machine's events.
struct SystemNames {
  format::SystemScope scope{};
  uint32_t pid_namespace = 0;
  StringId kernel_release;
  uint32_t recorder_pid = 0;  // 0 if the file does not say
  // By id: what all the rows of that name have in common.
  std::unordered_map<uint32_t, Track> counters;
  std::unordered_map<uint32_t, Interrupt> interrupts;
  /// Only of a source of call stacks.
  std::optional<StackNames> stacks;

  /// False for a note that is not of a system source.
  static bool read(Record& record, std::optional<SystemNames>& names, TraceBuilder& builder);
};

/// What the notes say about one source: one buffer of one process, a core, or a system source.
struct SourceNames {
  ProcessId process;
  TrackId core;
  std::optional<SystemNames> system;
  /// By id. One with no category is not known. Several threads read them at once.
  std::vector<EventName> events;
  /// In place of those that are not known.
  std::map<uint16_t, EventName> made_up_events;
  /// By writer, where the recorder saw a thread renamed.
  std::unordered_map<uint64_t, StringId> threads;

  /// Of a core whose events end there.
  struct LastSeen {
    bool fell_silent;
    uint64_t clock;
    Ticks ticks;
  };
  std::optional<LastSeen> last_seen;

  /// The source of its rows in `loss`, unless that follows from a thread or process.
  StringId loss_source(TraceBuilder& builder) const;
};

/// The names that all sources of a capture share.
class SharedNames {
 public:
  SharedNames(TraceBuilder& builder, Clocks& clocks) : builder_(builder), clocks_(clocks) {}

  /// Takes a note that names something, in a block of notes or among events. False for other types.
  bool read(Record& record, ProcessId process);

  /// Whether there can be frames, or runs on engines.
  bool has_streams_or_engines() const { return !streams_.empty() || !engines_.empty(); }

  // For an id whose note is missing, these make up a name, and count that.
  StringId stream(uint64_t id) { return name_of(streams_, "stream", id); }
  StringId device(uint64_t id) { return name_of(devices_, "device", id); }
  TrackId engine_track(uint64_t id);

 private:
  using Names = HashMap<uint64_t, StringId>;

  StringId name_of(Names& names, std::string_view noun, uint64_t id);

  TraceBuilder& builder_;
  Clocks& clocks_;
  Names streams_;
  Names devices_;
  Names engines_;
  HashMap<uint64_t, uint64_t> device_of_engine_;
  std::set<std::tuple<ProcessId, StringId, StringId>> metadata_;
};

}  // namespace weft

#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "export/bytes.h"
#include "export/groups.h"
#include "trace/trace.h"

namespace weft::text {

/// Spells lines and their fields. A field that is unknown or false is left out. Another row is
/// referred to by its names, not its position, so that a line means the same after grep.
class LineWriter {
 public:
  explicit LineWriter(const Trace& trace);

  static void begin(Bytes& out, Timestamp ts, std::string_view kind) {
    out.add("weft ", InUnit<kSecond>{ts.ns()}, ' ', kind);
  }
  /// Without this mark, a line that was cut within a number would pass for a whole one.
  static void end(Bytes& out) { out.add(" ;\n"); }

  template <typename Value>
  [[gnu::always_inline]] void field(Bytes& out, std::string_view name, const Value& value) const {
    if constexpr (std::is_same_v<Value, ArgSetId>) {
      if (value) add_args(out, value);
    } else if (is_known(value)) {
      out.add(' ', name, '=');
      spell(out, value);
    }
  }

 private:
  template <typename Value>
  static bool is_known(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      return !name_of(value).empty();
    } else if constexpr (std::is_class_v<Value> ? std::is_constructible_v<bool, Value>
                                                : std::is_same_v<Value, bool>) {
      return static_cast<bool>(value);
    } else {
      return true;
    }
  }

  static void spell(Bytes& out, std::integral auto value) { out.add(static_cast<int64_t>(value)); }
  template <typename Enum>
    requires std::is_enum_v<Enum>
  static void spell(Bytes& out, Enum value) {
    out.add(name_of(value));
  }
  static void spell(Bytes& out, MaybeInt value) { out.add(*value); }
  static void spell(Bytes& out, MaybeTime ts) { out.add(InUnit<kSecond>{ts->ns()}); }
  static void spell(Bytes& out, std::optional<double> value) { out.add(Real{*value}); }
  static void spell(Bytes& out, CpuId cpu) { out.add(cpu.index()); }
  static void spell(Bytes& out, const Number& value);
  static void spell(Bytes& out, std::string_view text);
  /// Nothing for none.
  void spell(Bytes& out, StringId text) const;
  void spell(Bytes& out, ProcessId id) const { out.add(processes_[id.index()]); }
  void spell(Bytes& out, ThreadId id) const { out.add(threads_[id.index()]); }
  void spell(Bytes& out, TrackId id) const { out.add(tracks_[id.index()]); }
  void spell(Bytes& out, FrameId id) const { out.add(frames_[id.index()]); }
  template <typename Row>
    requires kIsOneOf<Row, Task, Slice, Instant>
  void spell(Bytes& out, Id<Row> id) const {
    spell(out, trace_.table<Row>()[id].name);
    out.add('/', id.index());
  }
  void spell(Bytes& out, BinaryId id) const;
  void spell(Bytes& out, CallsiteId id) const;
  /// One field for each.
  void add_args(Bytes& out, ArgSetId set) const;

  std::string word(StringId text) const;
  std::string track_name(const Track& track) const;

  const Trace& trace_;
  ArgSets args_;
  std::vector<std::string> processes_;
  std::vector<std::string> threads_;
  std::vector<std::string> tracks_;
  std::vector<std::string> frames_;
};

}  // namespace weft::text

#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/file.h"
#include "trace/trace.h"

namespace weft::text {

/// Spells lines and their fields. A field that is unknown or false is left out. Another row is
/// referred to by its names, not its position, so that a line means the same after grep.
class LineWriter {
 public:
  LineWriter(const Trace& trace, const File& file);

  void begin(Timestamp ts, std::string_view kind);
  void end();
  uint64_t lines() const { return lines_; }
  /// Writes what is still buffered.
  void flush();

  void field(std::string_view name, MaybeInt value);
  void field(std::string_view name, MaybeTime ts);
  void field(std::string_view name, std::integral auto value) {
    if constexpr (std::is_same_v<decltype(value), bool>) {
      if (!value) return;
    }
    field(name, MaybeInt(static_cast<int64_t>(value)));
  }
  template <typename Enum>
    requires std::is_enum_v<Enum>
  void field(std::string_view name, Enum value) {
    if (!name_of(value).empty()) start_field(name) += name_of(value);
  }
  void field(std::string_view name, const Number& value);
  void field(std::string_view name, std::optional<double> value);
  void field(std::string_view name, StringId text);
  void field(std::string_view name, ProcessId process);
  void field(std::string_view name, ThreadId thread);
  void field(std::string_view name, TrackId track);
  void field(std::string_view name, FrameId frame);
  void field(std::string_view name, TaskId task);
  void field(std::string_view name, SliceId slice);
  void field(std::string_view name, InstantId instant);
  void field(std::string_view name, CpuId cpu);
  /// One field for each argument.
  void field(std::string_view name, ArgSetId set);
  void text_field(std::string_view name, std::string_view text);

 private:
  std::string& start_field(std::string_view name);
  std::string word(StringId text) const;
  std::string track_name(const Track& track) const;

  const Trace& trace_;
  const File& file_;
  std::string buffer_;
  uint64_t lines_ = 0;
  std::vector<std::string> processes_;
  std::vector<std::string> threads_;
  std::vector<std::string> tracks_;
  std::vector<std::string> frames_;
};

}  // namespace weft::text

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <variant>
#include <vector>

#include "export/text_sink.h"
#include "trace/trace.h"

namespace weft::chrome {

/// An argument of our own, beside the user's.
struct Note {
  std::string_view key;
  std::variant<int64_t, std::string_view> value;
};

/// A row, as the format names it.
struct Address {
  int32_t pid = 0;
  int32_t tid = 0;
};

/// The JSON itself. Times count from the trace's origin, since viewers hold them in doubles.
class EventFile {
 public:
  EventFile(const Trace& trace, const File& file);

  /// These keep the system's id where that is free.
  int32_t add_process(std::string_view name, MaybeInt pid, int rank);
  Address add_thread(int32_t pid, std::string_view name, MaybeInt tid, size_t rank);

  /// Without a duration, it is an instant.
  void add_event(Address row, Timestamp ts, MaybeInt dur, std::string_view name,
                 std::string_view category, ArgSetId args, std::span<const Note> notes);
  void add_sample(int32_t pid, Timestamp ts, std::string_view name, const Number& value);
  /// Each end joins the slice that is open at its time.
  void add_arrow(Address from, Timestamp from_ts, Address to, Timestamp to_ts);
  void finish();

 private:
  struct Ids {
    std::unordered_set<int64_t> given;
    int32_t next = 1'000'000'000;  // far above any id of Linux, and so plainly made up

    int32_t claim(MaybeInt wanted);
  };

  void begin(char phase, Address row);
  void add_name(std::string_view what, Address row, std::string_view name, int64_t rank);
  std::string time(Timestamp ts) const;

  const Trace& trace_;
  TextSink out_;
  Timestamp zero_;
  Ids pids_;
  Ids tids_;
  uint64_t arrows_ = 0;
  bool is_empty_ = true;
};

}  // namespace weft::chrome

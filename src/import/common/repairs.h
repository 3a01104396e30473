#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "import/common/input.h"
#include "trace/builder.h"

namespace weft {

/// One kind of fault in a file, and what a reader does about it.
struct Repair {
  std::string_view stat;     // its name in `stats`, which docs/import.md lists
  std::string_view message;  // "skipped a malformed event"
};

constexpr Repair kTruncatedInput{"truncated_input", "the file is cut short; read what is whole"};
constexpr Repair kMalformedEvent{"malformed_event", "skipped a malformed event"};
constexpr Repair kBeyondLimit{"event_beyond_limit", "refused an event that is beyond a limit"};
constexpr Repair kNegativeDuration{"negative_duration", "left out a slice of negative duration"};
constexpr Repair kEndWithoutBegin{"end_without_begin", "ignored an end that has no begin"};
constexpr Repair kBeginWithoutEnd{"begin_without_end",
                                  "a slice never ends; it is kept, as incomplete"};
constexpr Repair kInvalidUtf8{"invalid_utf8_replaced", "replaced invalid UTF-8 with U+FFFD"};

/// The faults of one file. Each kind is counted, and gives one warning, with its first place.
class Repairs {
 public:
  enum class Places : uint8_t { kBytes, kLines };

  Repairs(const Input& input, TraceBuilder& builder, Places places = Places::kBytes)
      : input_(input), builder_(builder), places_(places) {}

  /// `detail`, such as the event's name, is shown for the earliest of its kind.
  void note(const Repair& repair, uint64_t place, std::string_view detail = {});

  /// Interns text from the file, and notes invalid UTF-8.
  StringId text(std::string_view bytes, uint64_t place) {
    const StringId known = builder_.trace().strings.find(bytes);
    return known ? known : new_text(bytes, place);
  }

  /// For a file of which nothing could be read: throws its first fault, if it has any.
  void fail_on_any();
  /// Adds the counts and warnings to the trace, with one for compressed input that broke off.
  void report();

 private:
  struct Fault {
    Repair repair;
    uint64_t place = 0;
    std::string detail;
    int64_t count = 0;
  };

  StringId new_text(std::string_view bytes, uint64_t place);
  void note_broken_compression();
  std::string describe(const Fault& fault) const;

  const Input& input_;
  TraceBuilder& builder_;
  Places places_;
  std::vector<Fault> faults_;
};

}  // namespace weft

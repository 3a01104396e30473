#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "import/common/input.h"
#include "trace/builder.h"

namespace weft {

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
    const StringId known = builder_.find_text(bytes);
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

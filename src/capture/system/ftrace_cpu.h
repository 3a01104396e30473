#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/file.h"
#include "base/units.h"
#include "capture/system/event_format.h"
#include "capture/system/ftrace_instance.h"

struct kbuffer;

namespace weft {

/// Reads one CPU's buffer of an instance, a page at a time.
class FtraceCpu {
 public:
  /// All that have a buffer.
  static std::vector<FtraceCpu> open_all(const FtraceInstance& instance);

  uint32_t number() const { return number_; }

  /// Whether there is an event, on this page or on one that the kernel has.
  bool has_event() { return event_ != nullptr || load_page(); }
  Timestamp time() const { return Timestamp(static_cast<int64_t>(time_)); }
  RawEvent event() const;
  void next();

  /// Once for each overrun, at the first event after it: how many were overwritten, or 0 if
  /// unknown.
  std::optional<uint64_t> take_overrun() { return std::exchange(overrun_, std::nullopt); }
  /// How much has been read since the last call.
  uint64_t take_bytes_read() { return std::exchange(bytes_read_, 0); }

 private:
  FtraceCpu(const FtraceInstance& instance, uint32_t number, File pipe, size_t page_bytes,
            bool has_long_header);

  bool load_page();
  void count_overrun();

  uint32_t number_;
  File pipe_;
  std::string stats_path_;
  std::vector<std::byte> page_;
  std::unique_ptr<kbuffer, void (*)(kbuffer*)> parser_;
  const void* event_ = nullptr;
  unsigned long long time_ = 0;  // NOLINT(google-runtime-int): the library's type
  std::optional<uint64_t> overrun_;
  uint64_t overwritten_ = 0;
  uint64_t bytes_read_ = 0;
};

}  // namespace weft

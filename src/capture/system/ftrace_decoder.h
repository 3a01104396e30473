#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "capture/system/event_format.h"
#include "capture/system/kernel_writer.h"

namespace weft {

/// Gives ftrace's events to a KernelWriter. Those of the scheduler, interrupts and power have
/// records of their own; any other becomes a kTracepoint with its fields.
class FtraceDecoder {
 public:
  /// Without `knows_threads`, the kernel's tids mean nothing here, and are left out.
  FtraceDecoder(KernelWriter& writer, bool knows_threads)
      : writer_(writer), knows_threads_(knows_threads) {}
  FtraceDecoder(const FtraceDecoder&) = delete;
  FtraceDecoder& operator=(const FtraceDecoder&) = delete;

  /// `name` is "GROUP/EVENT". False if its format makes no sense.
  bool learn(const std::string& name, const std::string& format_text);

  void decode(uint32_t cpu, Timestamp time, RawEvent event);
  /// Events of `cpu` are missing.
  void forget(uint32_t cpu);

 private:
  using Handler = std::function<void(RawEvent)>;

  struct Tracepoint {
    Handler handle;
    /// Others may come in the middle of a switch, with the tid of the thread that has left.
    bool tells_running = false;
  };

  struct OpenInterrupt {
    uint16_t name = 0;
    int64_t number = 0;
    Timestamp begin;
  };

  // Each gives nothing for an event that is not its own.
  Handler for_scheduler(const std::string& name, const EventFormat& format,
                        const std::string& format_text);
  Handler for_lifetime(const std::string& name, const EventFormat& format);
  Handler for_interrupt(const std::string& name, const EventFormat& format);
  Handler for_power(const std::string& name, const EventFormat& format);
  Handler for_any(const std::string& name, const EventFormat& format);

  uint32_t current_thread(RawEvent event) const;
  uint32_t waker(RawEvent event) const;
  void enter_interrupt(format::InterruptKind kind, int64_t number, std::string_view name);
  void leave_interrupt(format::InterruptKind kind, int64_t number);

  KernelWriter& writer_;
  bool knows_threads_;
  bool has_switches_ = false;
  EventField type_field_;
  EventField flags_field_;
  EventField thread_field_;
  std::vector<Tracepoint> tracepoints_;  // by the event's id
  std::map<std::tuple<format::InterruptKind, int64_t, std::string>, uint16_t, std::less<>>
      interrupt_names_;
  /// By CPU and kind. A hard one may come within a soft one, but neither within its like.
  std::vector<std::array<OpenInterrupt, 2>> interrupts_;
  // Of the event that is being decoded.
  uint32_t cpu_ = 0;
  Timestamp time_;
};

}  // namespace weft

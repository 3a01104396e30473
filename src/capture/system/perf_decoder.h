#pragma once

#include <optional>
#include <tuple>
#include <unordered_set>
#include <vector>

#include "base/byte_cursor.h"
#include "capture/system/kernel_writer.h"

namespace weft {

/// Gives the records of each CPU's PerfRing to a KernelWriter, in order of time.
class PerfDecoder {
 public:
  /// Threads are added to `live`, if there is one, as they start, and removed as they end.
  PerfDecoder(KernelWriter& writer, bool wants_switches, std::unordered_set<uint32_t>* live)
      : writer_(writer), wants_switches_(wants_switches), live_(live) {}

  /// An `index` below counts these calls.
  void add_cpu(uint32_t number) { cpus_.push_back({number}); }
  /// To append new records to.
  std::vector<std::byte>& unread(size_t index) { return cpus_[index].records; }
  void note_full(size_t index, Timestamp until) { cpus_[index].full_until = until; }

  void decode_until(Timestamp time);

 private:
  struct Cpu {
    uint32_t number;
    std::vector<std::byte> records;
    size_t taken = 0;
    /// The ring was full until then, and the records that filled it are not all written yet.
    std::optional<Timestamp> full_until;
    /// The kernel gives the count with the next record that it has room for.
    bool awaits_count = false;
    std::tuple<uint32_t, uint16_t, uint32_t, uint32_t> last_record;

    ByteCursor rest() const { return ByteCursor(std::span(records).subspan(taken)); }
  };

  std::optional<Timestamp> peek(Cpu& cpu);
  void take(Cpu& cpu);
  void take_switch(uint32_t tid, uint16_t flags);
  void take_fork(uint32_t tid, uint32_t parent, bool is_process);
  void take_exit(uint32_t tid);
  void leave_cpu(uint32_t tid, char state);

  KernelWriter& writer_;
  bool wants_switches_;
  std::unordered_set<uint32_t>* live_;
  std::vector<Cpu> cpus_;
};

}  // namespace weft

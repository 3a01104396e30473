// Breakpoints in the code of files, which the kernel removes when the recorder ends in any way.
//
// A uprobe event of perf serves one thread or one CPU, and takes a tenth of a second to close. One
// that is inherited makes the program's pthread_create fail. So each probe runs a tiny BPF program
// instead, for all threads on all CPUs, which has perf take a sample.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "base/file.h"
#include "capture/probes/breakers.h"

namespace weft::probes {

/// For `Uprobes::place`.
constexpr uint32_t kAllProcesses = 0;

struct TaggedOffset {
  uint64_t offset;
  /// The raw data of the sample.
  uint32_t tag;
};

class Uprobes {
 public:
  struct Placed;
  /// Probes stay while this does, and a moment longer.
  using Handle = std::shared_ptr<Placed>;

  /// `outputs` has an event of type PERF_COUNT_SW_BPF_OUTPUT at the number of each CPU that is
  /// online. Without `may_link`, it works as on kernels before 6.10. Throws an Error.
  explicit Uprobes(std::span<const File> outputs, bool may_link = true);
  /// All handles must have gone. Waits until their probes have.
  ~Uprobes();

  /// Places them in the order given, and keeps `file` open for as long as any is there. Throws an
  /// Error, also if there would be too many.
  Handle place(const std::shared_ptr<File>& file, std::span<const TaggedOffset> sites,
               uint32_t pid);

  /// Until this is called again, probes that fire too often may be cut off.
  void note_recorder_on_time() const { breakers_.note_recorder_on_time(); }
  std::optional<Timestamp> cut_time(const Handle& placed) const;

 private:
  struct Probe {
    std::shared_ptr<File> file;
    uint32_t breaker;
  };

  File load_program(std::optional<uint64_t> fixed_cookie) const;
  int link(const std::string& path, std::span<const TaggedOffset> sites, uint32_t pid,
           uint32_t breaker) const;
  int open_event(const std::string& path, const TaggedOffset& site, uint32_t pid,
                 uint32_t breaker) const;
  bool can_link();
  void retire(std::vector<Probe>& probes);
  void close_retired();
  void remove(const Probe& probe);

  File outputs_;
  Breakers breakers_;
  /// If the kernel can link one program to many places at once.
  File linked_program_;

  /// Closing blocks, so other threads do it.
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::deque<Probe> retired_;
  std::vector<std::thread> closers_;
  size_t idle_closers_ = 0;
  bool is_ending_ = false;
  std::atomic<size_t> open_descriptors_ = 0;
};

}  // namespace weft::probes

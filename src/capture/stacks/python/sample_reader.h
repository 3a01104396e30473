#pragma once

#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "capture/stacks/python/interpreters.h"
#include "capture/stacks/waiting_thread.h"
#include "capture/system/perf_ring.h"

namespace weft::stacks::python {

/// Reads a thread's Python stack just after each of its samples. The recorder itself comes up to a
/// tenth of a second later, so this has a thread of its own, which the samples wake.
class SampleReader {
 public:
  /// By tid and begin. One that began before a sample tells nothing of it.
  using Readings = std::map<std::pair<uint32_t, Timestamp>, Reading>;

  /// The rings' events must wake their reader at each sample. It takes nothing out of them. Throws
  /// a std::system_error.
  SampleReader(Interpreters& interpreters, std::vector<const PerfRing*> rings);
  SampleReader(const SampleReader&) = delete;
  SampleReader& operator=(const SampleReader&) = delete;
  ~SampleReader();

  /// Adds the new readings. It first does any that are overdue, so that the samples up to now may
  /// leave the rings.
  void take(Readings& readings);

 private:
  void run();
  void read_new_samples();

  Interpreters& interpreters_;
  std::vector<const PerfRing*> rings_;
  File end_signal_;

  std::mutex mutex_;
  /// By ring: how far its records have been seen.
  std::vector<uint64_t> positions_;
  Readings readings_;
  /// By tid. Each has a file open.
  std::map<uint32_t, ThreadViewer> viewers_;

  std::thread thread_;
};

}  // namespace weft::stacks::python

// What is polled. Each function defines its counters, and tells the user what the machine lacks.
#pragma once

#include <sys/types.h>

#include <memory>

#include "base/processes.h"
#include "capture/system/chunk_writer.h"
#include "capture/system/system_source.h"
#include "capture/system/watched_processes.h"

namespace weft {

class Sampler {
 public:
  virtual ~Sampler() = default;

  /// Writes the present values.
  virtual void sample(ChunkWriter& chunks) = 0;
  /// For what must be read more often. Returns when it wants the next call; most come sooner.
  virtual Timestamp sample_between(Timestamp, ChunkWriter&) { return kMaxTimestamp; }
  virtual void watch_process(pid_t, ChunkWriter&) {}

 protected:
  static void add_value(ChunkWriter& chunks, uint16_t counter, int64_t value);
  static void add_value(ChunkWriter& chunks, uint16_t counter, double value);
  static void add_value(ChunkWriter& chunks, uint16_t counter, int64_t value, uint32_t pid,
                        const ProcessStat& process);
};

std::unique_ptr<Sampler> sample_memory(const SystemContext& context, ChunkWriter& chunks);
std::unique_ptr<Sampler> sample_process_memory(WatchedProcesses& processes, ChunkWriter& chunks);
std::unique_ptr<Sampler> sample_cpu_load(const SystemContext& context, ChunkWriter& chunks);
std::unique_ptr<Sampler> sample_cpu_quotas(WatchedProcesses& processes, ChunkWriter& chunks);
std::unique_ptr<Sampler> sample_core_kinds(const SystemContext& context, ChunkWriter& chunks);
std::unique_ptr<Sampler> sample_cpu_frequency(const SystemContext& context, ChunkWriter& chunks);
std::unique_ptr<Sampler> sample_temperatures(const SystemContext& context, ChunkWriter& chunks);
std::unique_ptr<Sampler> sample_devfreq(const SystemContext& context, ChunkWriter& chunks);
std::unique_ptr<Sampler> sample_files(const SystemContext& context, ChunkWriter& chunks);

}  // namespace weft

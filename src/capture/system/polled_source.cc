#include "capture/system/polled_source.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "capture/system/samplers.h"

namespace weft {
namespace {

struct Request {
  std::optional<Duration> period;
  std::unique_ptr<Sampler> (*start)(const SystemContext&, ChunkWriter&) = nullptr;
  /// In place of that, for a sampler of processes.
  std::unique_ptr<Sampler> (*watch)(WatchedProcesses&, ChunkWriter&) = nullptr;
};

class PolledSource : public SystemSource {
 public:
  PolledSource(const SystemContext& context, const std::vector<Request>& requests)
      : chunks_(context.open_stream(), format::SystemScope::kNoThreads, now()),
        processes_(context) {
    for (const auto& [period, start, watch] : requests) {
      if (!period) continue;
      tasks_.push_back({start != nullptr ? start(context, chunks_) : watch(processes_, chunks_),
                        std::max(*period, kMillisecond), chunks_.time()});
    }
    sample_due(chunks_.time());
  }

  Timestamp poll(Timestamp time) override { return sample_due(time); }
  void flush() override { chunks_.flush(); }

  void finish() override {
    for (Task& task : tasks_) sample(task);
    flush();
  }

  void watch_process(pid_t pid) override {
    chunks_.advance_to(now());
    for (const Task& task : tasks_) task.sampler->watch_process(pid, chunks_);
  }

 private:
  struct Task {
    std::unique_ptr<Sampler> sampler;
    Duration period;
    Timestamp due;
  };

  void sample(Task& task) {
    chunks_.advance_to(now());
    task.sampler->sample(chunks_);
  }

  Timestamp sample_due(Timestamp time) {
    Timestamp next = kMaxTimestamp;
    for (Task& task : tasks_) {
      if (time >= task.due) {
        sample(task);
        // Samples that were missed are not made up for.
        task.due = time + task.period - (time - task.due) % task.period;
      }
      next = std::min({next, task.due, task.sampler->sample_between(time, chunks_)});
    }
    return next;
  }

  ChunkWriter chunks_;
  WatchedProcesses processes_;
  std::vector<Task> tasks_;
};

void add_word(ChunkWriter& chunks, format::RecordType type, uint16_t counter, format::Word value) {
  chunks.make_room();
  chunks.add(type, counter, {&value, 1});
}

}  // namespace

void Sampler::add_value(ChunkWriter& chunks, uint16_t counter, int64_t value) {
  add_word(chunks, format::RecordType::kCounter, counter, std::bit_cast<format::Word>(value));
}

void Sampler::add_value(ChunkWriter& chunks, uint16_t counter, double value) {
  add_word(chunks, format::RecordType::kCounterDouble, counter, std::bit_cast<format::Word>(value));
}

void Sampler::add_value(ChunkWriter& chunks, uint16_t counter, int64_t value, uint32_t pid,
                        const ProcessStat& process) {
  format::Draft record(format::RecordType::kProcessCounter, counter);
  record.payload()
      .word(static_cast<format::Word>(value))
      .word(pid)
      .word(static_cast<format::Word>(process.start.ns()))
      .text(process.name.c_str());
  chunks.make_room();
  chunks.add(record);
}

std::unique_ptr<SystemSource> start_polling(const SystemContext& context) {
  const SystemSources& wanted = context.wanted;
  const std::vector<Request> requests = {
      {wanted.memory, sample_memory},
      {.period = wanted.process_memory, .watch = sample_process_memory},
      {wanted.cpu_load, sample_cpu_load},
      {.period = wanted.cpu_load, .watch = sample_cpu_quotas},
      {wanted.cpu_frequency, sample_cpu_frequency},
      {wanted.cpu_frequency, sample_core_kinds},
      {wanted.temperature, sample_temperatures},
      {wanted.devfreq, sample_devfreq},
      {wanted.files.empty() ? std::nullopt : std::optional(wanted.file_period), sample_files}};
  if (std::ranges::none_of(requests, [](const Request& one) { return one.period.has_value(); })) {
    return nullptr;
  }
  return std::make_unique<PolledSource>(context, requests);
}

}  // namespace weft

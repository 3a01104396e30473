#include "capture/system/perf_source.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <cstring>
#include <tuple>
#include <unordered_set>

#include "base/byte_cursor.h"
#include "base/error.h"
#include "capture/system/kernel_writer.h"
#include "capture/system/merge.h"
#include "capture/system/perf_ring.h"
#include "capture/system/proc.h"

namespace weft {

using namespace format;

namespace {

/// What the kernel lets any user lock for each CPU.
constexpr uint64_t kBufferBytes = 512 * kKiB;
constexpr Duration kDrainPeriod = 100 * kMillisecond;

struct PerfRecord {
  perf_event_header header;
  ByteCursor body;
  PerfSampleId id;

  /// `records.failed()` tells if there was none.
  static PerfRecord read(ByteCursor& records) {
    const auto header = records.read<perf_event_header>();
    const ByteCursor body = records.take(header.size - sizeof header - sizeof(PerfSampleId));
    return {header, body, records.read<PerfSampleId>()};
  }
};

struct PerfTask {
  uint32_t pid;
  uint32_t parent_pid;
  uint32_t tid;
  uint32_t parent_tid;
};

class PerfSource : public SystemSource {
 public:
  PerfSource(std::vector<PerfRing> rings, std::vector<File> events, const SystemContext& context,
             Timestamp start)
      : events_(std::move(events)),
        writer_(context, context.wanted.sched ? SystemScope::kOwnThreads : SystemScope::kNoThreads,
                start),
        tell_(context.tell),
        wants_switches_(context.wanted.sched),
        follows_all_(context.launches_command) {
    for (PerfRing& ring : rings) cpus_.push_back({std::move(ring)});
  }

  Timestamp poll(Timestamp time) override {
    const auto is_filling = [](const Cpu& cpu) { return cpu.ring.fill() > 0.125; };
    if (time >= next_drain_ || std::ranges::any_of(cpus_, is_filling)) drain();
    return next_drain_;
  }

  void flush() override {
    drain();
    writer_.flush();
    // An event hangs up when its thread and all that this started have ended.
    std::erase_if(events_, [](const File& event) {
      pollfd state{.fd = event.descriptor()};
      return ::poll(&state, 1, 0) == 1 && (state.revents & POLLHUP) != 0;
    });
  }

  void watch_process(pid_t pid) override {
    if (follows_all_) return;
    // A thread that starts meanwhile has either inherited its events, or is in the next list.
    for (int round = 0; round < 4; ++round) {
      const std::vector<uint32_t> threads = threads_of(static_cast<uint32_t>(pid));
      drain();
      const size_t before = followed_.size();
      for (const uint32_t tid : threads) follow(tid);
      if (followed_.size() == before) break;
    }
  }

 private:
  struct Cpu {
    PerfRing ring;
    std::vector<std::byte> records;
    size_t taken = 0;
    /// The ring was full until then, and the records that filled it are not all written yet.
    std::optional<Timestamp> full_until;
    /// The kernel gives the count with the next record that it has room for.
    bool awaits_count = false;
    std::tuple<uint32_t, uint16_t, uint32_t, uint32_t> last_record;

    ByteCursor rest() const { return ByteCursor(std::span(records).subspan(taken)); }
  };

  void follow(uint32_t tid) {
    if (followed_.contains(tid)) return;
    try {
      for (const Cpu& cpu : cpus_) events_.push_back(cpu.ring.follow(static_cast<pid_t>(tid)));
      followed_.insert(tid);
      writer_.threads()[tid];
    } catch (const Error& error) {
      if (!process_of(tid) || std::exchange(has_complained_, true)) return;
      tell_(fmt::format("thread {} has no scheduler events ({}); run as root to get them", tid,
                        error.what()));
    }
  }

  void drain() {
    const Timestamp until = now();
    for (Cpu& cpu : cpus_) {
      cpu.records.erase(cpu.records.begin(),
                        cpu.records.begin() + static_cast<ptrdiff_t>(std::exchange(cpu.taken, 0)));
      if (cpu.ring.take(cpu.records)) cpu.full_until = now();
    }
    merge_by_time(
        cpus_, until, [this](Cpu& cpu) { return peek(cpu); }, [this](Cpu& cpu) { take(cpu); });
    writer_.reach(until);
    next_drain_ = until + kDrainPeriod;
  }

  /// Notes a loss as soon as the last record before it has been taken.
  std::optional<Timestamp> peek(Cpu& cpu) {
    for (;;) {
      ByteCursor rest = cpu.rest();
      PerfRecord record = PerfRecord::read(rest);
      const bool is_loss = !rest.failed() && record.header.type == PERF_RECORD_LOST;
      if (cpu.full_until && rest.failed()) {
        writer_.add_overrun(cpu.ring.cpu(), *cpu.full_until, 0);
        cpu.full_until.reset();
        cpu.awaits_count = true;
      }
      if (rest.failed()) return std::nullopt;
      const bool awaited = std::exchange(cpu.awaits_count, false);
      if (!is_loss) return record.id.time;

      cpu.taken += record.header.size;
      cpu.last_record = {};
      record.body.read<uint64_t>();
      const auto events = record.body.read<uint64_t>();
      if (awaited) {
        writer_.count_last_overrun(cpu.ring.cpu(), events);
      } else {
        writer_.add_overrun(cpu.ring.cpu(), record.id.time, events);
      }
    }
  }

  void take(Cpu& cpu) {
    ByteCursor rest = cpu.rest();
    PerfRecord record = PerfRecord::read(rest);
    cpu.taken += record.header.size;
    // A thread that began just as its process was being followed may have two events.
    const std::tuple identity(record.header.type, record.header.misc, record.id.tid,
                              ByteCursor(record.body).read<PerfTask>().tid);
    if (std::exchange(cpu.last_record, identity) == identity &&
        record.header.type != PERF_RECORD_COMM) {
      return;
    }
    writer_.begin_event(cpu.ring.cpu(), record.id.time);
    switch (record.header.type) {
      case PERF_RECORD_SWITCH: take_switch(record); break;
      case PERF_RECORD_FORK: take_fork(record.body.read<PerfTask>()); break;
      case PERF_RECORD_EXIT: take_exit(record.body.read<PerfTask>().tid); break;
      case PERF_RECORD_COMM: {
        record.body.read<uint32_t>();
        const auto tid = record.body.read<uint32_t>();
        writer_.name_thread(tid, to_thread_name(record.body.text(sizeof(Word))));
        break;
      }
      default: break;
    }
  }

  void take_switch(const PerfRecord& record) {
    const uint16_t flags = record.header.misc;
    if ((flags & PERF_RECORD_MISC_SWITCH_OUT) != 0) {
      leave_cpu(record.id.tid, (flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? 'R' : 'S');
    } else if (wants_switches_) {
      writer_.add_switch(0, record.id.tid, kUnknownPriority);
    }
  }

  void take_fork(const PerfTask& task) {
    if (!follows_all_) followed_.insert(task.tid);
    writer_.add_fork(task.tid, task.parent_tid, task.tid == task.pid);
    if (wants_switches_) writer_.add_wake(task.tid, task.parent_tid);
  }

  /// Its events end here, a little before its last switch.
  void take_exit(uint32_t tid) {
    followed_.erase(tid);
    writer_.add_exit(tid);
    leave_cpu(tid, 'X');
  }

  void leave_cpu(uint32_t tid, char state) {
    if (!wants_switches_) return;
    writer_.found_running(tid);
    writer_.add_switch(state, kUnknownThread, kUnknownPriority);
  }

  std::vector<Cpu> cpus_;
  std::vector<File> events_;
  KernelWriter writer_;
  std::function<void(const std::string&)> tell_;
  bool wants_switches_;
  /// Every process that matters has inherited our own events.
  bool follows_all_;
  std::unordered_set<uint32_t> followed_;
  bool has_complained_ = false;
  Timestamp next_drain_ = 0;
};

}  // namespace

std::unique_ptr<SystemSource> start_perf(const SystemContext& context) {
  std::vector<PerfRing> rings =
      PerfRing::open_all(context.wanted.kernel_buffer_bytes.value_or(kBufferBytes));
  const Timestamp start = now();
  std::vector<File> events;
  if (context.launches_command) {
    for (const PerfRing& ring : rings) events.push_back(ring.follow(0));
  }
  return std::make_unique<PerfSource>(std::move(rings), std::move(events), context, start);
}

}  // namespace weft

#include "capture/probes/uprobe_source.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "capture/probes/hit_reader.h"
#include "capture/probes/prober.h"

namespace weft::probes {
namespace {

/// For each CPU: room for a tenth of a second of hits without pause.
constexpr uint64_t kHitRingBytes = 2 * kMiB;

/// Calls are missed until a new library has its probes, so we look more often after a start.
constexpr Duration kEagerPeriod = 2 * kMillisecond;
constexpr Duration kEagerness = kSecond;
constexpr Duration kCalmPeriod = 20 * kMillisecond;

/// The body of PERF_RECORD_MMAP2, before the path.
struct MappedCode {
  uint32_t pid;
  uint32_t tid;
  uint64_t begin;
  uint64_t size;
  uint64_t file_offset;
  uint32_t device_major;
  uint32_t device_minor;
  uint64_t inode;
  uint64_t generation;
  uint32_t protection;
  uint32_t flags;
};

/// The kernel's side, which needs privileges.
struct KernelSide {
  HitReader reader;
  Uprobes uprobes{reader.outputs()};

  static std::unique_ptr<KernelSide> open(uint64_t ring_bytes) {
    try {
      return std::make_unique<KernelSide>(ring_bytes);
    } catch (const Error& error) {
      throw NoUprobes(
          fmt::format("no permission or support for --per and --probe ({}); {}", error.what(),
                      geteuid() != 0 ? "run as root, with sudo"
                                     : "use a kernel with CONFIG_UPROBE_EVENTS and "
                                       "CONFIG_BPF_EVENTS, and give a container --privileged"));
    }
  }

  explicit KernelSide(uint64_t ring_bytes) : reader(ring_bytes) {}
};

class UprobeSource final : public ProbeSource {
 public:
  UprobeSource(const SystemContext& context, const Forecast& forecast, PythonSource* python)
      : kernel_(KernelSide::open(context.wanted.kernel_buffer_bytes.value_or(kHitRingBytes))),
        writer_(context, subjects_),
        prober_(std::in_place, context, kernel_->uprobes, subjects_, writer_, python),
        calls_({.began = [this](OpenCall& call) { writer_.begin(call); },
                .ended = [this](const OpenCall& call, Timestamp time,
                                format::CallEnd end) { end_call(call, time, end); }}),
        count_overrun_(context.count_overrun),
        launches_command_(context.launches_command),
        attached_(context.attached) {
    if (launches_command_) prober_->foresee(forecast);
  }

  void start() override {
    // Those records are of no subject, even if they are of our children.
    drain();
    if (launches_command_) subjects_.add_with_descendants(static_cast<uint32_t>(getpid()));
    prober_->start();
    if (attached_)
      prober_->join(subjects_.add_with_descendants(static_cast<uint32_t>(*attached_)), true);
    last_start_ = now();
  }

  Timestamp poll(Timestamp time) override {
    if (!prober_) return kMaxTimestamp;
    drain();
    calls_.for_each_open([&](OpenCall& call) { writer_.check_deadline(call, time); });
    return time + (time < last_start_ + kEagerness ? kEagerPeriod : kCalmPeriod);
  }

  void flush() override {
    if (prober_) {
      drain();
      writer_.remind(calls_);
    }
    writer_.flush();
  }

  void stop() override {
    if (!prober_) return;
    drain();
    writer_.remind(calls_);
    if (has_launched_ || !launches_command_) prober_->conclude();
    prober_.reset();
    writer_.report_gaps();
  }

  void watch_process(pid_t pid) override {
    has_launched_ = true;
    const auto number = static_cast<uint32_t>(pid);
    if (prober_ && !launches_command_ && pid != getpid() && subjects_.find(number) == nullptr)
      prober_->join(subjects_.add_with_descendants(number), false);
  }

 private:
  void drain() {
    const Timestamp until = now();
    prober_->yield_to_python();
    kernel_->reader.read_until(
        until, {.hit = [this](uint32_t tag, Hit& hit) { read_hit(tag, hit); },
                .news = [this](PerfRecord& record) { read_news(record); },
                .overrun = [this](uint32_t cpu, Timestamp begin,
                                  Timestamp end) { note_overrun(cpu, begin, end); }});
    writer_.reach(until);
    prober_->settle(until);
    prober_->prune(calls_);
    kernel_->uprobes.note_recorder_on_time();
    if (std::exchange(has_lost_news_, false)) prober_->join(subjects_.refresh(), false);
  }

  void read_hit(uint32_t tag, Hit& hit) {
    writer_.reach(hit.time);
    if (prober_->examine(tag, hit) && hit.time > lost_until_) {
      is_in_hit_ = true;
      calls_.add(hit);
      is_in_hit_ = false;
      if (writer_.wants_reminders()) writer_.remind(calls_);
    }
    prober_->prune(calls_);
  }

  void end_call(const OpenCall& call, Timestamp time, format::CallEnd end) {
    writer_.end(call, time, end);
    if (end == format::CallEnd::kUnseen && is_in_hit_) prober_->note_unseen_end(call);
  }

  void note_overrun(uint32_t cpu, Timestamp begin, Timestamp end) {
    writer_.reach(begin);
    calls_.abandon_if(begin, [](const OpenCall&) { return true; });
    // No buffer is large enough for a probe that fires without pause, and the user has been told.
    const bool is_flood = prober_->was_flooded_at(begin);
    writer_.note_gap(0, is_flood ? format::ProbeGap::kPlacedLate : format::ProbeGap::kOverrun,
                     begin, end);
    if (!is_flood) count_overrun_(cpu, 0, begin, end);
    lost_until_ = std::max(lost_until_, end);
    has_lost_news_ = true;
  }

  void read_news(PerfRecord& record) {
    writer_.reach(record.time);
    switch (record.header.type) {
      case PERF_RECORD_FORK: return read_fork(record.body.read<PerfTask>(), record.time);
      case PERF_RECORD_EXIT: return read_exit(record.body.read<PerfTask>(), record.time);
      case PERF_RECORD_COMM: return read_name(record);
      case PERF_RECORD_MMAP2: return read_mapping(record);
      default: return;
    }
  }

  void read_fork(const PerfTask& task, Timestamp time) {
    if (subjects_.add_thread(task.pid, task.tid, task.parent_pid, task.parent_tid, time))
      prober_->note_fork(task.pid, task.parent_pid, time);
  }

  void read_exit(const PerfTask& task, Timestamp time) {
    end_thread(task.tid, time);
    if (subjects_.remove_thread(task.pid, task.tid)) prober_->note_exit(task.pid);
  }

  void end_thread(uint32_t tid, Timestamp time) {
    calls_.end_thread(tid, time);
    writer_.forget_thread(tid);
  }

  void read_name(PerfRecord& record) {
    const auto [pid, tid] = record.body.read<std::array<uint32_t, 2>>();
    Subjects::Member* process = subjects_.find(pid);
    if (process == nullptr) return;
    if ((record.header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
      for (const auto& [thread, name] : process->threads) end_thread(thread, record.time);
      process->threads.clear();
      prober_->note_exec(pid);
    }
    process->threads[tid] = record.body.text(1);
    if (tid == pid) process->name = process->threads[tid];
    writer_.forget_thread(tid);
  }

  void read_mapping(PerfRecord& record) {
    const auto code = record.body.read<MappedCode>();
    if (code.inode == 0 || subjects_.find(code.pid) == nullptr) return;
    prober_->note_mapped(code.pid,
                         {.begin = code.begin,
                          .end = code.begin + code.size,
                          .file_offset = code.file_offset,
                          .path = std::string(record.body.text(1)),
                          .device = makedev(code.device_major, code.device_minor),
                          .inode = code.inode},
                         record.time);
    last_start_ = record.time;
  }

  std::unique_ptr<KernelSide> kernel_;
  Subjects subjects_;
  CallWriter writer_;
  /// Until the recording stops.
  std::optional<Prober> prober_;
  CallTracker calls_;
  std::function<void(uint32_t, uint64_t, Timestamp, Timestamp)> count_overrun_;
  bool launches_command_;
  std::optional<pid_t> attached_;
  bool has_launched_ = false;
  Timestamp last_start_;
  Timestamp lost_until_;
  bool has_lost_news_ = false;
  /// A call that ends unseen now was given up by the stack pointer, and not as its thread ended.
  bool is_in_hit_ = false;
};

}  // namespace

std::unique_ptr<ProbeSource> prepare_uprobes(const SystemContext& context, const Forecast& forecast,
                                             PythonSource* python) {
  return std::make_unique<UprobeSource>(context, forecast, python);
}

}  // namespace weft::probes

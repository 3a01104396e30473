#include "import/perfetto/samples.h"

#include <algorithm>
#include <utility>

#include "import/perfetto/proto.h"
#include "import/perfetto/sequence.h"

namespace weft::pftrace {
namespace {

enum PerfCounter : uint8_t { kUnnamedCounter = 0, kCpuClock = 1, kTaskClock = 3, kCpuCycles = 10 };
constexpr uint64_t kNoUnwindError = 1;
/// A reason for a sample to lack its stack: that process was not asked for.
constexpr uint64_t kNotInScope = 4;

}  // namespace

Timebase Timebase::parse(std::string_view defaults) {
  namespace tags = proto::timebase;
  const std::string_view message = find_field(defaults, proto::perf_defaults::kTimebase).bytes();
  const uint64_t counter = find_field(message, tags::kCounter).value;
  const bool is_clock = counter == kUnnamedCounter || counter == kCpuClock || counter == kTaskClock;
  Timebase timebase{.is_running_time = (is_clock || counter == kCpuCycles) &&
                                       find_field(message, tags::kTracepoint).tag == 0 &&
                                       find_field(message, tags::kRawEvent).tag == 0};
  const int64_t frequency = find_field(message, tags::kFrequency).int64();
  const int64_t period = find_field(message, tags::kPeriod).int64();
  if (frequency > 0 && frequency <= kSecond) timebase.period_ns = kSecond / frequency;
  if (is_clock && period > 0) timebase.period_ns = checked_ns(period);
  return timebase;
}

void SampleQueue::read(const WireField& payload, MaybeTime ts, Sequence& sequence) {
  namespace tags = proto::perf_sample;
  const Timebase& timebase = sequence.state.defaults.timebase;
  Sample sample{.row = {.kind = payload.tag == proto::packet::kPerfSample ? SampleKind::kCpu
                                                                          : SampleKind::kBlocked,
                        .period_ns = timebase.period_ns}};
  uint64_t stack = 0;
  bool is_wanted = context_.export_marks.is_export();
  for (const WireField field : Fields(payload.bytes())) {
    switch (field.tag) {
      case tags::kCpu:
        if (field.value > UINT16_MAX) throw BadPacket{"event_beyond_limit", "a CPU's number"};
        sample.row.cpu = CpuId(field.uint32());
        break;
      case tags::kPid: sample.pid = field.int32(); break;
      case tags::kTid: sample.tid = field.int32(); break;
      case tags::kCallstackIid: stack = field.value; break;
      case tags::kUnwindError: sample.row.incomplete |= field.value != kNoUnwindError; break;
      case tags::kSkippedReason:
        is_wanted = field.value != kNotInScope;
        sample.row.incomplete = true;
        break;
      case tags::kPeriod: sample.row.period_ns = checked_ns(field.int64()); break;
      case tags::kDuration: sample.row.dur = checked_ns(field.int64()); break;
      case tags::kRecordsLost:
        if (field.value != 0) return context_.note("packets_lost", "samples of call stacks");
        break;
      default: break;
    }
  }
  // Some only carry the values of counters, or tell of the profiler itself.
  if (!timebase.is_running_time || sample.tid <= 0 || (stack == 0 && !is_wanted))
    return context_.builder.count("packet_not_read");
  if (!ts || sample.row.dur < 0) throw_malformed("a sample has no time, or a negative length");
  sample.row.ts = *ts;
  const Timestamp end(checked_ns(ts->ns(), 1, sample.row.dur));
  if (stack != 0) {
    sample.row.callsite_id = context_.stacks.find(stack, sequence.state.stacks);
    sample.row.incomplete |= !sample.row.callsite_id;
  }
  sequence.see_event(*ts, context_);
  context_.see(end);
  if (sample.row.cpu) cpu_count_ = std::max(cpu_count_, sample.row.cpu.index() + 1);
  samples_.push_back(sample);
}

std::vector<SampleQueue::Sample> SampleQueue::take() {
  std::ranges::stable_sort(samples_, {}, [](const Sample& sample) { return sample.row.ts; });
  return std::exchange(samples_, {});
}

}  // namespace weft::pftrace

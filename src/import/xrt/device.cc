#include "import/xrt/device.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace weft::xrt {
namespace {

StringId device_of(const Span& span, RunBuilder& run) {
  return span.row.device ? span.row.device : run.text("device");
}

StringId row_name_of(const Span& span) {
  return span.row.full_name ? span.row.full_name : span.name;
}

class Units {
 public:
  explicit Units(RunBuilder& run) : run_(run) {}

  void add_execution(Span& span) {
    const StringId device = device_of(span, run_);
    const TrackId engine =
        run_.builder.engine_track(device, span.row.unit ? span.row.unit : span.name);
    span.slice = run_.builder.add(span.to_slice(engine, run_.text("execution")));
    span.task = run_.add_task(span.name, TaskKind::kCompute, device);
    run_.add_run(span.task, span.slice);
    executions_[{span.row.device, span.row.unit}].push_back(&span);
  }

  void add_stall(const Span& span) {
    const Span* execution = execution_during(span);
    Slice slice = span.to_slice({}, run_.text("stall"));
    if (execution != nullptr && span.kind == SpanKind::kUnitStall && span.ts >= execution->ts &&
        span.end <= execution->end) {
      slice.track_id = run_.builder[execution->slice].track_id;
      slice.task_id = execution->task;
    } else {
      slice.track_id = run_.side_track(device_of(span, run_), row_name_of(span));
    }
    run_.builder.add(slice);

    // XRT writes an end whose start it missed as a start, so an open stall proves nothing.
    if (execution == nullptr || span.stall == StallKind::kUnknown || span.incomplete) return;
    const Timestamp from = std::max(span.ts, execution->ts);
    run_.builder.add(Stall{from, std::min(span.end, execution->end) - from,
                           run_.builder[execution->slice].track_id, execution->task, span.stall});
  }

 private:
  /// The last of the unit's that began before the span ended, if they overlap.
  const Span* execution_during(const Span& span) const {
    const auto unit = executions_.find({span.row.device, span.row.unit});
    if (unit == executions_.end()) return nullptr;
    const auto later = std::ranges::lower_bound(unit->second, span.end, {}, &Span::ts);
    if (later == unit->second.begin()) return nullptr;
    const Span* last = *std::prev(later);
    return last->end > span.ts ? last : nullptr;
  }

  RunBuilder& run_;
  std::map<std::pair<StringId, StringId>, std::vector<const Span*>> executions_;
};

bool marks_full_buffer(const Span& span, const TraceBuilder& builder) {
  const std::string_view label = builder[span.name];
  return span.kind == SpanKind::kMarker &&
         (label == "Device Trace Buffer Full" || label == "Device Trace FIFO Full");
}

}  // namespace

void add_device_activity(Spans& spans, RunBuilder& run) {
  Units units(run);
  for (Span* execution : spans.of_kind(SpanKind::kExecution)) units.add_execution(*execution);
  for (const Span& span : spans.all) {
    if (span.kind == SpanKind::kUnitStall || span.kind == SpanKind::kLinkState) {
      units.add_stall(span);
    } else if (span.kind == SpanKind::kPortActivity) {
      const TrackId port = run.builder.engine_track(device_of(span, run), row_name_of(span));
      run.builder.add(span.to_slice(port, run.text("port")));
    } else if (span.kind == SpanKind::kUnknown) {
      run.builder.add(span.to_slice(run.side_track(span.row.device, row_name_of(span)), {}));
    }
  }
}

void add_buffer_loss(const Spans& spans, const ProfileSummary& summary, StringId device,
                     RunBuilder& run) {
  const auto marker = std::ranges::find_if(
      spans.all, [&](const Span& span) { return marks_full_buffer(span, run.builder); });
  if (spans.all.empty() || (marker == spans.all.end() && summary.full_device.empty())) return;
  if (!summary.full_device.empty()) device = run.text(summary.full_device);

  Timestamp from = marker == spans.all.end() ? spans.all.front().ts : marker->ts;
  Timestamp end = from;
  for (const Span& span : spans.all) {
    end = std::max(end, span.end);
    if (marker == spans.all.end() && span.layer == Layer::kDevice && span.row.device == device) {
      from = std::max(from, span.end);
    }
  }
  const int64_t missed = summary.missed_executions;
  const std::string_view name = run.builder[device];
  run.builder.add(Loss{.source = run.text(fmt::format("device {}", name)),
                       .ts = from,
                       .dur = end - from,
                       .events = missed > 0 ? missed : MaybeInt(),
                       .reason = LossReason::kBufferFull});
  run.builder.warn(fmt::format(
      "the trace buffer of {} filled up{}; raise trace_buffer_size in xrt.ini, or set "
      "continuous_trace",
      name,
      missed > 0 ? ", and it missed " + format_count(static_cast<uint64_t>(missed), "execution")
                 : ""));
}

}  // namespace weft::xrt

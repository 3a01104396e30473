#include "import/xrt/kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "import/xrt/links.h"
#include "import/xrt/matching.h"

namespace weft::xrt {
namespace {

std::vector<Effect> effects_of(std::span<Span* const> spans) {
  std::vector<Effect> effects(spans.size());
  std::ranges::transform(spans, effects.begin(),
                         [](const Span* span) { return Effect{span->ts, span->end, span->name}; });
  return effects;
}

class Launches {
 public:
  Launches(Spans& spans, const HostCalls& calls, StringId device, RunBuilder& run)
      : spans_(spans),
        calls_(calls),
        device_(device),
        run_(run),
        enqueues_(spans.of_kind(SpanKind::kEnqueue)),
        executions_(spans.of_kind(SpanKind::kExecution)) {}

  void add_opencl() {
    std::map<StringId, std::vector<Span*>> enqueues;
    std::map<StringId, std::vector<Span*>> executions;
    for (Span* enqueue : enqueues_) enqueues[enqueue->row.kernel].push_back(enqueue);
    for (Span* execution : executions_) executions[execution->row.kernel].push_back(execution);
    // A low-overhead trace names no kernel.
    if (enqueues.size() == 1 && enqueues.contains(StringId())) executions[StringId()] = executions_;
    for (const auto& [kernel, of_kernel] : enqueues) {
      add_enqueues(of_kernel, executions[kernel], kernel || has_one_kernel());
    }
    link_enqueue_calls();

    std::vector<Ending> endings;
    for (const Span& span : spans_.all) {
      if (span.task && span.layer < Layer::kNative) endings.push_back({span.task, span.slice});
    }
    link_blocking_waits(calls_.named({"clFinish", "clWaitForEvents"}), std::move(endings), run_);
  }

  void add_native() {
    const std::vector<SliceId> starts = starts_outside_enqueues();
    const std::vector<SliceId> waits =
        calls_.named({"xrt::run::wait", "xrt::run::wait2", "xrtRunWait", "xrtRunWaitFor"});
    const std::vector<Round> rounds = find_rounds(run_.builder, starts, waits);
    if (executions_.empty()) {
      for (const Round& round : rounds) add_unseen(round);
      return;
    }
    std::vector<Span*> executions = executions_;
    std::erase_if(executions, [&](const Span* span) {
      return static_cast<bool>(run_.builder[span->task].submit_ts);
    });
    link_executions(rounds, executions);

    std::vector<Ending> endings(executions.size());
    std::ranges::transform(executions, endings.begin(),
                           [](const Span* span) { return Ending{span->task, span->slice}; });
    link_blocking_waits(waits, std::move(endings), run_);
  }

 private:
  bool has_one_kernel() const { return spans_.design.kernels.size() == 1; }

  /// The enqueues and the executions of one kernel.
  void add_enqueues(std::span<Span* const> enqueues, std::span<Span* const> executions,
                    bool are_alike) {
    std::vector<Cause> causes;
    causes.reserve(enqueues.size());
    for (Span* enqueue : enqueues) {
      const StringId row = run_.text(fmt::format("{} enqueues", run_.builder[enqueue->name]));
      // Where the device trace shows the work, the host's view of it must not count again.
      const TrackId track = executions.empty() ? run_.builder.engine_track(device_of(*enqueue), row)
                                               : run_.side_track(device_of(*enqueue), row);
      enqueue->slice = run_.builder.add(enqueue->to_slice(track, run_.text("enqueue")));
      causes.push_back({enqueue->ts, enqueue->end});
    }

    for (const Match& match :
         match_in_order(causes, effects_of(executions), {are_alike, kDeviceClockSlack})) {
      Span& enqueue = *enqueues[match.cause];
      const Span& execution = *executions[match.effect];
      enqueue.task = execution.task;
      run_.builder.at<&Task::submit_ts>(enqueue.task) = enqueue.ts;
      run_.builder.at<&Task::arg_set_id>(enqueue.task) = run_.marked_inferred(enqueue.args);
      link_slices(enqueue.slice, execution.slice, run_);
    }
    for (Span* enqueue : enqueues) {
      if (enqueue->task) continue;
      if (!executions.empty()) count_unlinked(1, run_);
      // Its execution may be among the others, and is then a task already.
      if (!executions.empty() && !are_alike) continue;
      enqueue->task =
          run_.add_task(enqueue->name, TaskKind::kCompute, device_of(*enqueue), enqueue->args);
      if (executions.empty()) {
        run_.add_run(enqueue->task, enqueue->slice);
      } else {
        run_.builder.at<&Task::submit_ts>(enqueue->task) = enqueue->ts;
      }
    }
  }

  StringId device_of(const Span& span) const { return span.row.device ? span.row.device : device_; }

  void link_enqueue_calls() {
    const std::vector<SliceId> calls = calls_.named({"clEnqueueTask", "clEnqueueNDRangeKernel"});
    std::vector<Cause> causes(calls.size());
    std::ranges::transform(calls, causes.begin(),
                           [&](SliceId call) { return Cause{run_.begin_of(call)}; });
    size_t linked = 0;
    for (const Match& match : match_in_order(causes, effects_of(enqueues_), {has_one_kernel()})) {
      const Span& enqueue = *enqueues_[match.effect];
      if (!enqueue.task) continue;
      link_submit(calls[match.cause], enqueue.task, enqueue.slice, run_);
      ++linked;
    }
    count_unlinked(calls.size() - linked, run_);
  }

  /// OpenCL starts its kernels through the native API.
  std::vector<SliceId> starts_outside_enqueues() const {
    std::vector<SliceId> starts;
    auto enqueue = enqueues_.begin();
    Timestamp enqueued_until = kMinTimestamp;
    for (const SliceId start : calls_.named({"xrt::run::start", "xrtRunStart", "xrtKernelRun"})) {
      for (; enqueue != enqueues_.end() && (*enqueue)->ts <= run_.end_of(start); ++enqueue) {
        enqueued_until = std::max(enqueued_until, (*enqueue)->end);
      }
      if (run_.begin_of(start) > enqueued_until) starts.push_back(start);
    }
    return starts;
  }

  void link_executions(std::span<const Round> rounds, std::span<Span* const> executions) {
    std::vector<Cause> causes;
    std::vector<std::pair<SliceId, const Round*>> launches;
    for (const Round& round : rounds) {
      for (const SliceId start : round.launches) {
        causes.push_back({run_.begin_of(start), round.end});
        launches.emplace_back(start, &round);
      }
    }
    const std::vector<Match> matches =
        match_in_order(causes, effects_of(executions), {has_one_kernel(), kDeviceClockSlack});
    for (const Match& match : matches) {
      const auto [start, round] = launches[match.cause];
      const Span& execution = *executions[match.effect];
      link_submit(start, execution.task, execution.slice, run_);
      // A wait that returns much earlier has timed out.
      if (round->launches.size() == 1 && round->last_wait &&
          execution.end <= round->end + kDeviceClockSlack) {
        link_wait(round->last_wait, execution.task, execution.slice, run_);
      }
    }
    count_unlinked(causes.size() - matches.size(), run_);
  }

  /// With no device trace, a kernel is known only by its calls.
  void add_unseen(const Round& round) {
    const StringId kernel = has_one_kernel() ? *spans_.design.kernels.begin() : run_.text("kernel");
    TaskId task;
    for (const SliceId start : round.launches) {
      task = run_.add_task(kernel, TaskKind::kCompute, device_);
      link_submit(start, task, {}, run_);
    }
    if (round.launches.size() != 1 || !round.last_wait) return;
    link_wait(round.last_wait, task, {}, run_);

    // If the host came back late, the kernel may have ended at any time before.
    const Timestamp started = run_.end_of(round.launches.front());
    const Timestamp waited = run_.begin_of(round.last_wait);
    if (waited < started || round.end - waited < waited - started) return;
    const StringId row = run_.text(fmt::format("{} launches", run_.builder[kernel]));
    run_.add_run(task, run_.builder.engine_track(device_, row), started, round.end, false);
    run_.builder.count("xrt_run_inferred");
  }

  Spans& spans_;
  const HostCalls& calls_;
  StringId device_;
  RunBuilder& run_;
  std::vector<Span*> enqueues_;
  std::vector<Span*> executions_;
};

}  // namespace

void add_kernel_launches(Spans& spans, const HostCalls& calls, StringId device, RunBuilder& run) {
  for (const Span& span : spans.all) {
    if (span.row.kernel) spans.design.kernels.insert(span.row.kernel);
  }
  Launches launches(spans, calls, device, run);
  launches.add_opencl();
  launches.add_native();
}

}  // namespace weft::xrt

#include "analysis/explain/report/cause_words.h"

#include <fmt/core.h>

#include "analysis/explain/functions/culprits.h"
#include "analysis/explain/python/callers.h"
#include "analysis/explain/python/waits.h"
#include "analysis/explain/report/function_words.h"
#include "analysis/explain/report/words.h"
#include "analysis/explain/stops.h"

namespace weft::explain {
namespace {

std::string with_process(const Explanation& explanation, const Activity& activity) {
  const Trace& trace = explanation.index().trace;
  std::string text = label(culprit_of(trace, activity));
  const ProcessId process = culprit_process(trace, activity);
  if (!process || !trace.processes[process].pid) return text;
  const int64_t pid = *trace.processes[process].pid;
  const std::string_view name = name_of(trace, process);
  const bool is_plain = name.empty() || name == name_of(trace, activity.culprit_thread);
  const int64_t tid = trace.threads[activity.culprit_thread].tid.value_or(pid);
  const bool needs_tid = tid != pid && explanation.has_namesake(activity.culprit_thread);
  return fmt::format("{} ({}pid {}{})", text, is_plain ? "" : label(name) + ", ", pid,
                     needs_tid ? fmt::format(", tid {}", tid) : "");
}

/// "infer was in preprocess"
std::string whereabouts(const Explanation& explanation, const Activity& activity) {
  const Trace& trace = explanation.index().trace;
  const std::string thread = thread_label(explanation, activity.thread);
  return activity.slice ? fmt::format("{} was in {}", thread, label(name_of(trace, activity.slice)))
                        : thread + " wanted to run";
}

/// "infer slept in preprocess", or outside any slice, "infer slept in write"
std::string actor(const Explanation& explanation, const Cause& cause, std::string_view verb) {
  const Index& index = explanation.index();
  const Activity& activity = cause.activity;
  const std::string doing = fmt::format("{} {}", thread_label(explanation, activity.thread), verb);
  if (activity.slice) return doing + " in " + label(name_of(index.trace, activity.slice));
  if (cause.function.call) return doing + " in " + function_in_sentence(index, cause.function.call);
  const bool has_slices = !index.slices.all(index.track_of(activity.thread).index()).empty();
  return has_slices ? doing + " outside any slice" : doing;
}

/// " in preprocess", " in write ← log_frame (log.cc:12)"
std::string where_it_waited(const Index& index, const Waiter& waiter) {
  if (waiter.slice) return " in " + label(name_of(index.trace, waiter.slice));
  const CallsiteId call = waiting_call_of(index.stacks, waiter.stack);
  return call ? " in " + describe_calls(index, call) : "";
}

std::string task_name(const Trace& trace, const Activity& activity) {
  return label(activity.task ? trace.strings[trace.tasks[activity.task].name] : "");
}

/// " on npu"
std::string on_device(const Trace& trace, const Activity& activity) {
  const StringId device = activity.task ? trace.tasks[activity.task].device : StringId();
  return device ? " on " + label(trace.strings[device]) : "";
}

/// " on core0 of npu"
std::string on_engine(const Index& index, const Activity& activity) {
  const std::span<const Id<TaskRun>> runs = index.task_runs.all(activity.task.index());
  if (runs.empty()) return on_device(index.trace, activity);
  const Track engine = index.trace.tracks[index.trace.task_runs[runs.back()].track_id];
  if (!engine.name || !engine.device || engine.name == engine.device)
    return on_device(index.trace, activity);
  return fmt::format(" on {} of {}", label(index.trace.strings[engine.name]),
                     label(index.trace.strings[engine.device]));
}

/// A task may have operators that a thread does between its runs on the device.
std::string where_it_ran(const Explanation& explanation, const Activity& activity) {
  const Index& index = explanation.index();
  const Trace& trace = index.trace;
  if (activity.slice && activity.thread && !index.task_runs.all(activity.task.index()).empty()) {
    const Slice slice = trace.slices[activity.slice];
    if (!index.task_runs.overlaps(activity.task.index(), slice.ts, slice.ts + slice.dur)) {
      return " on " + thread_label(explanation, activity.thread);
    }
  }
  return on_device(trace, activity);
}

std::string describe_queue(const Index& index, const Activity& activity) {
  const Trace& trace = index.trace;
  if (activity.task && !activity.for_unit) {
    const std::string_view process = name_of(trace, culprit_process(trace, activity));
    const FrameId frame = trace.tasks[activity.task].frame_id;
    return fmt::format("task {}{}{} was ahead in the queue{}", task_name(trace, activity),
                       frame ? " for " + label(trace.strings[trace.frames[frame].stream]) : "",
                       process.empty() ? "" : " of " + label(process), on_engine(index, activity));
  }
  if (activity.is_kept())
    return label(culprit_of(trace, activity)) + " kept the frame until later ones had come";
  if (activity.is_for_buffer)
    return fmt::format("frames waited for a buffer that {} still had", task_name(trace, activity));
  const std::string stage =
      activity.task ? label(trace.strings[activity.culprit_name]) + on_engine(index, activity)
                    : label(culprit_of(trace, activity));
  return activity.for_unit ? fmt::format("frames came faster than {} takes them", stage)
                           : fmt::format("{} was busy with another stream", stage);
}

/// The state in which the cause's thread spent most of that time at one stretch, if there is one.
std::optional<ThreadState> main_state(const Index& index, const Cause& cause) {
  const ThreadId thread = cause.activity.thread;
  const Duration half = (cause.end - cause.ts) / 2;
  const auto id =
      thread ? index.states.at(thread.index(), cause.ts + half + 1).id : Id<ThreadState>();
  if (!id) return std::nullopt;
  const ThreadState row = index.trace.thread_states[id];
  const Duration shared = std::min(cause.end, row.ts + row.dur) - std::max(cause.ts, row.ts);
  return shared > half ? std::optional(row) : std::nullopt;
}

bool was_stopped(const Index& index, const Cause& cause) {
  const std::optional<ThreadState> row = main_state(index, cause);
  return row && is_stopped(index.trace, *row);
}

/// A thread that is killed in its sleep is woken for that, which does not count.
bool was_never_woken(const Index& index, const Cause& cause) {
  const std::optional<ThreadState> row = main_state(index, cause);
  if (!row || index.units[cause.origin].status != FrameStatus::kIncomplete) return false;
  const Timestamp end = row->ts + row->dur;
  const MaybeTime death = index.trace.threads[row->utid].end_ts;
  return row->incomplete || end >= index.trace.end || (death && *death - end <= row->dur / 10);
}

std::string describe_sleep(const Explanation& explanation, const Cause& cause) {
  const Stacks& stacks = explanation.index().stacks;
  if (cause.activity.suspension == Suspension::kAwaiting) {
    if (const CallsiteId call = cause.function.call)
      return "it awaited for longer in " + function_in_sentence(explanation.index(), call);
    return label(culprit_of(explanation.index().trace, cause.activity)) +
           " awaited a timer, I/O or another task";
  }
  if (was_stopped(explanation.index(), cause))
    return actor(explanation, cause, "was stopped by a signal or a debugger");
  if (was_never_woken(explanation.index(), cause))
    return actor(explanation, cause, "blocked") + ", and was never woken";
  if (const std::string_view lock = lock_in(stacks, cause.function.example); !lock.empty())
    return actor(explanation, cause, fmt::format("waited for the {}", lock));
  const std::string_view call = stacks.name_of(cause.function.call);
  const bool is_wait = stacks.python.has(cause.function.call)
                           ? !stacks.has_native_call(cause.function.example, {"sleep"})
                           : !call.empty() && call.find("sleep") == std::string_view::npos;
  return actor(explanation, cause, is_wait ? "was blocked" : "slept");
}

std::string describe_doubt(const Explanation& explanation, const Cause& cause) {
  const Activity& activity = cause.activity;
  switch (activity.doubt) {
    case Doubt::kLostEvents: return "unknown: events were lost";
    case Doubt::kClockError: return "unknown: within the error of the device's clock";
    case Doubt::kOtherRank:
      return "unknown: a collective ran, or waited for a rank whose trace is missing or whose "
             "clock is off";
    case Doubt::kMissingData: break;
  }
  if (!was_stopped(explanation.index(), cause))
    return "unknown: Weft cannot tell what took that time";
  return thread_label(explanation, activity.thread) + " was stopped by a signal or a debugger";
}

std::string describe(const Explanation& explanation, const Cause& cause) {
  const Trace& trace = explanation.index().trace;
  const Activity& activity = cause.activity;
  const std::string culprit = label(culprit_of(trace, activity));
  const uint32_t cpu = activity.cpu.index();
  switch (activity.kind) {
    case Kind::kUnknown: break;
    case Kind::kCompute:
      return activity.is_own && activity.slice &&
                     explanation.index().interlude_of(activity.slice) == Interlude::kNone
                 ? culprit + " computed for longer"
                 : actor(explanation, cause, "computed");
    case Kind::kPageFault: return actor(explanation, cause, "took page faults");
    case Kind::kReclaim: return actor(explanation, cause, "waited for memory to be freed");
    case Kind::kSlice: return culprit + " took longer";
    case Kind::kPreempted: return fmt::format("{} held CPU {}", culprit, cpu);
    case Kind::kInterrupt: return fmt::format("interrupt {} held CPU {}", culprit, cpu);
    case Kind::kSleep: return describe_sleep(explanation, cause);
    case Kind::kIo: return actor(explanation, cause, "was blocked on I/O");
    case Kind::kWakeup: return fmt::format("CPU {} was slow to wake", cpu);
    case Kind::kSteal: return fmt::format("the hypervisor took CPU {}", cpu);
    case Kind::kThrottled: return fmt::format("CPU {} ran slower than usual", cpu);
    case Kind::kQuota: return fmt::format("the CPU quota of {} ran out", culprit);
    case Kind::kSlowCore: return fmt::format("it ran on CPU {}, a weaker core than usual", cpu);
    case Kind::kTracer: return "Weft itself took the time";
    case Kind::kQueue: return describe_queue(explanation.index(), activity);
    case Kind::kDevice:
      return fmt::format("{} ran longer{}", culprit, where_it_ran(explanation, activity));
    case Kind::kTransfer: return fmt::format("transfer {} took longer", culprit);
    case Kind::kStall:
      return fmt::format("{} stalled ({}){}", task_name(trace, activity), culprit,
                         on_device(trace, activity));
    case Kind::kDispatch: return fmt::format("{} started late, with its engine idle", culprit);
    case Kind::kCompletion:
      return fmt::format("the host learnt late that {} had finished", culprit);
  }
  return describe_doubt(explanation, cause);
}

/// ", in resize", unless the text has the function already, as it does outside any slice.
std::string function_within_slice(const Index& index, const Cause& cause) {
  const CallsiteId call = cause.function.call;
  const bool is_news = call && cause.activity.slice && cause.blame.kind != Kind::kPreempted &&
                       index.stacks.name_of(call) != name_of(index.trace, cause.activity.slice);
  return is_news ? ", in " + function_in_sentence(index, call) : "";
}

/// The cause with the function of its own thread, where it has that of a caller.
Cause without_caller(Cause cause) {
  if (cause.function.is_caller) cause.function = {.call = cause.function.remote_call};
  return cause;
}

/// "infer computed for longer, in resize", "worker waited in charge (shop.py:8) while psql slept"
std::string describe_with_function(const Explanation& explanation, const Cause& cause) {
  const Index& index = explanation.index();
  const Cause own = without_caller(cause);
  std::string text = describe(explanation, own) + function_within_slice(index, own);
  if (!cause.function.is_caller) return text;
  const Waiter* const caller = python_caller_of(index, cause.activity);
  return fmt::format(
      "{} waited in {} while {}",
      caller == nullptr || caller->is_awaiting ? "it" : thread_label(explanation, caller->thread),
      function_in_sentence(index, cause.function.call), text);
}

/// ", holding the GIL, which worker waited for in handle"
std::string describe_chain(const Explanation& explanation, const Cause& cause) {
  const Index& index = explanation.index();
  const Activity& activity = cause.activity;
  const Waiter* const caller =
      cause.function.is_caller ? python_caller_of(index, activity) : nullptr;
  std::string text;
  for (const Waiter* waiter = activity.waiter; waiter != nullptr; waiter = waiter->next) {
    if (!waiter->lock.empty() && activity.kind != Kind::kUnknown)
      text += ", holding the " + label(waiter->lock);
    // A coroutine may wait for something that its own thread holds up.
    const bool is_named = waiter->is_awaiting && waiter->thread == activity.thread;
    text += fmt::format(", which {} waited for{}",
                        is_named ? "the frame" : thread_label(explanation, waiter->thread),
                        waiter == caller ? " in " + function_in_sentence(index, cause.function.call)
                                         : where_it_waited(index, *waiter));
  }
  return text;
}

/// "it waited for the GIL, held by reporter in upload_statistics (service.py:11)". Empty if the
/// chain has no lock.
std::string describe_lock_wait(const Explanation& explanation, const Cause& cause) {
  const Index& index = explanation.index();
  const Activity& activity = cause.activity;
  const Waiter* const waiter = lock_waiter_of(activity);
  if (waiter == nullptr || activity.kind == Kind::kUnknown) return "";
  ThreadId holder = activity.thread;
  for (const Waiter* inner = activity.waiter; inner != waiter; inner = inner->next)
    holder = inner->thread;
  std::string text =
      fmt::format("{} waited for the {}, held by {}",
                  waiter->next == nullptr ? "it" : thread_label(explanation, waiter->thread),
                  label(waiter->lock), thread_label(explanation, holder));
  if (holder != activity.thread ||
      (activity.kind != Kind::kCompute && activity.kind != Kind::kSlice))
    return text + " while " + describe_with_function(explanation, cause);
  const CallsiteId call = cause.function.call;
  if (activity.slice && (!call || index.interlude_of(activity.slice) != Interlude::kNone))
    return text + " in " + label(name_of(index.trace, activity.slice));
  return call ? text + " in " + function_in_sentence(index, call) : text;
}

std::string hedge(const Cause& cause, bool is_doubtful = false) {
  return cause.blame.kind != Kind::kUnknown && (is_doubtful || is_unsure(cause)) ? "probably " : "";
}

}  // namespace

bool is_unsure(const Cause& cause) { return cause.activity.evidence >= Evidence::kSampled; }

std::string headline_of(const Explanation& explanation, const Cause& cause, bool is_doubtful) {
  const std::string probably = hedge(cause, is_doubtful);
  if (const std::string wait = describe_lock_wait(explanation, cause); !wait.empty())
    return probably + wait;
  const bool was_ready =
      cause.activity.suspension == Suspension::kReady && cause.blame.kind != Kind::kUnknown;
  return probably + (was_ready ? "it waited for the event loop while " : "") +
         describe_with_function(explanation, cause);
}

std::string activity_of(const Explanation& explanation, const Cause& cause) {
  const Trace& trace = explanation.index().trace;
  const Activity& activity = cause.activity;
  const std::string culprit = label(culprit_of(trace, activity));
  switch (activity.kind) {
    case Kind::kSlice: return hedge(cause) + whereabouts(explanation, activity);
    case Kind::kDevice:
    case Kind::kTransfer:
      return fmt::format("{}{} ran{}", hedge(cause), culprit, where_it_ran(explanation, activity));
    case Kind::kDispatch:
      return fmt::format("{}{} was ready, and not started", hedge(cause), culprit);
    default: return evidence_of(explanation, cause);
  }
}

std::string evidence_of(const Explanation& explanation, const Cause& cause) {
  const Trace& trace = explanation.index().trace;
  const Activity& activity = cause.activity;
  const Cause own = without_caller(cause);
  std::string text = describe(explanation, own);
  switch (activity.kind) {
    case Kind::kPreempted:
      text =
          fmt::format("{} held CPU {}", with_process(explanation, activity), activity.cpu.index());
      [[fallthrough]];
    case Kind::kInterrupt:
    case Kind::kWakeup:
    case Kind::kSteal:
    case Kind::kThrottled: text += " while " + whereabouts(explanation, activity); break;
    case Kind::kCompute: text = actor(explanation, own, "computed"); break;
    case Kind::kSlice: text += " on " + thread_label(explanation, activity.thread); break;
    case Kind::kDevice:
    case Kind::kTransfer:
      if (activity.task && trace.tasks[activity.task].name != activity.culprit_name) {
        text += ", in task " + task_name(trace, activity);
      }
      break;
    case Kind::kQueue:
      if (const ProcessId process = culprit_process(trace, activity);
          activity.task && !activity.for_unit && process && trace.processes[process].pid) {
        text += fmt::format(" (pid {})", *trace.processes[process].pid);
      }
      break;
    default: break;
  }
  text += describe_chain(explanation, cause);
  if (activity.suspension == Suspension::kReady) text += ", holding up the event loop";
  if (activity.kind == Kind::kSlice) text += "; no scheduler data says why";
  return hedge(cause) + text;
}

}  // namespace weft::explain

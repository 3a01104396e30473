#include "analysis/explain/functions/profile.h"

#include "analysis/explain/functions/twin_waits.h"
#include "analysis/explain/python/callers.h"

namespace weft::explain {
namespace {

/// A sample is taken within the timer's interrupt, which is a step of its own just after this one.
Timestamp end_of_samples(const Index& index, const Step& step) {
  const Timestamp end = step.ts + step.dur;
  const auto handler = index.interrupts.at(step.activity.cpu.index(), end + 1);
  return handler.id && index.trace.interrupts[handler.id].ts == end &&
                 index.trace.interrupts[handler.id].kind == InterruptKind::kHard
             ? index.interrupts.end_of(handler.id)
             : end;
}

void add_await_sightings(std::span<const AwaitPlace> places, const Step& step, uint32_t entry,
                         std::vector<Sighting>& into) {
  const Timestamp end = step.ts + step.dur;
  for (auto place = std::ranges::upper_bound(places, step.ts, {}, &AwaitPlace::end);
       place != places.end() && place->ts < end; ++place)
    into.push_back({entry, place->stack, std::min(place->end, end) - std::max(place->ts, step.ts)});
}

void add_twin_sighting(const Index& index, ThreadId thread, const Step& step, Sighting sighting,
                       std::vector<Sighting>& into) {
  sighting.stack = stack_of_twin(index, thread, step.ts + step.dur);
  sighting.is_of_twin = true;
  if (sighting.stack) into.push_back(sighting);
}

void add_caller_sighting(const Index& index, const Step& step, uint32_t entry,
                         std::vector<Sighting>& into) {
  const Waiter* const caller = python_caller_of(index, step.activity);
  if (caller == nullptr) return;
  const Sighting sighting{
      .entry = entry, .stack = caller->stack, .dur = step.dur, .is_of_caller = true};
  if (index.stacks.python.innermost(caller->stack)) {
    into.push_back(sighting);
  } else if (!caller->is_awaiting) {
    add_twin_sighting(index, caller->thread, step, sighting, into);
  }
}

}  // namespace

ThreadId sampled_thread_of(const Activity& activity) {
  if (activity.suspension == Suspension::kAwaiting) return {};
  switch (activity.kind) {
    case Kind::kCompute:
    case Kind::kSlice:
    case Kind::kSleep:
    case Kind::kIo: return activity.thread;
    case Kind::kPreempted: return activity.culprit_thread;
    default: return {};
  }
}

void add_sightings(const Index& index, UnitId unit, const Step& step, uint32_t entry,
                   std::vector<Sighting>& into) {
  if (step.activity.suspension == Suspension::kAwaiting)
    return add_await_sightings(index.await_places[unit.index()], step, entry, into);
  const ThreadId thread = sampled_thread_of(step.activity);
  if (!thread) return;
  if (step.activity.kind != Kind::kPreempted) add_caller_sighting(index, step, entry, into);
  const Table<StackSample>& samples = index.trace.stack_samples;
  if (is_blocked(step.activity.kind)) {
    add_twin_sighting(index, thread, step, {.entry = entry, .dur = step.dur}, into);
    return index.stacks.blocked.for_each_between(
        thread.index(), step.ts, step.ts + step.dur, [&](SampleId id, Timestamp ts, Timestamp end) {
          into.push_back({entry, samples[id].callsite_id, end - ts, !samples[id].incomplete});
        });
  }
  const std::span<const SampleId> later = index.stacks.on_cpu.since(thread.index(), step.ts);
  if (later.empty() || samples[later.front()].ts > step.ts + step.dur + kLongestInterrupt) return;
  const Timestamp end = end_of_samples(index, step);
  for (const SampleId id : later) {
    const StackSample sample = samples[id];
    if (sample.ts >= end) break;
    // It would count against whichever function the others show.
    if (index.stacks.python.is_unread(sample.callsite_id) &&
        kind_shown_by(index.stacks, sample.callsite_id) == Kind::kUnknown)
      continue;
    into.push_back({entry, sample.callsite_id, sample.period_ns.value_or(0), !sample.incomplete});
  }
}

Kind kind_shown_by(const Stacks& stacks, CallsiteId stack) {
  switch (stacks.kernel_work_of(stack)) {
    case KernelWork::kPageFault: return Kind::kPageFault;
    case KernelWork::kReclaim: return Kind::kReclaim;
    default: return Kind::kUnknown;
  }
}

void Profile::add(const Stacks& stacks, const Sighting& sighting) {
  ++samples_;
  const Kind shown = kind_shown_by(stacks, sighting.stack);
  const auto count = [&](FunctionId function) {
    Count& known = counts_[key_of(shown, function)];
    if (std::exchange(known.last_sample, samples_) == samples_) return;
    known.time.dur = std::min(known.time.dur + sighting.dur, kMaxDuration);
    ++known.time.samples;
  };
  count({});
  stacks.for_each_call(sighting.stack, [&](CallsiteId call) { count(stacks.function_of(call)); });
}

uint32_t Profile::count(FunctionId function) const {
  return of(Kind::kUnknown, function).samples + of(Kind::kPageFault, function).samples +
         of(Kind::kReclaim, function).samples;
}

void UsualCalls::learn(const Stacks& stacks, const Sighting& sighting, bool is_typical) {
  if (is_typical && !sighting.is_of_caller) typical_.add(stacks, sighting);
  if (sighting.is_whole) (is_typical ? whole_typical_ : whole_slow_).add(stacks, sighting);
}

}  // namespace weft::explain

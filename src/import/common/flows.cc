#include "import/common/flows.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace weft {
namespace {

using Role = FlowStep::Role;

/// More than a host's and a device's clocks are seen to differ.
constexpr Duration kClockSkew = 50 * kMillisecond;

/// What a step can bind to: a slice or an instant.
struct Target {
  Timestamp ts;
  Timestamp end;
  SliceId slice;
  InstantId instant;
};

bool is_bound(const FlowStep& step) { return step.slice || step.instant; }

/// `steps` and `targets` are of one track, and in order of time.
void bind_on_track(std::span<FlowStep* const> steps, std::span<const Target> targets) {
  std::vector<const Target*> open;
  auto next = targets.begin();
  for (FlowStep* step : steps) {
    for (; next != targets.end() && next->ts <= step->ts; ++next) {
      // An instant is the last choice, also beside a slice that starts with it.
      if (next->slice || open.empty() || open.back()->ts != next->ts) open.push_back(&*next);
    }
    while (!open.empty() && open.back()->end < step->ts) open.pop_back();
    const Target* target = open.empty() ? nullptr : open.back();
    if (step->binding == FlowStep::Binding::kNext) {
      const auto first = std::ranges::lower_bound(targets, step->ts, {}, &Target::ts);
      if (first != targets.end()) target = &*first;
    }
    if (target == nullptr) continue;
    step->slice = target->slice;
    step->instant = target->instant;
  }
}

void bind_by_time(std::span<FlowStep> steps, const TraceBuilder& builder) {
  std::vector<std::vector<FlowStep*>> unbound(builder.table<Track>().size());
  for (FlowStep& step : steps) {
    if (!is_bound(step) && step.track) unbound[step.track.index()].push_back(&step);
  }
  std::vector<std::vector<Target>> targets(builder.table<Track>().size());
  const auto offer = [&](TrackId track, const Target& target) {
    if (!unbound[track.index()].empty()) targets[track.index()].push_back(target);
  };
  for (const SliceId id : builder.table<Slice>().ids()) {
    const Slice slice = builder[id];
    offer(slice.track_id, {.ts = slice.ts, .end = slice.ts + slice.dur, .slice = id});
  }
  for (const InstantId id : builder.table<Instant>().ids()) {
    const Instant instant = builder[id];
    offer(instant.track_id, {.ts = instant.ts, .end = instant.ts, .instant = id});
  }
  for (size_t track = 0; track < targets.size(); ++track) {
    std::ranges::stable_sort(unbound[track], {}, &FlowStep::ts);
    std::ranges::stable_sort(targets[track], [](const Target& left, const Target& right) {
      return std::tie(left.ts, right.end) < std::tie(right.ts, left.end);
    });
    bind_on_track(unbound[track], targets[track]);
  }
}

/// Joins the steps of one key, which are in order of time.
class Joiner {
 public:
  explicit Joiner(TraceBuilder& builder) : builder_(builder) {}

  void join(std::span<FlowStep> steps) {
    // Clocks that disagree put an end before its only start.
    if (std::ranges::count(steps, Role::kStart, &FlowStep::role) == 1) {
      const auto start = std::ranges::find(steps, Role::kStart, &FlowStep::role);
      if (start != steps.begin() && start + 1 == steps.end() &&
          start->ts - steps.front().ts <= kClockSkew) {
        builder_.count("flow_ends_before_start");
        std::rotate(steps.begin(), start, steps.end());
      }
    }
    for (const FlowStep& step : steps) take(step);
    close();
  }

 private:
  void take(const FlowStep& step) {
    if (step.role == Role::kStart || (step.role == Role::kPass && has_ended_)) close();
    if (first_ == nullptr) {
      if (step.role == Role::kEnd) return builder_.count("flow_without_start");
      first_ = &step;
    } else {
      has_partner_ = true;
    }
    if (!is_bound(step)) {
      builder_.count("flow_point_outside_slice");
    } else if (from_ != nullptr && (from_->slice != step.slice || from_->instant != step.instant)) {
      builder_.add(Flow{from_->slice, step.slice, from_->instant, step.instant, step.trace_id});
    } else if (from_ != nullptr) {
      builder_.count("flow_within_slice");
    }
    if (step.role != Role::kEnd) {
      if (is_bound(step)) from_ = &step;
    } else if (first_->role == Role::kStart) {
      has_ended_ = true;
    } else {
      close();
    }
  }

  void close() {
    if (first_ != nullptr && !has_partner_) builder_.count("flow_without_end");
    first_ = from_ = nullptr;
    has_partner_ = has_ended_ = false;
  }

  TraceBuilder& builder_;
  const FlowStep* first_ = nullptr;
  const FlowStep* from_ = nullptr;
  bool has_partner_ = false;
  bool has_ended_ = false;
};

}  // namespace

void add_flows(std::vector<FlowStep> steps, TraceBuilder& builder) {
  if (steps.empty()) return;
  bind_by_time(steps, builder);
  std::ranges::stable_sort(steps, {},
                           [](const FlowStep& step) { return std::pair(step.key, step.ts); });
  Joiner joiner(builder);
  for (auto first = steps.begin(); first != steps.end();) {
    const auto last = std::find_if(first, steps.end(),
                                   [&](const FlowStep& step) { return step.key != first->key; });
    joiner.join({first, last});
    first = last;
  }
}

}  // namespace weft

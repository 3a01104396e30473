#include "import/perfetto/context.h"

#include <algorithm>

namespace weft::pftrace {

StringId Context::text(std::string_view bytes) {
  if (bytes.size() > limits::kStringBytes)
    throw BadPacket{"event_beyond_limit", "a string of over 16 MiB"};
  return repairs.text(bytes, place);
}

void Context::add_metadata(std::string_view key, std::string_view value) {
  const Metadata fact{builder.text(key), name(value)};
  const auto names = builder.table<Metadata>().column<&Metadata::name>();
  if (fact.value && std::ranges::find(names, fact.name) == names.end()) builder.add(fact);
}

void Context::note_damage(const Repair& repair, std::string_view detail) {
  note(repair, detail);
  ++damages;
  const bool is_known = !losses_.empty() && losses_.back().loss.reason == LossReason::kDamaged &&
                        losses_.back().from == last_;
  if (!is_known) add_loss({.reason = LossReason::kDamaged}, last_, last_);
}

void Context::note_cut() {
  note("truncated_input");
  add_loss({.reason = LossReason::kCut}, kAtEnd, kAtEnd);
}

bool Context::lacks_end() const {
  return std::ranges::count(losses_, kAtEnd, &OpenLoss::from) != 0;
}

void Context::add_flow_step(FlowStep step, const EventRow& row) {
  // Traces that were joined may use the same ids.
  step.key += IdHash()(earlier_traces);
  step.slice = row.slice;
  step.instant = row.instant;
  if (row.end) steps_at_ends_.emplace_back(flow_steps_.size(), row.end);
  flow_steps_.push_back(step);
}

void Context::add_cpu_time(const EventRow& row, Duration cpu_time) {
  if (row.slice) {
    cpu_at_begins_.resize(row.slice.index() + 1);
    cpu_at_begins_.back() = cpu_time;
  }
  if (row.end) cpu_at_ends_.emplace_back(row.end, cpu_time);
}

void Context::add_cpu_durations() {
  const StringId key = builder.text(kCpuDurationKey);
  for (const auto& [end, at_end] : cpu_at_ends_) {
    const SliceId slice = pairs.closed_by(end);
    const MaybeInt begin =
        slice.index() < cpu_at_begins_.size() ? cpu_at_begins_[slice.index()] : MaybeInt();
    if (!begin || at_end < *begin) continue;
    ArgSetId& args = builder.at<&Slice::arg_set_id>(slice);
    const ArgSetId own = std::exchange(args, builder.begin_args());
    if (own) {
      for (const Arg arg : builder.args_of(own)) builder.add_arg(arg.key, arg.value);
    }
    builder.add_arg(key, at_end - *begin);
  }
}

std::vector<FlowStep> Context::finish() {
  pairs.finish(last());
  add_cpu_durations();
  stacks.finish();
  for (const auto& [step, end] : steps_at_ends_) flow_steps_[step].slice = pairs.closed_by(end);
  if (has_events()) {
    for (auto [loss, from, to] : losses_) {
      loss.ts = std::clamp(from, first_, last_);
      loss.dur = std::clamp(to, loss.ts, last_) - loss.ts;
      builder.add(loss);
    }
  }
  return std::move(flow_steps_);
}

}  // namespace weft::pftrace

#include "export/perfetto/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace weft::perfetto {
namespace {

Uuid uuid_of_lane(LaneId lane) { return Uuid{lane.index()} + 1; }

}  // namespace

RowId Timeline::add_process(ProcessId process, int32_t pid, std::string_view name,
                            std::string_view cmdline) {
  const RowId row = lanes_.add_row();
  writer_.describe_process(uuid_of(row), process, pid, name, cmdline);
  overflow_.push_back({uuid_of(row), std::string(name)});
  return row;
}

RowId Timeline::add_thread(ThreadId thread, int32_t pid, int32_t tid, std::string_view name) {
  const RowId row = lanes_.add_row();
  writer_.describe_thread(uuid_of(row), thread, pid, tid, name);
  // A thread can have only one track of its own, but any number of children.
  overflow_.push_back(
      {uuid_of(row), fmt::format("{} {} (overlapping)", name, tid), {.lane_of = uuid_of(row)}});
  return row;
}

RowId Timeline::add_row(RowId parent, std::string_view name, const RowOrigin& origin) {
  const RowId row = lanes_.add_row();
  writer_.describe_track(uuid_of(row), uuid_of(parent), name, origin);
  overflow_.push_back(
      {uuid_of(parent), std::string(name), {uuid_of(row), origin.device, origin.is_engine}});
  return row;
}

RowId Timeline::add_counter(RowId parent, std::string_view name, std::string_view category,
                            std::string_view unit, std::string_view device) {
  const RowId row = lanes_.add_row();
  writer_.describe_counter(uuid_of(row), uuid_of(parent), name, category, unit, device);
  overflow_.emplace_back();
  return row;
}

LaneId Timeline::draw_nested(RowId row, const Event& event, LaneId within) {
  return draw(row, event, within ? within : lanes_.first_lane(row));
}

void Timeline::sample(RowId counter, Timestamp ts, const Number& value) {
  close_until(ts);
  writer_.counter(uuid_of(counter), ts, value);
}

void Timeline::finish() { close_until(Timestamp(INT64_MAX)); }

Uuid Timeline::uuid_of(RowId row) const { return row ? uuid_of_lane(lanes_.first_lane(row)) : 0; }

LaneId Timeline::draw(RowId row, const Event& event, LaneId within) {
  close_until(event.ts);
  const Timestamp end = event.ts + std::max<Duration>(event.dur.value_or(0), 0);
  const size_t described = lanes_.size();
  const LaneId lane = lanes_.choose(row, end, within);
  if (lane.index() == described) {
    const Overflow& overflow = overflow_[row.index()];
    writer_.describe_track(uuid_of_lane(lane), overflow.parent, overflow.name, overflow.origin);
  }
  // Perfetto nests instants of one time in each other, up to its depth limit. So all but the first
  // are written as empty slices, which it draws alike.
  if (!event.dur && latest_instant_ != event.ts) {
    latest_instant_ = event.ts;
    writer_.instant(uuid_of_lane(lane), event);
  } else {
    lanes_.open(lane, end);
    // Weft's own marks have notes, and their category tells what they are.
    static constexpr std::array kInstant = {Note{"instant", int64_t{1}}};
    Event slice = event;
    if (!event.dur && event.notes.empty()) slice.notes = kInstant;
    writer_.begin(uuid_of_lane(lane), slice);
  }
  return lane;
}

void Timeline::close_until(Timestamp ts) {
  while (const auto end = lanes_.close_next(ts)) writer_.end(uuid_of_lane(end->lane), end->ts);
}

}  // namespace weft::perfetto

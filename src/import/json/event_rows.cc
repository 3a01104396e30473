#include "import/json/event_rows.h"

#include <algorithm>
#include <cmath>

#include "import/json/decimal.h"
#include "import/json/faults.h"

namespace weft::json {
namespace {

constexpr Duration kDay = 24 * 3600 * kSecond;

/// These nest within their id. The older S, T, p and F pair by id and name.
bool is_nestable_async(char phase) { return phase == 'b' || phase == 'e' || phase == 'n'; }
bool is_async(char phase) {
  return is_nestable_async(phase) || phase == 'S' || phase == 'T' || phase == 'p' || phase == 'F';
}

const std::string& join_key(std::string& key, std::initializer_list<std::string_view> parts) {
  key.clear();
  for (const std::string_view part : parts) key.append(part).push_back('\0');
  return key;
}

}  // namespace

EventRows::Handler EventRows::handler_of(std::string_view phase) {
  switch (phase.size() == 1 ? phase.front() : '?') {
    case 'X': return &EventRows::add_complete;
    case 'B':
    case 'b':
    case 'S': return &EventRows::add_begin;
    case 'E':
    case 'e':
    case 'F': return &EventRows::add_end;
    case 'i':
    case 'I':
    case 'R':
    case 'n':
    case 'T':
    case 'p': return &EventRows::add_instant;
    case 'C': return &EventRows::add_samples;
    case 's':
    case 't':
    case 'f': return &EventRows::add_flow_step;
    default: return nullptr;
  }
}

void EventRows::add(std::span<const Event> events) {
  // Another core may have parsed them, so what they need is fetched in time.
  constexpr size_t kAhead = 4;
  for (size_t i = 0; i < events.size(); ++i) {
    if (i + kAhead < events.size()) texts_.expect(events[i + kAhead].name);
    add(events[i]);
  }
}

void EventRows::add(const Event& event) {
  if (const Handler handler = handler_of(event.phase)) {
    if (is_usable_time(event.ts, event)) (this->*handler)(event, Timestamp(*event.ts));
  } else if (event.phase == "M") {
    add_metadata(event);
  } else {
    builder_.count("phase_not_read");
  }
}

void EventRows::add_complete(const Event& event, Timestamp ts) {
  const bool has_end = event.has_dur;
  const MaybeInt dur = event.dur;
  if (!is_usable_time(dur, event) || !is_usable_time(ts.ns() + *dur, event)) return;
  if (*dur < 0) return repairs_.note("negative_duration", event.offset, event.name);
  note_span(event, ts, ts + *dur);

  Slice slice = slice_of(event, ts);
  slice.dur = *dur;
  slice.incomplete = !has_end;
  const SliceId id = builder_.add(slice);
  if (!has_end) {
    unended_.push_back(id);
    repairs_.note("begin_without_end", event.offset, event.name);
  }
  if (!event.bind_id.empty())
    add_bound_flow_event(event, {.ts = ts, .slice = id}, recording_.flows);
}

void EventRows::add_begin(const Event& event, Timestamp ts) {
  first_ = std::min(first_, ts);
  last_ = std::max(last_, ts);
  const SliceId id = pairs_.begin(slice_of(event, ts), event.offset);
  if (!event.bind_id.empty())
    add_bound_flow_event(event, {.ts = ts, .slice = id}, recording_.flows);
}

void EventRows::add_end(const Event& event, Timestamp ts) {
  last_ = std::max(last_, ts);
  pairs_.end({.ts = ts,
              .place = event.offset,
              .track_id = track_of(event),
              .name = text(event.name),
              .arg_set_id = args_of(event)});
}

void EventRows::add_instant(const Event& event, Timestamp ts) {
  note_span(event, ts, ts);
  const bool is_global = event.instant_scope == "g";
  TrackId track;
  if (!is_async(event.phase.front()) && (is_global || event.instant_scope == "p")) {
    const std::string_view name = is_global ? "global" : "process";
    track = tracks_.keyed(join_key(key_, {name, is_global ? "" : event.pid}), [&] {
      return DraftTrack{.kind = TrackKind::kAsync,
                        .process = is_global ? DraftProcessId() : tracks_.process_of(event),
                        .name = recording_.text(name)};
    });
  } else {
    track = track_of(event);
  }
  const InstantId id =
      builder_.add(Instant{ts, text(event.name), text(event.category), track, args_of(event)});
  if (!event.bind_id.empty()) {
    add_bound_flow_event(event, {.ts = ts, .instant = id}, recording_.flows);
  }
}

void EventRows::add_samples(const Event& event, Timestamp ts) {
  const std::string_view id = event.id;
  if (event.name.size() + id.size() + event.category.size() + event.pid.size() >
      limits::kKeyBytes) {
    return repairs_.note("event_beyond_limit", event.offset, kKeyLimit);
  }
  if (event.args.empty()) repairs_.note("counter_not_a_number", event.offset, event.name);
  for (const Leaf& leaf : event.args) {
    const std::optional<Number> value = parse_number(leaf.text);
    const double* real = value ? std::get_if<double>(&*value) : nullptr;
    if (!value || (real != nullptr && !std::isfinite(*real))) {
      repairs_.note("counter_not_a_number", event.offset, event.name);
      continue;
    }
    join_key(key_, {"counter", event.pid, event.category, event.name, id, leaf.path});
    const TrackId track = tracks_.keyed(key_, [&] {
      std::string name(event.name);
      if (!id.empty()) name.append("[").append(id).append("]");
      if (!leaf.path.empty()) name.append(name.empty() ? "" : " ").append(leaf.path);
      return DraftTrack{.kind = TrackKind::kCounter,
                        .process = tracks_.process_of(event),
                        .name = name.empty() ? StringId() : builder_.text(name),
                        .category = text(event.category)};
    });
    note_span(event, ts, ts);
    builder_.add(Counter{ts, track, *value});
  }
}

void EventRows::add_flow_step(const Event& event, Timestamp ts) {
  FlowEvent& flow = recording_.flows.emplace_back(flow_event(event, ts, tracks_.thread_of(event)));
  flow.category = text(event.category);
  flow.args = args_of(event);
}

void EventRows::add_metadata(const Event& event) {
  const auto arg = [&](std::string_view key) {
    const auto leaf = std::ranges::find(event.args, key, &Leaf::path);
    return leaf == event.args.end() ? StringId() : text(leaf->text);
  };
  if (event.name == "process_labels") {
    tracks_[tracks_.process_of(event)].labels = arg("labels");
  } else if (event.name != "process_name" && event.name != "thread_name") {
    return;
  } else if (const StringId name = arg("name"); name && event.name == "thread_name") {
    tracks_[tracks_.thread_of(event)].name = name;
  } else if (name) {
    tracks_[tracks_.process_of(event)].name = name;
  }
}

Slice EventRows::slice_of(const Event& event, Timestamp ts) {
  const StringId category = text(event.category);
  return {.ts = ts,
          .name = text(event.name),
          .category = category,
          .track_id = track_of(event),
          .arg_set_id = args_of(event)};
}

TrackId EventRows::track_of(const Event& event) {
  return is_async(event.phase.front()) ? async_track_of(event) : tracks_.thread_of(event);
}

TrackId EventRows::async_track_of(const Event& event) {
  const bool is_global = event.id_reach == IdReach::kGlobal;
  join_key(key_,
           {is_global ? "global id" : "id", is_global ? "" : event.pid, event.category,
            event.id_scope, event.id, is_nestable_async(event.phase.front()) ? "" : event.name});
  const TrackId own = tracks_.keyed(key_, [&] {
    return DraftTrack{.kind = TrackKind::kAsync,
                      .process = is_global ? DraftProcessId() : tracks_.process_of(event)};
  });
  return event.id_reach == IdReach::kUnstated ? follow_across_processes(event, own) : own;
}

/// Plain ids are often addresses, which several processes have. So an end looks elsewhere only if
/// its own process has nothing open.
TrackId EventRows::follow_across_processes(const Event& event, TrackId own) {
  const char phase = event.phase.front();
  const bool is_begin = phase == 'b' || phase == 'S';
  if (!is_begin && phase != 'e' && phase != 'F') return own;
  if (own.index() >= open_on_track_.size()) open_on_track_.resize(own.index() + 1);
  if (!is_begin && open_on_track_[own.index()] > 0) {
    --open_on_track_[own.index()];
    return own;
  }
  TrackId& latest = latest_of_id_[join_key(key_, {event.category, event.id_scope, event.id,
                                                  is_nestable_async(phase) ? "" : event.name})];
  if (is_begin) latest = own;
  const TrackId track = is_begin || (latest && open_on_track_[latest.index()] > 0) ? latest : own;
  open_on_track_[track.index()] += is_begin ? 1 : -1;
  return track;
}

ArgSetId EventRows::args_of(const Event& event) {
  if (event.args.empty()) return {};
  const ArgSetId set = builder_.begin_args();
  for (const Leaf& leaf : event.args) {
    const StringId key = leaf.path.empty() ? builder_.text("args") : text(leaf.path);
    if (std::holds_alternative<StringId>(leaf.number)) {
      builder_.add_arg(key, value_of(leaf, event));
    } else {
      builder_.add_arg(key, leaf.number);
    }
  }
  return set;
}

ArgValue EventRows::value_of(const Leaf& leaf, const Event& event) {
  if (leaf.is_quoted) return leaf.text.empty() ? builder_.text("") : text(leaf.text);
  if (leaf.text == "true" || leaf.text == "false") return int64_t{leaf.text == "true"};
  // The parser has taken all finite numbers.
  if (const std::optional<Number> number = parse_number(leaf.text)) {
    repairs_.note("non_finite_number", event.offset, leaf.text);
    return std::get<double>(*number);
  }
  if (!scale_decimal(leaf.text, 0)) repairs_.note("unquoted_text", event.offset, leaf.text);
  return text(leaf.text);
}

StringId EventRows::text(std::string_view bytes) {
  if (bytes.empty()) return {};
  return texts_.id_of(bytes, [&] { return builder_.text(bytes); });
}

bool EventRows::is_usable_time(MaybeInt time, const Event& event) {
  if (time && limits::is_valid_time(*time)) [[likely]] {
    return true;
  }
  if (time) {
    repairs_.note("event_beyond_limit", event.offset, kTimeLimit);
  } else {
    repairs_.note("malformed_event", event.offset, "its ts or dur is missing, or is no number");
  }
  return false;
}

void EventRows::note_span(const Event& event, Timestamp ts, Timestamp end) {
  if (ts == Timestamp(0)) {
    last_at_zero_ = std::max(last_at_zero_, end);
    return offsets_at_zero_.push_back(event.offset);
  }
  first_ = std::min(first_, ts);
  last_ = std::max(last_, end);
}

void EventRows::finish() {
  if (!offsets_at_zero_.empty()) {
    // Profilers write 0 for a time that they failed to get.
    if (first_.ns() > kDay && first_ <= last_ &&
        first_.ns() / 100 > std::max(last_ - first_, last_at_zero_.ns())) {
      place_events_without_time();
    }
    last_ = std::max(last_, last_at_zero_);
  }
  pairs_.finish(last_);
  for (const SliceId id : unended_) {
    builder_.at<&Slice::dur>(id) = last_ - builder_[id].ts;
  }
}

void EventRows::place_events_without_time() {
  const auto place = [&]<typename Row>(const Table<Row>& table) {
    for (const Id<Row> id : table.ids()) {
      if (table[id].ts != Timestamp(0)) continue;
      builder_.at<&Row::ts>(id) = first_;
      if constexpr (requires(Row row) { row.arg_set_id; }) {
        builder_.at<&Row::arg_set_id>(id) = recording_.marked_inferred(table[id].arg_set_id);
      }
    }
  };
  place(builder_.table<Slice>());
  place(builder_.table<Instant>());
  place(builder_.table<Counter>());
  for (const uint64_t offset : offsets_at_zero_) repairs_.note("event_without_time", offset);
}

}  // namespace weft::json

#include "import/perfetto/events.h"

#include <algorithm>
#include <string>

#include "import/perfetto/proto.h"

namespace weft::pftrace {
namespace {

namespace event_tags = proto::event;
using Type = EventFields::Type;

double to_real(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

/// `value * factor + base`, exactly if that is an integer that fits.
Number scale(const Number& value, int64_t factor, const Number& base) {
  const auto* whole = std::get_if<int64_t>(&value);
  const auto* whole_base = std::get_if<int64_t>(&base);
  int64_t result = 0;
  if (whole != nullptr && whole_base != nullptr &&
      !__builtin_mul_overflow(*whole, factor, &result) &&
      !__builtin_add_overflow(result, *whole_base, &result)) {
    return result;
  }
  return to_real(value) * static_cast<double>(factor) + to_real(base);
}

LogLevel level_of(uint64_t priority) {
  constexpr uint64_t kVerbose = 2;
  constexpr uint64_t kFatal = 7;
  return priority < kVerbose || priority > kFatal ? LogLevel::kInfo
                                                  : static_cast<LogLevel>(priority - kVerbose);
}

}  // namespace

[[gnu::always_inline]] inline TrackId EventReader::track_of(const TrackEvent& event,
                                                            const Sequence& sequence) {
  if (event.track != nullptr) [[likely]] {
    if (event.track->identity.counter) throw_malformed("a slice on a counter's track");
    return tracks_.track_for(*event.track, event.ts, event.name);
  }
  if (!sequence.thread) return tracks_.track_for(tracks_.find(0), event.ts, event.name);
  threads_.note_own_event(context_.builder[sequence.thread].upid, sequence.thread, event.ts);
  return context_.builder.track_of(sequence.thread);
}

void EventReader::add_row(TrackEvent& event, TrackId track) {
  EventRow& row = event.row;
  if (event.type == Type::kBegin) {
    row.slice = context_.pairs.begin({.ts = event.ts,
                                      .name = event.name,
                                      .category = event.category,
                                      .track_id = track,
                                      .arg_set_id = event.args},
                                     context_.place);
  } else if (event.type == Type::kEnd) {
    row.end = context_.pairs.end(
        {.ts = event.ts,
         .place = context_.place,
         .track_id = track,
         .name = event.name,
         .arg_set_id = event.args,
         .is_watched = event.fields.has_flows || event.fields.has_legacy || event.cpu_time});
  } else {
    row.instant =
        context_.builder.add<Instant>({event.ts, event.name, event.category, track, event.args});
  }
  if (event.cpu_time && context_.builder[track].kind == TrackKind::kThread) {
    context_.add_cpu_time(row, *event.cpu_time);
  }
  if (event.fields.has_flows) add_flow_steps(event);
}

void EventReader::read_any(const Packet& packet, const DecodedEvents& decoded, MaybeTime ts,
                           Sequence& sequence) {
  IncrementalState& state = sequence.state;
  const EventFields& fields = decoded[packet.decoded];
  if (fields.is_malformed) throw_malformed();
  if (fields.typed_arguments != 0) {
    context_.builder.count("typed_argument_not_read", fields.typed_arguments);
  }
  const std::string_view message = packet.payload.bytes();
  TrackEvent event{
      .fields = fields,
      .message = message,
      .type = fields.type,
      .track = fields.has_track ? &tracks_.find(fields.track_uuid) : state.defaults.track,
      .name = state.event_names.text_of(fields.name, context_),
      .category = fields.has_several_categories
                      ? all_categories(message, state)
                      : state.categories.text_of(fields.category, context_)};
  if (event.fields.has_old_times) {
    if (const MaybeTime own = read_old_times(event, state)) ts = own;
  }
  if (!ts) throw_malformed("it has no time");
  event.ts = *ts;
  if (event.fields.has_extra_counters) read_extra_counters(event, state);
  if (fields.has_bad_annotation) DecodedEvents::refuse_annotations(message);
  if (fields.annotations != 0)
    event.args = annotations_.read(decoded.annotations_of(fields), state);

  if (event.fields.has_legacy) return read_legacy(event, sequence);
  if (event.type == Type::kNone) throw_malformed("it has no type");
  if (event.type > Type::kCounter) return context_.builder.count("track_event_not_read");
  sequence.see_event(event.ts, context_);
  if (event.type == Type::kCounter) return read_counter(event, state);
  const TrackId track = track_of(event, sequence);
  add_row(event, track);
  if (event.fields.has_log) add_log(event, track, state);
}

StringId EventReader::all_categories(std::string_view message, const IncrementalState& state) {
  std::string joined;
  const auto append = [&](std::string_view category) {
    if (joined.size() + category.size() > limits::kKeyBytes) {
      throw BadPacket{"event_beyond_limit", "categories of over 4 KiB"};
    }
    joined.append(joined.empty() ? "" : ",").append(category);
  };
  for_each_number(message, event_tags::kCategoryIid, [&](uint64_t iid) {
    append(context_.builder[state.categories.find(iid, context_)]);
  });
  for (const WireField field : Fields(message)) {
    if (field.tag == event_tags::kCategory) append(field.bytes());
  }
  return context_.name(joined);
}

MaybeTime EventReader::read_old_times(TrackEvent& event, IncrementalState& state) {
  const auto advance = [](MaybeInt& latest, const WireField& delta) {
    if (latest) latest = checked_ns(delta.int64(), kMicrosecond, *latest);
    return latest;
  };
  MaybeInt monotonic;
  for (const WireField field : Fields(event.message)) {
    switch (field.tag) {
      case event_tags::kDeltaUs: monotonic = advance(state.monotonic_ns, field); break;
      case event_tags::kAbsoluteUs: monotonic = checked_ns(field.int64(), kMicrosecond); break;
      case event_tags::kCpuDeltaUs: event.cpu_time = advance(state.cpu_ns, field); break;
      case event_tags::kCpuAbsoluteUs:
        event.cpu_time = checked_ns(field.int64(), kMicrosecond);
        break;
      default: break;
    }
  }
  if (!monotonic) return {};
  return clocks_.to_trace_time(clocks_.find(kMonotonic), *monotonic, context_);
}

void EventReader::add_flow_steps(const TrackEvent& event) {
  const auto add_steps = [&](Tag tag, Tag old_tag, FlowStep::Role role) {
    bool has_any = false;
    const auto add = [&](uint64_t id) {
      has_any = true;
      context_.add_flow_step(
          {.key = id, .trace_id = static_cast<int64_t>(id), .ts = event.ts, .role = role},
          event.row);
    };
    for_each_number(event.message, tag, add);
    if (!has_any) for_each_number(event.message, old_tag, add);
  };
  add_steps(event_tags::kFlowId, event_tags::kOldFlowId, FlowStep::Role::kPass);
  add_steps(event_tags::kFlowEnd, event_tags::kOldFlowEnd, FlowStep::Role::kEnd);
}

void EventReader::add_log(const TrackEvent& event, TrackId track, const IncrementalState& state) {
  namespace log = proto::log_message;
  const std::string_view message = find_field(event.message, event_tags::kLogMessage).bytes();
  const auto source = state.sources.find(find_field(message, log::kSourceIid).value);
  context_.builder.add<Log>(
      {.ts = event.ts,
       .track_id = track,
       .source = source != state.sources.end() ? source->second.file : event.category,
       .level = level_of(find_field(message, log::kPriority).value),
       .message = state.log_bodies.find(find_field(message, log::kBodyIid).value, context_)});
}

Number EventReader::counter_value(const DescribedTrack& track, Number value,
                                  IncrementalState& state) {
  const CounterSettings& counter = *track.identity.counter;
  if (!counter.is_incremental) {
    return counter.multiplier == 1 ? value : scale(value, counter.multiplier, int64_t{0});
  }
  Number& sum = state.counter_sums[track.uuid];
  return sum = scale(value, counter.multiplier, sum);
}

void EventReader::read_counter(const TrackEvent& event, IncrementalState& state) {
  if (event.track == nullptr || !event.track->identity.counter) {
    if (event.track != nullptr) tracks_.find_owner(*event.track);
    throw_malformed("a counter's value on a track that is no counter");
  }
  const WireField whole = find_field(event.message, event_tags::kCounterValue);
  const WireField real = find_field(event.message, event_tags::kRealCounterValue);
  if (whole.tag == 0 && real.tag == 0) throw_malformed("a counter without a value");
  const Number value = whole.tag != 0 ? Number(whole.int64()) : Number(real.real());
  context_.builder.add<Counter>({event.ts, tracks_.track_for(*event.track, event.ts, event.name),
                                 counter_value(*event.track, value, state)});
}

void EventReader::read_extra_counters(TrackEvent& event, IncrementalState& state) {
  for (Extras* extras : {&whole_extras_, &real_extras_}) {
    extras->uuids.clear();
    extras->values.clear();
  }
  for (const WireField field : Fields(event.message)) {
    const auto gather = [&](Tag tag, std::vector<uint64_t>& numbers) {
      if (number_of(field.tag) != number_of(tag)) return;
      for_each_number(field, tag, [&](uint64_t number) { numbers.push_back(number); });
    };
    gather(event_tags::kExtraUuid, whole_extras_.uuids);
    gather(event_tags::kExtraValue, whole_extras_.values);
    gather(event_tags::kExtraRealUuid, real_extras_.uuids);
    gather(event_tags::kExtraRealValue, real_extras_.values);
  }
  const auto read_all = [&]<typename Value>(const Extras& extras,
                                            const std::vector<uint64_t>& defaults, Value) {
    const std::vector<uint64_t>& uuids = extras.uuids.empty() ? defaults : extras.uuids;
    for (size_t index = 0; const uint64_t bits : extras.values) {
      DescribedTrack* track = index < uuids.size() ? &tracks_.find(uuids[index++]) : nullptr;
      if (track == nullptr || !track->identity.counter) {
        if (track != nullptr) tracks_.find_owner(*track);
        context_.builder.count("extra_counter_without_track");
        continue;
      }
      const Number value = counter_value(*track, std::bit_cast<Value>(bits), state);
      if (track->identity.counter->is_cpu_time && std::holds_alternative<int64_t>(value)) {
        event.cpu_time = checked_ns(std::get<int64_t>(value));
      } else {
        context_.builder.add<Counter>({event.ts, tracks_.track_for(*track, event.ts, {}), value});
      }
    }
  };
  read_all(whole_extras_, state.defaults.extra_counters, int64_t{});
  read_all(real_extras_, state.defaults.extra_real_counters, 0.0);
}

}  // namespace weft::pftrace

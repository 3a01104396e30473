#include "import/perfetto/atrace.h"

#include "base/number.h"

namespace weft::pftrace {
namespace {

std::string_view take_first(std::string_view& text) {
  const std::string_view field = text.substr(0, text.find('|'));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

std::string_view take_last(std::string_view& text) {
  const size_t bar = text.rfind('|');
  const std::string_view field = text.substr(bar + 1);
  text = text.substr(0, bar == std::string_view::npos ? 0 : bar);
  return field;
}

template <typename Value>
bool parse_number(std::string_view text, Value& value) {
  const auto parsed = parse_as<Value>(text);
  value = parsed.value_or(value);
  return parsed.has_value();
}

}  // namespace

std::optional<Marker> Marker::parse(std::string_view text, Context& context) {
  text = text.substr(0, text.find_last_not_of(std::string_view("\n\0", 2)) + 1);
  const std::string_view phase = take_first(text);
  if (phase.size() != 1) return std::nullopt;
  Marker marker{.phase = phase[0], .place = context.place};
  if (!parse_number(take_first(text), marker.pid) && marker.phase != 'E') return std::nullopt;

  int64_t whole = 0;
  switch (marker.phase) {
    case 'E': return marker;
    case 'B':
    case 'I': break;
    case 'N': marker.track = context.name(take_first(text)); break;
    case 'G':
    case 'H':
      marker.track = context.name(take_first(text));
      if (!parse_number(take_last(text), whole)) return std::nullopt;
      break;
    case 'S':
    case 'F':
      if (!parse_number(take_last(text), whole)) return std::nullopt;
      marker.track = context.name(text);
      break;
    case 'C': {
      marker.name = context.name(take_first(text));
      const std::string_view value = take_first(text);
      double real = 0;
      if (!parse_number(value, real)) return std::nullopt;
      marker.value = parse_number(value, whole) ? Number(whole) : Number(real);
      return marker;
    }
    default: return std::nullopt;
  }
  marker.name = context.name(text);
  marker.value = whole;
  return marker;
}

void add_marker(const Marker& marker, Timestamp ts, ThreadId thread, Context& context,
                Threads& threads, Tracks& tracks) {
  const char phase = marker.phase;
  const bool is_on_thread = phase == 'B' || phase == 'E' || phase == 'I';
  if (is_on_thread && !thread) return context.builder.count("marker_without_thread");
  // An end may name any process, and the others may speak for another.
  const ProcessId process = phase == 'E' ? ProcessId() : threads.process_at(ts, marker.pid);
  if (is_on_thread && !context.builder[thread].upid) {
    context.builder.at<&Thread::upid>(thread) = process;
  }
  if (thread) context.builder.at<&Thread::kernel_only>(thread) = 0;

  if (phase == 'C') {
    context.builder.add<Counter>(
        {ts, context.builder.counter_track(process, {}, marker.name), marker.value});
    return;
  }
  const AsyncKey key{.family = phase == 'S' || phase == 'F' ? 'A' : 'G',
                     .process = process,
                     .name = marker.track,
                     .id = static_cast<uint64_t>(std::get<int64_t>(marker.value))};
  const TrackId track = is_on_thread ? context.builder.track_of(thread)
                                     : tracks.async_track(key, marker.track, process);
  if (phase == 'I' || phase == 'N') {
    context.builder.add<Instant>({.ts = ts, .name = marker.name, .track_id = track});
  } else if (phase == 'B' || phase == 'S' || phase == 'G') {
    context.pairs.begin({.ts = ts, .name = marker.name, .track_id = track}, marker.place);
  } else {
    context.pairs.end({.ts = ts, .place = marker.place, .track_id = track});
  }
}

}  // namespace weft::pftrace

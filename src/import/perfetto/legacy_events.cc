// The track events that Chrome and V8 still write with the phases of their JSON format.
#include <string>

#include "import/perfetto/events.h"
#include "import/perfetto/proto.h"

namespace weft::pftrace {
namespace {

using Role = FlowStep::Role;
using Type = EventFields::Type;

enum FlowDirection : uint8_t { kIn = 1, kOut = 2, kInAndOut = 3 };
enum InstantScope : uint8_t { kGlobal = 1, kProcess = 2 };

bool is_one_of(char phase, std::string_view phases) {
  return phases.find(phase) != std::string_view::npos;
}

LegacyEvent parse_legacy(TrackEvent& event, const IncrementalState& state, Context& context) {
  namespace tags = proto::legacy;
  LegacyEvent legacy;
  for (const WireField field : Fields(find_field(event.message, proto::event::kLegacy).bytes())) {
    switch (field.tag) {
      case tags::kNameIid:
        if (!event.name) event.name = state.event_names.find(field.value, context);
        break;
      case tags::kPhase: legacy.phase = static_cast<char>(field.value); break;
      case tags::kDurationUs: legacy.duration_us = field.int64(); break;
      case tags::kCpuDurationUs: legacy.cpu_duration_us = field.int64(); break;
      case tags::kLocalId:
      case tags::kUnscopedId:
      case tags::kGlobalId:
        legacy.id = field.value;
        legacy.is_id_local = field.tag == tags::kLocalId;
        break;
      case tags::kIdScope: legacy.id_scope = context.name(field.bytes()); break;
      case tags::kBindId: legacy.bind_id = field.value; break;
      case tags::kFlowDirection: legacy.flow_direction = field.value; break;
      case tags::kBindToEnclosing: legacy.binds_to_enclosing = field.value != 0; break;
      case tags::kInstantScope: legacy.instant_scope = field.value; break;
      case tags::kPid: legacy.pid = field.int32(); break;
      case tags::kTid: legacy.tid = field.int32(); break;
      default: break;
    }
  }
  return legacy;
}

Type type_of(char phase) {
  if (is_one_of(phase, "BbS")) return Type::kBegin;
  if (is_one_of(phase, "EeF")) return Type::kEnd;
  return is_one_of(phase, "iIRn") ? Type::kInstant : Type::kNone;
}

StringId text_arg(const TraceBuilder& builder, ArgSetId args, std::string_view key) {
  if (!args) return {};
  for (const Arg arg : builder.args_of(args)) {
    const auto* text = std::get_if<StringId>(&arg.value);
    if (text != nullptr && builder[arg.key] == key) return *text;
  }
  return {};
}

void add_bound_flow(const TrackEvent& event, const LegacyEvent& legacy, Context& context) {
  if (!legacy.bind_id || legacy.flow_direction < kIn || legacy.flow_direction > kInAndOut) return;
  context.add_flow_step({.key = *legacy.bind_id,
                         .trace_id = static_cast<int64_t>(*legacy.bind_id),
                         .ts = event.ts,
                         .role = legacy.flow_direction == kOut  ? Role::kStart
                                 : legacy.flow_direction == kIn ? Role::kEnd
                                                                : Role::kPass},
                        event.row);
}

}  // namespace

void EventReader::read_legacy(TrackEvent& event, Sequence& sequence) {
  const LegacyEvent legacy = parse_legacy(event, sequence.state, context_);
  const Owner owner = owner_of(event, legacy, sequence);
  const char phase = legacy.phase;
  if (phase == 'M') return read_legacy_metadata(event, owner);
  if (phase != 0) event.type = type_of(phase);
  const bool is_row = event.type != Type::kNone && event.type < Type::kCounter;
  if (!is_row && event.type != Type::kCounter && !is_one_of(phase, "XCTpstf")) {
    return context_.builder.count("track_event_not_read");
  }

  sequence.see_event(event.ts, context_);
  threads_.note_own_event(owner.process, owner.thread, event.ts);
  if (event.type == Type::kCounter) return read_counter(event, sequence.state);
  if (phase == 'C') return add_legacy_counters(event, owner);
  if (is_one_of(phase, "stf")) return add_legacy_flow(event, legacy, owner);
  const TrackId track = legacy_track(event, legacy, owner);
  if (is_one_of(phase, "Tp")) return add_async_step(event, track);
  if (is_row) {
    add_row(event, track);
  } else {
    add_complete(event, legacy, track);
  }
  add_bound_flow(event, legacy, context_);
  if (event.fields.has_log) add_log(event, track, sequence.state);
}

EventReader::Owner EventReader::owner_of(const TrackEvent& event, const LegacyEvent& legacy,
                                         const Sequence& sequence) {
  Owner owner{.thread = sequence.thread};
  if (owner.thread) owner.process = context_.builder[owner.thread].upid;
  // Track 0 only says that the event is not on the thread's stack.
  for (DescribedTrack* track : {sequence.state.defaults.track, event.track}) {
    if (track == nullptr || track->uuid == 0) continue;
    tracks_.find_owner(*track);
    if (track->process) owner = {track->process, track->thread};
  }
  if (legacy.pid) owner = {.process = threads_.described_process(*legacy.pid)};
  // Chrome gives -1 or 0 for no thread.
  if (legacy.tid.value_or(0) > 0)
    owner.thread = threads_.described_thread(owner.process, *legacy.tid);
  return owner;
}

TrackId EventReader::legacy_track(const TrackEvent& event, const LegacyEvent& legacy,
                                  const Owner& owner) {
  if (is_one_of(legacy.phase, "benSTpF") && legacy.id) {
    return legacy_async_track(event, legacy, owner);
  }
  const bool is_instant = is_one_of(legacy.phase, "iI");
  const bool is_global = is_instant && legacy.instant_scope == kGlobal;
  const bool is_of_process = is_instant && legacy.instant_scope == kProcess;
  const bool has_track = event.track != nullptr && !event.track->identity.counter &&
                         (event.track->uuid != 0 || legacy.phase == 0);
  if (has_track && !is_global && !is_of_process && !legacy.pid && !legacy.tid) {
    return tracks_.track_for(*event.track, event.ts, event.name);
  }
  if (owner.thread && !is_global && !is_of_process) return context_.builder.track_of(owner.thread);
  if (is_global || !owner.process) return tracks_.track_for(tracks_.find(0), event.ts, event.name);
  return tracks_.async_track({.family = 'i', .process = owner.process},
                             context_.builder.text("Process"), owner.process);
}

TrackId EventReader::legacy_async_track(const TrackEvent& event, const LegacyEvent& legacy,
                                        const Owner& owner) {
  // The older kind does not nest, so there the name belongs to the id.
  const bool nests = is_one_of(legacy.phase, "ben");
  return tracks_.async_track({.family = nests ? 'b' : 'S',
                              .process = legacy.is_id_local ? owner.process : ProcessId(),
                              .category = event.category,
                              .scope = legacy.id_scope,
                              .name = nests ? StringId() : event.name,
                              .id = *legacy.id},
                             event.name, owner.process);
}

void EventReader::add_complete(TrackEvent& event, const LegacyEvent& legacy, TrackId track) {
  if (legacy.duration_us < 0) throw BadPacket{"negative_duration", context_.builder[event.name]};
  const Timestamp end(checked_ns(legacy.duration_us, kMicrosecond, event.ts.ns()));
  context_.see(end);
  ArgSetId args = event.args;
  if (legacy.cpu_duration_us) {
    const Duration cpu_time = checked_ns(*legacy.cpu_duration_us, kMicrosecond);
    // The event's own set is still the newest.
    if (!args) args = context_.builder.begin_args();
    context_.builder.add_arg(context_.builder.text(kCpuDurationKey), cpu_time);
  }
  event.row.slice = context_.builder.add<Slice>({.ts = event.ts,
                                                 .dur = end - event.ts,
                                                 .name = event.name,
                                                 .category = event.category,
                                                 .track_id = track,
                                                 .arg_set_id = args});
  if (event.fields.has_flows) add_flow_steps(event);
}

void EventReader::add_legacy_flow(const TrackEvent& event, const LegacyEvent& legacy,
                                  const Owner& owner) {
  if (!legacy.id) throw_malformed("a flow without an id");
  uint64_t key = *legacy.id;
  for (const uint32_t part : {event.category.index(), event.name.index(), legacy.id_scope.index(),
                              legacy.is_id_local ? owner.process.index() : 0}) {
    key = key * 0x100000001b3 + IdHash()(uint64_t{part} + 1);
  }
  const bool is_end = legacy.phase == 'f';
  context_.add_flow_step(
      {.key = key,
       .trace_id = static_cast<int64_t>(*legacy.id),
       .ts = event.ts,
       .role = is_end                ? Role::kEnd
               : legacy.phase == 's' ? Role::kStart
                                     : Role::kPass,
       .binding = is_end && !legacy.binds_to_enclosing ? FlowStep::Binding::kNext
                                                       : FlowStep::Binding::kAround,
       .track = legacy_track(event, legacy, owner)},
      {});
}

void EventReader::add_legacy_counters(const TrackEvent& event, const Owner& owner) {
  if (!event.args) throw_malformed("a counter without a value");
  TraceBuilder& builder = context_.builder;
  if (builder[event.name].size() > limits::kKeyBytes) {
    throw BadPacket{"event_beyond_limit", "a counter's name of over 4 KiB"};
  }
  for (const Arg arg : builder.args_of(event.args)) {
    if (std::holds_alternative<StringId>(arg.value)) continue;
    const std::string name = std::string(builder[event.name]).append(" ").append(builder[arg.key]);
    const auto* whole = std::get_if<int64_t>(&arg.value);
    builder.add<Counter>(
        {event.ts,
         context_.builder.counter_track(owner.process, event.category, context_.text(name)),
         whole != nullptr ? Number(*whole) : Number(std::get<double>(arg.value))});
  }
}

void EventReader::add_async_step(const TrackEvent& event, TrackId track) {
  const StringId step = text_arg(context_.builder, event.args, "step");
  context_.builder.add<Log>({.ts = event.ts,
                             .track_id = track,
                             .source = event.name,
                             .level = LogLevel::kInfo,
                             .message = step ? step : event.name});
}

void EventReader::read_legacy_metadata(const TrackEvent& event, const Owner& owner) {
  TraceBuilder& builder = context_.builder;
  const StringId name = text_arg(builder, event.args, "name");
  if (!name) return;
  if (builder[event.name] == "thread_name" && owner.thread) {
    builder.at<&Thread::name>(owner.thread) = name;
  } else if (builder[event.name] == "process_name" && owner.process) {
    builder.at<&Process::name>(owner.process) = name;
  }
}

}  // namespace weft::pftrace

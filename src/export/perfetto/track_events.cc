#include "export/perfetto/track_events.h"

#include "trace/query/callsites.h"

namespace weft::perfetto {
namespace {

using proto::DebugAnnotation;
using proto::Message;
using proto::TracePacket;
using proto::TrackDescriptor;
using proto::TrackEvent;

template <typename Field>
void add_unless_empty(Message<Field>& message, Field field, std::string_view text) {
  if (!text.empty()) add_string(message, field, text);
}

Message<TrackDescriptor> begin_descriptor(PacketWriter::Packet& packet, Uuid uuid,
                                          Uuid parent = 0) {
  Message<TrackDescriptor> track(packet, TracePacket::kTrackDescriptor);
  track.add_uint64(TrackDescriptor::kUuid, uuid);
  if (parent != 0) track.add_uint64(TrackDescriptor::kParentUuid, parent);
  return track;
}

Message<TrackEvent> begin_event(PacketWriter::Packet& packet, proto::EventType type, Uuid track) {
  Message<TrackEvent> event(packet, TracePacket::kTrackEvent);
  event.add_enum(TrackEvent::kType, type);
  event.add_uint64(TrackEvent::kTrackUuid, track);
  return event;
}

/// Returns false if `value` holds text.
template <typename Value>
bool add_number(Message<DebugAnnotation>& annotation, const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    annotation.add_int64(DebugAnnotation::kIntValue, *integer);
  } else if (const auto* real = std::get_if<double>(&value)) {
    annotation.add_double(DebugAnnotation::kDoubleValue, *real);
  } else {
    return false;
  }
  return true;
}

void add_notes(Message<TrackEvent>& event, std::span<const Note> notes) {
  for (auto note = notes.begin(); note != notes.end();) {
    const std::string_view group = note->group;
    Message<DebugAnnotation> dictionary(event, TrackEvent::kDebugAnnotations);
    add_string(dictionary, DebugAnnotation::kName, group);
    for (; note != notes.end() && note->group == group; ++note) {
      Message<DebugAnnotation> entry(dictionary, DebugAnnotation::kDictEntries);
      add_string(entry, DebugAnnotation::kName, note->key);
      if (!add_number(entry, note->value)) {
        add_string(entry, DebugAnnotation::kStringValue, std::get<std::string_view>(note->value));
      }
    }
  }
}

}  // namespace

TrackEventWriter::TrackEventWriter(const Trace& trace, const ArgSets& args, PacketWriter& packets)
    : trace_(trace), args_(args), packets_(packets) {
  for (StringTable* table : {&categories_, &names_, &arg_keys_, &arg_values_}) {
    table->written.resize(trace.strings.size());
  }
}

void TrackEventWriter::describe_process(Uuid uuid, ProcessId upid, int32_t pid,
                                        std::string_view name, std::string_view cmdline) {
  using proto::ProcessDescriptor;
  auto packet = packets_.packet();
  auto track = begin_descriptor(packet, uuid);
  if (upid) track.add_uint32(TrackDescriptor::kWeftUpid, upid.index());
  Message<ProcessDescriptor> process(track, TrackDescriptor::kProcess);
  process.add_int32(ProcessDescriptor::kPid, pid);
  add_unless_empty(process, ProcessDescriptor::kProcessName, name);
  add_unless_empty(process, ProcessDescriptor::kCmdline, cmdline);
}

void TrackEventWriter::describe_thread(Uuid uuid, ThreadId utid, int32_t pid, int32_t tid,
                                       std::string_view name) {
  using proto::ThreadDescriptor;
  auto packet = packets_.packet();
  auto track = begin_descriptor(packet, uuid);
  track.add_uint32(TrackDescriptor::kWeftUtid, utid.index());
  if (trace_.threads[utid].kernel_only) track.add_bool(TrackDescriptor::kWeftKernelOnly, true);
  Message<ThreadDescriptor> thread(track, TrackDescriptor::kThread);
  thread.add_int32(ThreadDescriptor::kPid, pid);
  thread.add_int32(ThreadDescriptor::kTid, tid);
  add_unless_empty(thread, ThreadDescriptor::kThreadName, name);
}

void TrackEventWriter::describe_track(Uuid uuid, Uuid parent, std::string_view name,
                                      const RowOrigin& origin) {
  auto packet = packets_.packet();
  auto track = begin_descriptor(packet, uuid, parent);
  add_string(track, TrackDescriptor::kName, name);
  if (origin.lane_of != 0) track.add_uint64(TrackDescriptor::kWeftLaneOf, origin.lane_of);
  add_unless_empty(track, TrackDescriptor::kWeftDevice, origin.device);
  if (origin.is_engine) track.add_bool(TrackDescriptor::kWeftIsEngine, true);
}

void TrackEventWriter::describe_counter(Uuid uuid, Uuid parent, std::string_view name,
                                        std::string_view category, std::string_view unit,
                                        std::string_view device) {
  auto packet = packets_.packet();
  auto track = begin_descriptor(packet, uuid, parent);
  add_string(track, TrackDescriptor::kName, name);
  add_unless_empty(track, TrackDescriptor::kWeftDevice, device);
  // Even an empty category is written: protozero would leave out a message with no field.
  Message<proto::CounterDescriptor> counter(track, TrackDescriptor::kCounter);
  add_string(counter, proto::CounterDescriptor::kCategories, category);
  add_unless_empty(counter, proto::CounterDescriptor::kUnitName, unit);
}

// These three write most of a file. Inlined, protozero turns each field's tag into a constant.
[[gnu::flatten]] void TrackEventWriter::end(Uuid track, Timestamp ts) {
  auto packet = packets_.packet_at(ts);
  begin_event(packet, proto::kSliceEnd, track);
}

[[gnu::flatten]] void TrackEventWriter::counter(Uuid track, Timestamp ts, const Number& value) {
  auto packet = packets_.packet_at(ts);
  auto event = begin_event(packet, proto::kCounter, track);
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    event.add_int64(TrackEvent::kCounterValue, *integer);
  } else {
    event.add_double(TrackEvent::kDoubleCounterValue, std::get<double>(value));
  }
}

[[gnu::flatten]] void TrackEventWriter::write(proto::EventType type, Uuid track,
                                              const Event& event) {
  auto packet = packets_.packet_at(event.ts);
  {
    auto message = begin_event(packet, type, track);
    add_text(message, event.category, categories_, TrackEvent::kCategoryIids,
             TrackEvent::kCategories);
    add_text(message, event.name, names_, TrackEvent::kNameIid, TrackEvent::kName);
    if (event.args) add_args(message, event.args);
    add_notes(message, event.notes);
    if (event.stack) add_stack(message, event.stack);
    for (const FlowId flow : event.flows) {
      message.add_fixed64(TrackEvent::kFlowIds, static_cast<uint64_t>(flow));
    }
  }
  if (new_strings_.empty()) return;
  add_string(packet, TracePacket::kInternedData, new_strings_.view());
  new_strings_.clear();
}

void TrackEventWriter::add_args(EventMessage& message, ArgSetId set) {
  for (const Arg arg : args_[set]) {
    Message<DebugAnnotation> annotation(message, TrackEvent::kDebugAnnotations);
    add_text(annotation, arg.key, arg_keys_, DebugAnnotation::kNameIid, DebugAnnotation::kName);
    if (!add_number(annotation, arg.value)) {
      add_text(annotation, std::get<StringId>(arg.value), arg_values_,
               DebugAnnotation::kStringValueIid, DebugAnnotation::kStringValue);
    }
  }
}

// As text, since older versions of Perfetto take the field for an event's call stack for an error.
void TrackEventWriter::add_stack(EventMessage& message, CallsiteId stack) {
  const uint64_t iid = trace_.strings.size() + iid_of(stack);
  Message<DebugAnnotation> annotation(message, TrackEvent::kDebugAnnotations);
  annotation.add_string(DebugAnnotation::kName, "stack");
  annotation.add_uint64(DebugAnnotation::kStringValueIid, iid);
  if (written_stacks_[stack.index()]) return;
  written_stacks_[stack.index()] = true;
  add_interned_text(new_strings_, arg_values_.field, iid, format_stack(trace_, stack));
}

template <typename Field>
void TrackEventWriter::add_text(Message<Field>& message, const Text& text, StringTable& table,
                                Field by_reference, Field in_place) {
  const auto* id = std::get_if<StringId>(&text);
  if (id == nullptr || !*id) {
    add_string(message, in_place, id == nullptr ? std::get<std::string_view>(text) : "");
    return;
  }
  const uint64_t iid = iid_of(*id);
  message.add_uint64(by_reference, iid);
  if (table.written[id->index()]) return;
  table.written[id->index()] = true;
  add_interned_text(new_strings_, table.field, iid, trace_.strings[*id]);
}

}  // namespace weft::perfetto

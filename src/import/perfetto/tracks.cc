#include "import/perfetto/tracks.h"

#include <array>

#include "import/perfetto/proto.h"

namespace weft::pftrace {
namespace {

CounterSettings parse_counter(std::string_view message, Context& context) {
  namespace counter = proto::counter;
  constexpr uint64_t kThreadTime = 1;
  constexpr std::array<std::string_view, 4> kUnits = {"", "ns", "count", "bytes"};
  const uint64_t unit = find_field(message, counter::kUnit).value;
  const int64_t multiplier = find_field(message, counter::kMultiplier).int64();
  return {.category = context.name(find_field(message, counter::kCategory).bytes()),
          .unit = context.name(unit != 0 && unit < kUnits.size()
                                   ? kUnits[unit]
                                   : find_field(message, counter::kUnitName).bytes()),
          .multiplier = multiplier != 0 ? multiplier : 1,
          .is_incremental = find_field(message, counter::kIsIncremental).value != 0,
          .is_cpu_time = find_field(message, counter::kType).value == kThreadTime};
}

struct Descriptor {
  DescribedTrack::Identity identity;
  StringId name;
  std::string_view owner;  // the descriptor of its thread or process
};

Descriptor parse_descriptor(std::string_view message, Context& context) {
  namespace track = proto::track;
  Descriptor descriptor;
  DescribedTrack::Identity& identity = descriptor.identity;
  for (const WireField field : Fields(message)) {
    switch (field.tag) {
      case track::kParentUuid: identity.parent = field.value; break;
      case track::kName:
      case track::kStaticName:
      case track::kAtraceName: descriptor.name = context.name(field.bytes()); break;
      case track::kCounter: identity.counter = parse_counter(field.bytes(), context); break;
      case track::kThread:
        identity.tid = find_field(field.bytes(), proto::thread::kTid).int64();
        identity.pid = find_field(field.bytes(), proto::thread::kPid).int32();
        descriptor.owner = field.bytes();
        break;
      case track::kProcess:
        if (identity.tid) break;
        identity.pid = find_field(field.bytes(), proto::process::kPid).int32();
        descriptor.owner = field.bytes();
        break;
      default: break;
    }
  }
  return descriptor;
}

}  // namespace

DescribedTrack& Tracks::entry(uint64_t uuid) {
  DescribedTrack*& described = by_uuid_[uuid];
  if (described == nullptr) described = &described_.emplace_back(DescribedTrack{.uuid = uuid});
  return *described;
}

DescribedTrack& Tracks::foresee(uint64_t uuid) {
  DescribedTrack& described = entry(uuid);
  if (!described.is_described) {
    if (const auto known = known_.find(uuid); known != known_.end()) {
      read_descriptor(described, known->second);
    }
  }
  return described;
}

const DescribedTrack& Tracks::describe(std::string_view message) {
  const uint64_t uuid = find_field(message, proto::track::kUuid).value;
  DescribedTrack& described = entry(uuid);
  const bool is_first = !described.is_described;
  read_descriptor(described, message);
  if (is_first) {
    known_.try_emplace(uuid, message);
    had_late_descriptor_ |= missed_.contains(uuid);
  }
  return described;
}

void Tracks::read_descriptor(DescribedTrack& described, std::string_view message) {
  Descriptor descriptor = parse_descriptor(message, context_);
  DescribedTrack::Identity& identity = descriptor.identity;
  const uint64_t parent = identity.parent;
  if (identity.pid) identity.parent = 0;
  // Traces that were joined may each have used the uuid.
  if (identity != described.identity ||
      (described.earlier_traces != context_.earlier_traces && descriptor.name != described.name)) {
    described = {.uuid = described.uuid, .identity = identity};
  }
  described.is_described = true;
  described.earlier_traces = context_.earlier_traces;

  TraceBuilder& builder = context_.builder;
  if (descriptor.name && !described.name) {
    described.name = descriptor.name;
    if (described.track) builder.at<&Track::name>(described.track) = described.name;
  }
  if (identity.tid) {
    if (!described.thread)
      described.thread = describe_thread(descriptor.owner, described.uuid, parent);
    described.process = builder[described.thread].upid;
    StringId& name = builder.at<&Thread::name>(described.thread);
    const StringId given =
        context_.name(find_field(descriptor.owner, proto::thread::kName).bytes());
    name = given ? given : name ? name : described.name;
  } else if (identity.pid) {
    described.process = describe_process(descriptor.owner, described.uuid, described.process);
    StringId& name = builder.at<&Process::name>(described.process);
    if (!name) name = described.name;
  }
}

ProcessId Tracks::describe_process(std::string_view message, uint64_t uuid, ProcessId process) {
  if (!process) {
    process = threads_.described_process(find_field(message, proto::process::kPid).int32(), uuid);
  }
  TraceBuilder& builder = context_.builder;
  const CommandLine command = CommandLine::parse(message, proto::process::kCmdline, context_);
  const StringId name = context_.name(find_field(message, proto::process::kName).bytes());
  if (command.whole) builder.at<&Process::cmdline>(process) = command.whole;
  if (name || !builder[process].name) {
    builder.at<&Process::name>(process) = name ? name : command.program;
  }
  return process;
}

ThreadId Tracks::describe_thread(std::string_view message, uint64_t uuid, uint64_t parent) {
  const int32_t pid = find_field(message, proto::thread::kPid).int32();
  // The SDK describes a thread before its process, and only the parent tells that the pid is
  // reused.
  const DescribedTrack& above = entry(parent);
  const bool is_process = above.identity.pid == MaybeInt(pid) && above.process;
  const ProcessId process =
      is_process ? above.process : threads_.described_process(pid, above.is_described ? 0 : parent);
  const ThreadId thread =
      threads_.described_thread(process, find_field(message, proto::thread::kTid).int64(), uuid);
  if (const StringId name = context_.name(find_field(message, proto::thread::kName).bytes())) {
    context_.builder.at<&Thread::name>(thread) = name;
  }
  return thread;
}

void Tracks::find_owner(DescribedTrack& described) {
  const DescribedTrack* owner = &described;
  for (size_t depth = 0; !owner->process && owner->identity.parent != 0; ++depth) {
    if (depth == limits::kNesting) {
      return context_.note("event_beyond_limit",
                           "tracks nested over 128 deep; kept without an owner");
    }
    owner = &find(owner->identity.parent);
  }
  if (!owner->is_described && owner->uuid != 0) missed_.insert(owner->uuid);
  described.process = owner->process;
  described.thread = owner->thread;
}

TrackId Tracks::begin_track(DescribedTrack& described, Timestamp ts, StringId event_name) {
  find_owner(described);
  threads_.note_own_event(described.process, described.thread, ts);
  if (!described.is_described && described.uuid != 0) context_.builder.count("track_not_described");
  const StringId name = described.name        ? described.name
                        : described.uuid == 0 ? context_.builder.text("Global")
                                              : event_name;
  return described.track = make_track(described, name);
}

TrackId Tracks::make_track(const DescribedTrack& described, StringId name) {
  if (const std::optional<CounterSettings>& counter = described.identity.counter) {
    return context_.builder.add<Track>({.name = name,
                                        .kind = TrackKind::kCounter,
                                        .utid = described.thread,
                                        .upid = described.process,
                                        .category = counter->category,
                                        .unit = counter->unit});
  }
  if (described.identity.tid) return context_.builder.track_of(described.thread);
  return context_.builder.add_async_track(name, described.process, described.thread);
}

TrackId Tracks::async_track(const AsyncKey& key, StringId name, ProcessId process) {
  TrackId& track = async_[key];
  if (!track) track = context_.builder.add_async_track(name, process);
  // An end may come first in the file, and has no name.
  StringId& known_name = context_.builder.at<&Track::name>(track);
  if (!known_name) known_name = name;
  return track;
}

}  // namespace weft::pftrace

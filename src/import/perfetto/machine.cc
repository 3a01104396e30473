#include "import/perfetto/machine.h"

#include <algorithm>

#include "import/perfetto/kernel_replay.h"
#include "import/perfetto/proto.h"

namespace weft::pftrace {
namespace {

namespace packet_tags = proto::packet;

/// These make sense without the state, even where their writer says that they need it.
bool stands_alone(Tag payload) {
  return payload == packet_tags::kTrackDescriptor || payload == packet_tags::kClockSnapshot ||
         payload == packet_tags::kFtraceEvents;
}

}  // namespace

[[gnu::always_inline]] inline Sequence& Machine::sequence_of(const Packet& packet) {
  if (latest_sequence_ == nullptr || packet.sequence != latest_sequence_id_) [[unlikely]] {
    latest_sequence_ = &sequences_[packet.sequence];
    latest_sequence_id_ = packet.sequence;
  }
  return *latest_sequence_;
}

void Machine::read(const Packet& packet, Batch& batch) {
  const Tag payload = packet.payload.tag;
  if (packet.is_first && payload == packet_tags::kClockSnapshot &&
      sequence_of(packet).has_packets &&
      find_field(packet.payload.bytes(), proto::snapshot::kPrimaryClock).tag != 0) [[unlikely]] {
    begin_next_trace();
  }
  Sequence& sequence = sequence_of(packet);
  if (packet.follows_loss || (packet.flags & Packet::kStateCleared) != 0 || packet.has_defaults)
      [[unlikely]] {
    update_state(packet, sequence);
  }
  sequence.has_packets = true;
  if (packet.has_interned) {
    for (const WireField field : Fields(packet.bytes)) {
      if (field.tag == packet_tags::kInternedData) sequence.state.intern(field.bytes(), context_);
    }
  }
  if ((packet.flags & Packet::kNeedsState) != 0 && !sequence.is_state_whole &&
      !stands_alone(payload)) [[unlikely]] {
    return sequence.skip_packet(context_);
  }
  if (payload == packet_tags::kClockSnapshot) {
    context_.export_marks.read_snapshot(packet.payload.bytes());
    return clocks_.add_snapshot(packet.payload.bytes(), packet.sequence);
  }

  SourceClock* clock = packet.clock_id != 0 ? &clocks_.find(packet.clock_id, packet.sequence)
                                            : sequence.state.defaults.clock;
  const int64_t reading =
      clock != nullptr ? clock->advance(packet.timestamp) : static_cast<int64_t>(packet.timestamp);
  const auto time = [&]() -> MaybeTime {
    if (!packet.has_timestamp) return {};
    return clock != nullptr ? clocks_.to_trace_time(*clock, reading, context_)
                            : Timestamp(checked_ns(reading));
  };
  switch (payload) {
    case packet_tags::kTrackEvent: {
      const MaybeTime ts = time();
      // The file will then be read again, and until then only its clocks and descriptors matter.
      if (!had_late_descriptor()) events_.read(packet, batch.events, ts, sequence);
      return;
    }
    case packet_tags::kFtraceEvents:
      sequence.has_ftrace = true;
      return ftrace_.read_bundle(batch.bundles, packet.decoded, sequence.state);
    case packet_tags::kProcessTree:
    case packet_tags::kProcessStats:
    case packet_tags::kSysStats: return add_poll(packet.payload, time());
    case packet_tags::kPerfSample:
    case packet_tags::kBlockedSample: return samples_.read(packet.payload, time(), sequence);
    case packet_tags::kTrigger: return add_trigger(packet.payload.bytes(), time());
    default: return read_timeless(packet.payload, sequence);
  }
}

void Machine::update_state(const Packet& packet, Sequence& sequence) {
  if (packet.follows_loss) {
    sequence.is_state_whole = false;
    // The service says this of every sequence's first packet.
    if (sequence.has_packets && !packet.is_first) {
      sequence.lose_packets(context_);
      if (sequence.has_ftrace) ftrace_.note_lost_packets();
    }
  }
  if ((packet.flags & Packet::kStateCleared) != 0) {
    sequence.state = IncrementalState();
    sequence.is_state_whole = true;
  }
  if (packet.has_defaults) {
    read_defaults(find_field(packet.bytes, packet_tags::kDefaults).bytes(), packet.sequence,
                  sequence);
  }
}

void Machine::read_defaults(std::string_view message, uint32_t sequence_id, Sequence& sequence) {
  IncrementalState::Defaults& defaults = sequence.state.defaults = {};
  if (const uint32_t clock = find_field(message, proto::defaults::kClockId).uint32(); clock != 0) {
    defaults.clock = &clocks_.find(clock, sequence_id);
  }
  defaults.timebase = Timebase::parse(find_field(message, proto::defaults::kPerfSample).bytes());
  // They have the numbers of the event's own fields.
  const std::string_view of_events = find_field(message, proto::defaults::kTrackEvent).bytes();
  if (const uint64_t uuid = find_field(of_events, proto::event::kTrackUuid).value; uuid != 0) {
    defaults.track = &tracks_.find(uuid);
    if (defaults.track->identity.tid) sequence.thread = defaults.track->thread;
  }
  for_each_number(of_events, proto::event::kExtraUuid,
                  [&](uint64_t uuid) { defaults.extra_counters.push_back(uuid); });
  for_each_number(of_events, proto::event::kExtraRealUuid,
                  [&](uint64_t uuid) { defaults.extra_real_counters.push_back(uuid); });
}

void Machine::read_timeless(const WireField& payload, Sequence& sequence) {
  const std::string_view message = payload.bytes();
  switch (payload.tag) {
    case packet_tags::kTrackDescriptor: {
      const DescribedTrack& track = tracks_.describe(message);
      const DescribedTrack* own = sequence.state.defaults.track;
      if (track.identity.tid && (own == nullptr || own == &track)) sequence.thread = track.thread;
      break;
    }
    case packet_tags::kProcessDescriptor: tracks_.describe_process(message); break;
    case packet_tags::kThreadDescriptor: read_old_thread(message, sequence); break;
    case packet_tags::kFtraceStats: ftrace_.read_stats(message); break;
    case packet_tags::kTraceStats: read_buffer_stats(message); break;
    case packet_tags::kSystemInfo: {
      const std::string_view utsname = find_field(message, proto::system_info::kUtsname).bytes();
      const std::string_view release = find_field(utsname, proto::utsname::kRelease).bytes();
      context_.add_metadata(kKernelReleaseKey, release);
      if (!release.empty()) kernel_release_ = release;
      break;
    }
    case packet_tags::kModuleSymbols: context_.stacks.read_symbols(message); break;
    case packet_tags::kCpuInfo: cpu_info_ = message; break;
    case packet_tags::kTraceConfig:
      if (has_config_) begin_next_trace();
      has_config_ = true;
      break;
    case 0:
    case packet_tags::kSyncMarker:
    case packet_tags::kServiceEvent:
    case packet_tags::kExtensions:
    case packet_tags::kProvenance:
    case packet_tags::kTraceUuid: break;
    default: context_.builder.count("packet_not_read");
  }
}

void Machine::read_old_thread(std::string_view message, Sequence& sequence) {
  sequence.thread = tracks_.describe_thread(message);
  sequence.is_state_whole = true;
  const auto reference = [&](Tag tag) {
    return checked_ns(find_field(message, tag).int64(), kMicrosecond);
  };
  sequence.state.monotonic_ns = reference(proto::thread::kReferenceUs);
  sequence.state.cpu_ns = reference(proto::thread::kReferenceCpuUs);
}

void Machine::add_poll(const WireField& payload, MaybeTime ts) {
  if (payload.tag == packet_tags::kProcessTree) {
    // It may list a thread that was born while it was being read.
    const Timestamp end(find_field(payload.bytes(), proto::tree::kEndTimestamp).int64());
    if (ts && end > *ts && end < *ts + 10 * kSecond) ts = end;
    if (!ts) ts = context_.last();
  } else if (ts) {
    context_.see(*ts);
  } else {
    throw_malformed("it has no time");
  }
  polls_.push_back({*ts, payload.tag, context_.place, std::string(payload.bytes())});
}

void Machine::add_trigger(std::string_view message, MaybeTime ts) {
  if (!ts) throw_malformed("it has no time");
  context_.see(*ts);
  context_.builder.add<Instant>(
      {.ts = *ts,
       .name = context_.name(find_field(message, proto::trigger::kName).bytes()),
       .category = context_.text("trigger"),
       .track_id = tracks_.async_track({.family = 't'}, context_.text("Triggers"), {})});
}

void Machine::read_buffer_stats(std::string_view message) {
  namespace stats = proto::buffer_stats;
  for (const WireField buffer : Fields(message)) {
    if (buffer.tag != proto::trace_stats::kBuffer) continue;
    if (find_field(buffer.bytes(), stats::kChunksOverwritten).value != 0 &&
        !std::exchange(was_overwritten_, true)) {
      context_.add_loss({.reason = LossReason::kOverwritten}, Context::kAtStart, Context::kAtStart);
    }
    if (find_field(buffer.bytes(), stats::kChunksDiscarded).value != 0 &&
        !std::exchange(was_full_, true)) {
      context_.note("buffer_full");
      context_.add_loss({.reason = LossReason::kBufferFull}, Context::kAtEnd, Context::kAtEnd);
    }
  }
}

void Machine::begin_next_trace() {
  context_.builder.count("trace_concatenated");
  ++context_.earlier_traces;
  end_sequences();
}

void Machine::end_sequences() {
  for (auto& [id, sequence] : sequences_) sequence.close_gap(context_.last(), context_);
  sequences_.clear();
  latest_sequence_ = nullptr;
}

void Machine::read_poll(const Poll& poll, Statistics& statistics) {
  context_.place = poll.place;
  try {
    if (poll.tag == packet_tags::kProcessTree) threads_.read_process_tree(poll.ts, poll.message);
    if (poll.tag == packet_tags::kProcessStats) statistics.read_processes(poll.ts, poll.message);
    if (poll.tag == packet_tags::kSysStats) statistics.read_system(poll.ts, poll.message);
  } catch (const BadPacket& bad) {
    context_.note(bad.repair, bad.detail);
  }
}

void Machine::add_sample(SampleQueue::Sample sample, const MachinePlace& place) {
  StackSample& row = sample.row;
  row.utid = threads_.place_thread(row.ts, sample.tid, sample.pid);
  if (row.cpu) row.cpu = CpuId(place.first_cpu + row.cpu.index());
  context_.builder.add(row);
}

Machine::Outcome Machine::finish(const MachinePlace& place) {
  end_sequences();
  Statistics statistics(context_, threads_, place);
  KernelReplay kernel(context_, ftrace_, threads_, tracks_, statistics, kernel_release_,
                      place.first_cpu);
  std::ranges::stable_sort(polls_, {}, &Poll::ts);
  const std::vector<SampleQueue::Sample> samples = samples_.take();
  auto sample = samples.begin();
  const auto run_until = [&](Timestamp ts) {
    for (; sample != samples.end() && sample->row.ts < ts; ++sample) {
      kernel.run_until(sample->row.ts);
      add_sample(*sample, place);
    }
    kernel.run_until(ts);
  };
  for (const Poll& poll : std::exchange(polls_, {})) {
    run_until(poll.ts);
    read_poll(poll, statistics);
  }
  run_until(Context::kAtEnd);
  kernel.finish();
  try {
    if (context_.has_events()) statistics.read_cores(context_.first(), cpu_info_);
  } catch (const BadPacket& bad) {
    context_.note(bad.repair, bad.detail);
  }
  threads_.finish();
  context_.export_marks.read_tracks(tracks_, context_);
  const uint32_t cpus = ftrace_.cpus().empty() ? 0 : ftrace_.cpus().rbegin()->first + 1;
  return {std::max({cpus, statistics.cpu_count(), samples_.cpu_count()}),
          statistics.has_vendor_fields()};
}

}  // namespace weft::pftrace

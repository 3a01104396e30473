#include "export/vcd/signals.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <map>
#include <tuple>

#include "export/vcd/level.h"
#include "export/vcd/names.h"
#include "trace/titles.h"
#include "trace/track_work.h"

namespace weft::vcd {
namespace {

using enum Signal::Type;

/// The outermost scopes, in their order.
enum class Section : uint8_t { kFrames, kDevice, kProcess, kCpus, kCounters, kLosses };

/// A scope, by the ids of what it stands for.
struct Place {
  Section section{};
  uint32_t outer = 0;
  uint32_t inner = 0;
  auto operator<=>(const Place&) const = default;
};

enum DevicePart : uint8_t { kNodes, kTargets, kEvents };

class WaveMaker {
 public:
  WaveMaker(const Trace& trace, int frame_bits) : trace_(trace), frame_bits_(frame_bits) {
    add_frames();
    for_each_work(trace, [this](const TrackWork& work) { add_work(work); });
    add_marks();
    add_scheduler();
    add_counters();
  }

  Waves finish() && {
    Waves waves{.frame_bits = frame_bits_,
                .zero = std::min(trace_.origin, trace_.start),
                .start = trace_.start,
                .end = trace_.end};
    Names outer_names;
    std::map<Place, std::pair<std::string, Names>> outers;
    for (auto& [place, draft] : drafts_) {
      for (auto& [key, wire] : draft.wires) wire.level.close_until(Timestamp(INT64_MAX));
      const auto [outer, is_new] = outers.try_emplace({place.section, place.outer});
      auto& [outer_name, inner_names] = outer->second;
      const auto [outer_title, inner_title] = titles_of(place);
      if (is_new) outer_name = outer_names.claim(outer_title);
      Scope& scope = waves.scopes.emplace_back(Scope{{outer_name}, std::move(draft.signals)});
      if (!inner_title.empty()) scope.path.push_back(inner_names.claim(inner_title));
    }
    choose_time_scale(waves);
    return waves;
  }

 private:
  struct Wire {
    Signal* signal;
    Level level;
  };
  /// What the signal is, and the id of its name or owner.
  using WireKey = std::pair<std::string_view, uint32_t>;
  struct Draft {
    std::deque<Signal> signals;
    std::map<WireKey, Wire> wires;
    Names names;
  };

  Wire& wire(Place place, WireKey key, Signal::Type type, bool is_prominent, auto title) {
    Draft& draft = drafts_[place];
    const auto found = draft.wires.find(key);
    if (found != draft.wires.end()) return found->second;
    Signal& signal =
        draft.signals.emplace_back(Signal{type, draft.names.claim(title()), is_prominent});
    return draft.wires.emplace(key, Wire{&signal, Level(signal)}).first->second;
  }
  Wire& named(Place place, std::string_view what, StringId name, Signal::Type type,
              bool is_prominent) {
    return wire(place, {what, name.index()}, type, is_prominent,
                [&] { return trace_.strings[name]; });
  }
  Level& fixed(Place place, std::string_view name, Signal::Type type, bool is_prominent) {
    return wire(place, {name, 0}, type, is_prominent, [&] { return name; }).level;
  }

  Place place_of(TrackId id) const {
    const Track track = id ? trace_.tracks[id] : Track();
    if (track.device) return {Section::kDevice, track.device.index(), kEvents};
    const ProcessId process = track.utid ? trace_.threads[track.utid].upid : track.upid;
    return {Section::kProcess, process.index(), id.index()};
  }

  std::pair<std::string, std::string> titles_of(const Place& place) const {
    const auto text = [&](uint32_t index) {
      const std::string_view name = trace_.strings[StringId(index)];
      return std::string(name.empty() ? "unnamed" : name);
    };
    switch (place.section) {
      case Section::kFrames: return {"frames", text(place.inner)};
      case Section::kDevice:
        return {text(place.outer), std::array{"nodes", "targets", "events"}[place.inner]};
      case Section::kProcess:
        return {title_of(trace_, ProcessId(place.outer)), title_of(trace_, TrackId(place.inner))};
      case Section::kCpus: return {"cpus", ""};
      case Section::kCounters: {
        const Track track = trace_.tracks[TrackId(place.inner)];
        return {"counters", track.device ? text(track.device.index())
                            : track.upid ? title_of(trace_, track.upid)
                                         : "machine"};
      }
      case Section::kLosses: break;
    }
    return {"losses", ""};
  }

  uint64_t on_bus(int64_t number) const {
    return static_cast<uint64_t>(number) & ((uint64_t{1} << frame_bits_) - 1);
  }

  void add_frames() {
    for (const Frame frame : trace_.frames.rows()) {
      const Place place{Section::kFrames, 0, frame.stream.index()};
      const Duration dur = frame.dur.value_or(trace_.end - frame.ts);
      fixed(place, "frame", kBus, true).hold(frame.ts, dur, on_bus(frame.number));
      if (frame.status == FrameStatus::kMissed)
        fixed(place, "missed", kBit, true).hold(frame.ts, dur);
    }
    for (const FrameScope scope : trace_.frame_scopes.rows()) {
      if (!scope.frame_id) continue;
      fixed(place_of(scope.track_id), "frame", kBus, true)
          .hold(scope.ts, scope.dur, on_bus(trace_.frames[scope.frame_id].number));
    }
  }

  void add_work(const TrackWork& work) {
    const Place place = place_of(work.track);
    if (trace_.tracks[work.track].kind == TrackKind::kEngine && place.section == Section::kDevice) {
      wire({place.section, place.outer, kTargets}, {"target", work.track.index()}, kBit, true, [&] {
        return title_of(trace_, work.track);
      }).level.hold(work.ts, work.dur);
    }
    if (work.kind == TrackWork::Kind::kRun) {
      const Place nodes =
          place.section == Section::kDevice ? Place{place.section, place.outer, kNodes} : place;
      Level& node = named(nodes, "node", work.name, kBus, true).level;
      node.hold(work.ts, work.dur,
                on_bus(work.frame ? trace_.frames[work.frame].number
                                  : static_cast<int64_t>(node.count())));
    } else if (work.kind != TrackWork::Kind::kTarget) {
      const bool is_prominent =
          place.section == Section::kDevice || trace_.slices[work.slice].depth == 0;
      named(place, "slice", work.name, kBit, is_prominent).level.hold(work.ts, work.dur);
    }
  }

  void add_marks() {
    for (const Instant instant : trace_.instants.rows()) {
      named(place_of(instant.track_id), "instant", instant.name, kEvent, false)
          .signal->changes.push_back({instant.ts, 1});
    }
    for (const Stall stall : trace_.stalls.rows()) {
      wire(place_of(stall.track_id), {"stall", stall.track_id.index()}, kBit, true, [&] {
        return title_of(trace_, stall.track_id) + " stalled";
      }).level.hold(stall.ts, stall.dur);
    }
    for (const Loss loss : trace_.losses.rows())
      fixed({Section::kLosses}, "events_lost", kBit, true).hold(loss.ts, loss.dur);
  }

  void add_scheduler() {
    std::vector<TrackId> tracks(trace_.threads.size());
    for (const TrackId id : trace_.tracks.ids()) {
      const Track track = trace_.tracks[id];
      if (track.kind == TrackKind::kThread && track.utid) tracks[track.utid.index()] = id;
    }
    for (const Sched row : trace_.sched.rows()) {
      if (!row.utid) continue;
      wire({Section::kCpus}, {"cpu", row.cpu}, kBit, true, [&] {
        return fmt::format("cpu{}", row.cpu);
      }).level.hold(row.ts, row.dur);
      if (const TrackId track = tracks[row.utid.index()];
          track && !trace_.threads[row.utid].kernel_only) {
        fixed(place_of(track), "running", kBit, false).hold(row.ts, row.dur);
      }
    }
  }

  void add_counters() {
    // The first counter of each owner stands for it.
    std::map<std::pair<StringId, ProcessId>, TrackId> owners;
    for (const Counter sample : trace_.counters.rows()) {
      const double value =
          std::visit([](auto number) { return static_cast<double>(number); }, sample.value);
      if (!std::isfinite(value)) continue;
      const Track track = trace_.tracks[sample.track_id];
      const TrackId owner =
          owners.try_emplace({track.device, track.upid}, sample.track_id).first->second;
      wire({Section::kCounters, 0, owner.index()}, {"counter", sample.track_id.index()}, kReal,
           track.device || track.upid, [&] { return title_of(trace_, sample.track_id); })
          .signal->changes.push_back({sample.ts, std::bit_cast<uint64_t>(value)});
    }
  }

  /// A log in microseconds keeps them, so that its times read as in its own tools.
  static void choose_time_scale(Waves& waves) {
    const auto for_each_time = [&](auto visit) {
      for (const Scope& scope : waves.scopes) {
        for (const Signal& signal : scope.signals) {
          for (const Signal::Change& change : signal.changes) visit(change.ts);
        }
      }
    };
    for_each_time([&](Timestamp ts) {
      waves.zero = std::min(waves.zero, ts);
      waves.start = std::min(waves.start, ts);
      waves.end = std::max(waves.end, ts);
    });
    waves.tick = kMicrosecond;
    for_each_time([&](Timestamp ts) {
      if ((ts - waves.zero) % kMicrosecond != 0) waves.tick = 1;
    });
  }

  const Trace& trace_;
  int frame_bits_;
  std::map<Place, Draft> drafts_;
};

}  // namespace

Waves waves_of(const Trace& trace, int frame_bits) { return WaveMaker(trace, frame_bits).finish(); }

}  // namespace weft::vcd

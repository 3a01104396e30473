#include "export/vcd/signals.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <map>
#include <tuple>

#include "base/hash_map.h"
#include "export/vcd/levels.h"
#include "export/vcd/names.h"
#include "trace/titles.h"
#include "trace/track_work.h"

namespace weft::vcd {
namespace {

using enum Signal::Type;

/// The outermost scopes, in their order.
enum class Section : uint32_t { kFrames, kDevice, kProcess, kCpus, kCounters, kLosses };

/// A scope, by the ids of what it stands for.
struct Place {
  Section section{};
  uint32_t outer = 0;
  uint32_t inner = 0;
  auto operator<=>(const Place&) const = default;
};

enum DevicePart : uint8_t { kNodes, kTargets, kEvents };

/// What a signal shows.
enum class What : uint32_t {
  kFrame,
  kMissed,
  kTarget,
  kNode,
  kSlice,
  kInstant,
  kStall,
  kLost,
  kCpu,
  kRunning,
  kCounter
};

/// A signal, by its scope, what it shows, and the id of its name or owner.
struct SignalKey {
  Place place;
  What what{};
  uint32_t id = 0;
  bool operator==(const SignalKey&) const = default;
};

class WaveMaker {
 public:
  WaveMaker(const Trace& trace, int frame_bits) : trace_(trace), frame_bits_(frame_bits) {}

  Waves make() && {
    Waves waves{.frame_bits = frame_bits_,
                .zero = std::min(trace_.origin, trace_.start),
                .start = trace_.start,
                .end = trace_.end};
    for (const auto add :
         {&WaveMaker::add_frames, &WaveMaker::add_frame_scopes, &WaveMaker::add_all_work,
          &WaveMaker::add_instants, &WaveMaker::add_stalls, &WaveMaker::add_losses,
          &WaveMaker::add_scheduler, &WaveMaker::add_counters}) {
      (this->*add)();
      waves.changes.push_back(levels_.take_changes());
    }
    Names outer_names;
    std::map<Place, std::pair<std::string, Names>> outers;
    for (auto& [place, draft] : drafts_) {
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
  struct Draft {
    std::vector<Signal> signals;
    Names names;
  };

  /// `title` is text, or a function that gives it if the signal is new.
  SignalId signal(const SignalKey& key, Signal::Type type, bool is_prominent, auto title) {
    SignalId& id = signals_[key];
    if (id) return id;
    id = levels_.add_signal(type == kBus ? Signal::kIdle : 0);
    Draft& draft = drafts_[key.place];
    if constexpr (std::invocable<decltype(title)>) {
      draft.signals.push_back({id, type, draft.names.claim(title()), is_prominent});
    } else {
      draft.signals.push_back({id, type, draft.names.claim(title), is_prominent});
    }
    return id;
  }
  SignalId named(Place place, What what, StringId name, Signal::Type type, bool is_prominent) {
    return signal({place, what, name.index()}, type, is_prominent,
                  [&] { return trace_.strings[name]; });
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
      levels_.hold(signal({place, What::kFrame}, kBus, true, "frame"), frame.ts, dur,
                   on_bus(frame.number));
      if (frame.status == FrameStatus::kMissed)
        levels_.hold(signal({place, What::kMissed}, kBit, true, "missed"), frame.ts, dur);
    }
  }

  void add_frame_scopes() {
    for (const FrameScope scope : trace_.frame_scopes.rows()) {
      if (!scope.frame_id) continue;
      levels_.hold(signal({place_of(scope.track_id), What::kFrame}, kBus, true, "frame"), scope.ts,
                   scope.dur, on_bus(trace_.frames[scope.frame_id].number));
    }
  }

  void add_all_work() {
    for_each_work(trace_, [this](const TrackWork& work) { add_work(work); });
  }

  void add_work(const TrackWork& work) {
    const Place place = place_of(work.track);
    const bool on_device = place.section == Section::kDevice;
    if (on_device && trace_.tracks[work.track].kind == TrackKind::kEngine) {
      const SignalId target =
          signal({{place.section, place.outer, kTargets}, What::kTarget, work.track.index()}, kBit,
                 true, [&] { return title_of(trace_, work.track); });
      levels_.hold(target, work.ts, work.dur);
    }
    if (work.kind == TrackWork::Kind::kRun) {
      const Place nodes = on_device ? Place{place.section, place.outer, kNodes} : place;
      const SignalId node = named(nodes, What::kNode, work.name, kBus, true);
      levels_.hold(node, work.ts, work.dur,
                   on_bus(work.frame ? trace_.frames[work.frame].number
                                     : static_cast<int64_t>(levels_.count(node))));
    } else if (work.kind != TrackWork::Kind::kTarget) {
      const bool is_prominent = on_device || trace_.slices[work.slice].depth == 0;
      levels_.hold(named(place, What::kSlice, work.name, kBit, is_prominent), work.ts, work.dur);
    }
  }

  void add_instants() {
    for (const Instant instant : trace_.instants.rows()) {
      levels_.mark(named(place_of(instant.track_id), What::kInstant, instant.name, kEvent, false),
                   instant.ts, 1);
    }
  }

  void add_stalls() {
    for (const Stall stall : trace_.stalls.rows()) {
      const SignalId stalled =
          signal({place_of(stall.track_id), What::kStall, stall.track_id.index()}, kBit, true,
                 [&] { return title_of(trace_, stall.track_id) + " stalled"; });
      levels_.hold(stalled, stall.ts, stall.dur);
    }
  }

  void add_losses() {
    for (const Loss loss : trace_.losses.rows()) {
      levels_.hold(signal({{Section::kLosses}, What::kLost}, kBit, true, "events_lost"), loss.ts,
                   loss.dur);
    }
  }

  void add_scheduler() {
    std::vector<TrackId> tracks(trace_.threads.size());
    for (const TrackId id : trace_.tracks.ids()) {
      const Track track = trace_.tracks[id];
      if (track.kind == TrackKind::kThread && track.utid) tracks[track.utid.index()] = id;
    }
    for (const Sched row : trace_.sched.rows()) {
      if (!row.utid) continue;
      const SignalId cpu = signal({{Section::kCpus}, What::kCpu, row.cpu}, kBit, true,
                                  [&] { return fmt::format("cpu{}", row.cpu); });
      levels_.hold(cpu, row.ts, row.dur);
      if (const TrackId track = tracks[row.utid.index()];
          track && !trace_.threads[row.utid].kernel_only) {
        levels_.hold(signal({place_of(track), What::kRunning}, kBit, false, "running"), row.ts,
                     row.dur);
      }
    }
  }

  void add_counters() {
    // The first counter of each owner stands for it.
    std::map<std::pair<StringId, ProcessId>, TrackId> owners;
    std::vector<SignalId> counters(trace_.tracks.size());
    for (const Counter sample : trace_.counters.rows()) {
      const double value =
          std::visit([](auto number) { return static_cast<double>(number); }, sample.value);
      if (!std::isfinite(value)) continue;
      SignalId& counter = counters[sample.track_id.index()];
      if (!counter) {
        const Track track = trace_.tracks[sample.track_id];
        const TrackId owner =
            owners.try_emplace({track.device, track.upid}, sample.track_id).first->second;
        counter = signal(
            {{Section::kCounters, 0, owner.index()}, What::kCounter, sample.track_id.index()},
            kReal, track.device || track.upid, title_of(trace_, sample.track_id));
      }
      levels_.mark(counter, sample.ts, std::bit_cast<uint64_t>(value));
    }
  }

  /// A log in microseconds keeps them, so that its times read as in its own tools.
  static void choose_time_scale(Waves& waves) {
    for (const Table<Change>& changes : waves.changes) {
      if (changes.empty()) continue;
      const auto times = changes.column<&Change::ts>();
      waves.zero = std::min(waves.zero, times.front());
      waves.start = std::min(waves.start, times.front());
      waves.end = std::max(waves.end, times.back());
    }
    const auto is_whole = [&](Timestamp ts) { return (ts - waves.zero) % kMicrosecond == 0; };
    const auto all_are_whole = [&](const Table<Change>& changes) {
      return std::ranges::all_of(changes.column<&Change::ts>(), is_whole);
    };
    if (std::ranges::all_of(waves.changes, all_are_whole)) waves.tick = kMicrosecond;
  }

  const Trace& trace_;
  int frame_bits_;
  std::map<Place, Draft> drafts_;
  HashMap<SignalKey, SignalId> signals_;
  Levels levels_;
};

}  // namespace

Waves waves_of(const Trace& trace, int frame_bits) { return WaveMaker(trace, frame_bits).make(); }

}  // namespace weft::vcd

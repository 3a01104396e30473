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
enum class Section : uint8_t { kFrames, kDevice, kProcess, kCpus, kCounters, kLosses };

/// A scope, by the ids of what it stands for.
struct Place {
  Section section{};
  uint32_t outer = 0;
  uint32_t inner = 0;
  auto operator<=>(const Place&) const = default;
};

using PlaceId = Id<Place>;

enum DevicePart : uint8_t { kNodes, kTargets, kEvents };

/// What a signal shows.
enum class What : uint8_t {
  // These have a name.
  kNode,
  kSlice,
  kInstant,
  // These have a track.
  kTarget,
  kStall,
  kCounter,
  // And a CPU has a number.
  kCpu,
  kFrame,
  kMissed,
  kLost,
  kRunning
};

class WaveMaker {
 public:
  WaveMaker(const Trace& trace, int frame_bits) : trace_(trace), frame_bits_(frame_bits) {
    for (const TrackId id : trace.tracks.ids()) track_places_.push_back(find_places(id));
  }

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
    waves.scopes = name_everything();
    choose_time_scale(waves);
    return waves;
  }

 private:
  /// A signal that has no name yet.
  struct Draft {
    SignalId signal;
    What what{};
    uint32_t index = 0;  // of its name, track or CPU
    bool is_prominent = false;
  };
  /// Where a track's signals go. Only an engine has a target.
  struct TrackPlaces {
    PlaceId events;
    PlaceId nodes;
    PlaceId target;
  };

  static Signal::Type type_of(What what) {
    if (what == What::kNode || what == What::kFrame) return kBus;
    return what == What::kInstant ? kEvent : what == What::kCounter ? kReal : kBit;
  }

  SignalId signal(PlaceId place, What what, uint32_t index = 0, bool is_prominent = true) {
    const uint64_t key = (uint64_t{place.index()} << 4 | static_cast<uint8_t>(what)) << 32 | index;
    if (const auto found = signals_.find(key); found != signals_.end()) return found->second;
    const SignalId id = signals_[key] = levels_.add_signal(type_of(what) == kBus);
    drafts_[place.index()].push_back({id, what, index, is_prominent});
    return id;
  }

  PlaceId id_of(const Place& place) {
    const auto [entry, is_new] = places_.try_emplace(place, drafts_.size());
    if (is_new) drafts_.emplace_back();
    return entry->second;
  }

  TrackPlaces find_places(TrackId id) {
    const Track track = id ? trace_.tracks[id] : Track();
    if (track.device) {
      const auto part = [&](DevicePart inner) {
        return id_of({Section::kDevice, track.device.index(), inner});
      };
      return {part(kEvents), part(kNodes),
              track.kind == TrackKind::kEngine ? part(kTargets) : PlaceId()};
    }
    const ProcessId process = track.utid ? trace_.threads[track.utid].upid : track.upid;
    const PlaceId own = id_of({Section::kProcess, process.index(), id.index()});
    return {own, own};
  }
  PlaceId place_of(TrackId id) { return (id ? track_places_[id.index()] : find_places(id)).events; }

  std::vector<Scope> name_everything() const {
    std::vector<Scope> scopes;
    Names outer_names;
    std::map<Place, std::pair<std::string, Names>> outers;
    for (const auto& [place, id] : places_) {
      if (drafts_[id.index()].empty()) continue;
      const auto [outer, is_new] = outers.try_emplace({place.section, place.outer});
      auto& [outer_name, inner_names] = outer->second;
      const auto [outer_title, inner_title] = titles_of(place);
      if (is_new) outer_name = outer_names.claim(outer_title);
      Scope& scope = scopes.emplace_back(Scope{{outer_name}});
      if (!inner_title.empty()) scope.path.push_back(inner_names.claim(inner_title));
      Names names;
      for (const Draft& draft : drafts_[id.index()]) {
        scope.signals.push_back(
            {draft.signal, type_of(draft.what), names.claim(title(draft)), draft.is_prominent});
      }
    }
    return scopes;
  }

  std::string title(const Draft& draft) const {
    switch (draft.what) {
      case What::kTarget:
      case What::kCounter: return title_of(trace_, TrackId(draft.index));
      case What::kStall: return title_of(trace_, TrackId(draft.index)) + " stalled";
      case What::kCpu: return fmt::format("cpu{}", draft.index);
      case What::kFrame: return "frame";
      case What::kMissed: return "missed";
      case What::kLost: return "events_lost";
      case What::kRunning: return "running";
      default: return std::string(trace_.strings[StringId(draft.index)]);
    }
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
      const PlaceId place = id_of({Section::kFrames, 0, frame.stream.index()});
      const Duration dur = frame.dur.value_or(trace_.end - frame.ts);
      levels_.hold(signal(place, What::kFrame), frame.ts, dur, on_bus(frame.number));
      if (frame.status == FrameStatus::kMissed)
        levels_.hold(signal(place, What::kMissed), frame.ts, dur);
    }
  }

  void add_frame_scopes() {
    for (const FrameScope scope : trace_.frame_scopes.rows()) {
      if (!scope.frame_id) continue;
      levels_.hold(signal(place_of(scope.track_id), What::kFrame), scope.ts, scope.dur,
                   on_bus(trace_.frames[scope.frame_id].number));
    }
  }

  void add_all_work() {
    for_each_work(trace_, [this](const TrackWork& work) { add_work(work); });
  }

  void add_work(const TrackWork& work) {
    const TrackPlaces& places = track_places_[work.track.index()];
    if (places.target)
      levels_.hold(signal(places.target, What::kTarget, work.track.index()), work.ts, work.dur);
    if (work.kind == TrackWork::Kind::kRun) {
      const SignalId node = signal(places.nodes, What::kNode, work.name.index());
      levels_.hold(node, work.ts, work.dur,
                   on_bus(work.frame ? trace_.frames[work.frame].number : levels_.count(node)));
    } else if (work.kind != TrackWork::Kind::kTarget) {
      const bool is_prominent =
          trace_.tracks[work.track].device || trace_.slices[work.slice].depth == 0;
      levels_.hold(signal(places.events, What::kSlice, work.name.index(), is_prominent), work.ts,
                   work.dur);
    }
  }

  void add_instants() {
    for (const Instant instant : trace_.instants.rows()) {
      levels_.mark(signal(place_of(instant.track_id), What::kInstant, instant.name.index(), false),
                   instant.ts, 1);
    }
  }

  void add_stalls() {
    for (const Stall stall : trace_.stalls.rows()) {
      levels_.hold(signal(place_of(stall.track_id), What::kStall, stall.track_id.index()), stall.ts,
                   stall.dur);
    }
  }

  void add_losses() {
    for (const Loss loss : trace_.losses.rows())
      levels_.hold(signal(id_of({Section::kLosses}), What::kLost), loss.ts, loss.dur);
  }

  void add_scheduler() {
    std::vector<TrackId> tracks(trace_.threads.size());
    for (const TrackId id : trace_.tracks.ids()) {
      const Track track = trace_.tracks[id];
      if (track.kind == TrackKind::kThread && track.utid) tracks[track.utid.index()] = id;
    }
    const PlaceId cpus = id_of({Section::kCpus});
    for (const Sched row : trace_.sched.rows()) {
      if (!row.utid) continue;
      levels_.hold(signal(cpus, What::kCpu, row.cpu), row.ts, row.dur);
      if (const TrackId track = tracks[row.utid.index()];
          track && !trace_.threads[row.utid].kernel_only) {
        levels_.hold(signal(place_of(track), What::kRunning, 0, false), row.ts, row.dur);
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
        counter = signal(id_of({Section::kCounters, 0, owner.index()}), What::kCounter,
                         sample.track_id.index(), track.device || track.upid);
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
  std::map<Place, PlaceId> places_;
  std::vector<std::vector<Draft>> drafts_;  // by place
  std::vector<TrackPlaces> track_places_;
  HashMap<uint64_t, SignalId> signals_;  // by place, what and index
  Levels levels_;
};

}  // namespace

Waves waves_of(const Trace& trace, int frame_bits) { return WaveMaker(trace, frame_bits).make(); }

}  // namespace weft::vcd

// A file may join the profiles of several ranks. Each counts its correlation ids from the start,
// and a device's events do not say which process they are of.
#include <algorithm>
#include <set>
#include <tuple>

#include "base/hash_map.h"
#include "import/json/producers/gpu/profile.h"

namespace weft::json::gpu {
namespace {

/// So many pairs of a kernel and a call are enough to tell whose a device is.
constexpr size_t kMostPairs = 4'000'000;
/// A kernel is tried against the calls of no more ranks than this.
constexpr size_t kMostRanks = 1024;

class Launchers {
 public:
  Launchers(Recording& recording, const Activities& activities)
      : recording_(recording), builder_(recording.builder), activities_(activities) {}

  std::vector<DraftProcessId> find() && {
    size_t stretches = 0;
    DraftProcessId last;
    for (const SliceId id : builder_.table<Slice>().ids()) {
      if (!is_call(id) || process_of(id) == last) continue;
      last = process_of(id);
      ranks_.insert(last);
      ++stretches;
    }
    if (ranks_.size() < 2) return {};
    launchers_.resize(activities_.size());
    if (stretches == ranks_.size()) {
      go_by_place_in_file();
    } else {
      go_by_time();
    }
    return std::move(launchers_);
  }

 private:
  struct Call {
    DraftProcessId rank;
    Timestamp ts;
    size_t runs = 0;  // that it has been given
  };
  using Owners = std::map<DraftProcessId, DraftProcessId>;  // by device
  /// How well a rank's calls explain a device's runs.
  struct Fit {
    int64_t explained = 0;
    double delay = 0;
  };

  bool is_call(SliceId id) const {
    return activities_[id.index()] == Activity::kRuntimeCall && process_of(id) &&
           !recording_.tracks[process_of(id)].is_device;
  }
  bool is_on_device(SliceId id) const {
    const Activity activity = activities_[id.index()];
    return activity == Activity::kKernel || activity == Activity::kCopy ||
           activity == Activity::kDeviceWait || activity == Activity::kDeviceAnnotation;
  }
  DraftProcessId process_of(SliceId id) const {
    return recording_.tracks[builder_[id].track_id].process;
  }
  MaybeInt correlation(SliceId id) const { return correlation_of(recording_, builder_[id]); }

  /// One profile follows another, and each begins with its host, or with a kernel and its call.
  void go_by_place_in_file() {
    DraftProcessId rank;
    SliceId last_call;
    for (const SliceId id : builder_.table<Slice>().ids()) {
      if (is_on_device(id)) launchers_[id.index()] = rank;
      if (is_on_device(id) || !ranks_.contains(process_of(id))) continue;
      if (rank != process_of(id) && is_call(id)) take_runs_before(id, last_call);
      rank = process_of(id);
      if (is_call(id)) last_call = id;
    }
  }

  void take_runs_before(SliceId call, SliceId last_call) {
    if (last_call && correlation(last_call) == correlation(call)) return;
    for (size_t i = call.index(); i > 0; --i) {
      const SliceId run(i - 1);
      if (!is_on_device(run) || correlation(run) != correlation(call)) return;
      launchers_[run.index()] = process_of(call);
    }
  }

  /// The events are mixed, as in a file that was sorted.
  void go_by_time() {
    std::map<DraftProcessId, std::vector<SliceId>> devices;
    for (const SliceId id : builder_.table<Slice>().ids()) {
      if (is_on_device(id)) devices[process_of(id)].push_back(id);
      if (!is_call(id) || !correlation(id)) continue;
      std::vector<Call>& calls = calls_[*correlation(id)];
      if (calls.size() < kMostRanks) calls.push_back({process_of(id), builder_[id].ts});
    }
    for (auto& [device, runs] : devices)
      std::ranges::stable_sort(runs, {}, [&](SliceId id) { return builder_[id].ts; });
    const auto owners = devices.size() < ranks_.size() ? Owners() : choose_owners(devices);
    for (const auto& [device, runs] : devices) {
      for (const SliceId run : runs)
        launchers_[run.index()] = owners.contains(device) ? owners.at(device) : take_call(run);
    }
  }

  /// Gives each device the rank whose calls come before the most of its runs, and most closely.
  /// Every rank gets one device before any gets two.
  Owners choose_owners(const std::map<DraftProcessId, std::vector<SliceId>>& devices) {
    const size_t stride = 1 + activities_.size() * std::min(ranks_.size(), kMostRanks) / kMostPairs;
    std::vector<std::tuple<int64_t, double, DraftProcessId, DraftProcessId>> pairs;
    for (const auto& [device, runs] : devices) {
      std::map<DraftProcessId, Fit> fits;
      for (size_t i = 0; i < runs.size(); i += stride) {
        const Timestamp start = builder_[runs[i]].ts;
        const Slice before = builder_[runs[i - std::min<size_t>(i, 1)]];
        const Timestamp free = i == 0 ? kMinTimestamp : std::min(start, before.ts + before.dur);
        for (const Call& call : calls_of(runs[i])) {
          if (call.ts > start) continue;
          ++fits[call.rank].explained;
          fits[call.rank].delay += static_cast<double>(start - std::max(call.ts, free));
        }
      }
      for (const auto& [rank, fit] : fits)
        pairs.emplace_back(-fit.explained, fit.delay, device, rank);
    }
    std::ranges::sort(pairs);
    Owners owners;
    std::set<DraftProcessId> served;
    for (const bool shares : {false, true}) {
      for (const auto& [explained, delay, device, rank] : pairs) {
        if (!owners.contains(device) && (served.insert(rank).second || shares))
          owners[device] = rank;
      }
    }
    return owners;
  }

  /// Where ranks have the same number for their devices, runs take the calls in the order made.
  DraftProcessId take_call(SliceId run) {
    const std::span<Call> calls = calls_of(run);
    if (calls.empty()) return {};
    const Slice slice = builder_[run];
    Call& first = *std::ranges::min_element(calls, {}, [&](const Call& call) {
      return std::tuple(call.ts > slice.ts, call.runs, call.ts);
    });
    ++first.runs;
    return first.rank;
  }

  std::span<Call> calls_of(SliceId run) {
    const MaybeInt id = correlation(run);
    return id ? std::span(calls_[*id]) : std::span<Call>();
  }

  Recording& recording_;
  const TraceBuilder& builder_;
  const Activities& activities_;
  std::set<DraftProcessId> ranks_;
  HashMap<int64_t, std::vector<Call>> calls_;
  std::vector<DraftProcessId> launchers_;
};

}  // namespace

std::vector<DraftProcessId> find_launchers(Recording& recording, const Activities& activities) {
  return Launchers(recording, activities).find();
}

}  // namespace weft::json::gpu

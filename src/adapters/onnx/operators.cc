#include "adapters/onnx/operators.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_set>
#include <vector>

#include "adapters/onnx/pauses.h"
#include "adapters/onnx/profile_reader.h"

namespace weft::onnx {
namespace {

/// We put a begin in the middle of its microsecond. An end has the duration's rounding besides.
constexpr int64_t kRoundingErrorNs = 1500;

/// Finds the run that was going on at a wall time.
class RunIndex {
 public:
  struct Match {
    const Run* run = nullptr;
    /// False if several were, and nothing tells for which the thread worked.
    bool is_certain = true;
  };

  explicit RunIndex(const std::deque<Run>& runs) {
    for (const Run& run : runs) {
      by_thread_[run.tid].push_back(&run);
      by_begin_.push_back({&run, 0});
    }
    for (auto& [tid, own] : by_thread_) std::ranges::sort(own, {}, &Run::wall_end_ns);
    std::ranges::sort(by_begin_, {}, &Entry::begin_ns);
    int64_t reach_ns = INT64_MIN;
    for (Entry& entry : by_begin_) {
      entry.reach_ns = reach_ns = std::max(reach_ns, entry.run->wall_end_ns());
    }
  }

  /// Among the runs of that thread, which follow one another.
  const Run* find_own(uint32_t tid, int64_t wall_ns) const {
    const auto own = by_thread_.find(tid);
    if (own == by_thread_.end()) return nullptr;
    const auto run = std::ranges::lower_bound(own->second, wall_ns, {}, &Run::wall_end_ns);
    const bool found =
        run != own->second.end() && (*run)->wall_begin_ns() <= wall_ns + kRoundingErrorNs;
    return found ? *run : nullptr;
  }

  /// Also for a thread of the parallel executor, which helps any run.
  Match find(uint32_t tid, int64_t wall_ns) const {
    Match match{find_own(tid, wall_ns)};
    if (match.run != nullptr) return match;
    auto entry = std::ranges::upper_bound(by_begin_, wall_ns, {}, &Entry::begin_ns);
    while (entry != by_begin_.begin() && std::prev(entry)->reach_ns >= wall_ns) {
      --entry;
      if (entry->run->wall_end_ns() < wall_ns) continue;
      if (match.run != nullptr) return {match.run, false};
      match.run = entry->run;
    }
    return match;
  }

 private:
  struct Entry {
    const Run* run;
    /// The latest end of this run and those before it.
    int64_t reach_ns;

    int64_t begin_ns() const { return run->wall_begin_ns(); }
  };

  std::map<uint32_t, std::vector<const Run*>> by_thread_;
  std::vector<Entry> by_begin_;
};

}  // namespace

void record_operators(std::FILE* profile, const ProfileFacts& facts, const std::deque<Run>& runs,
                      Caveats& caveats) {
  std::unordered_set<const Run*> found;
  long frameless_operators = 0;
  const RunIndex index(runs);
  const weft_clock clock =
      open_clock("onnxruntime profile", std::ranges::min(runs, {}, &Run::begin_ns).begin_ns,
                 runs.back().end_ns, kRoundingErrorNs);

  const auto wall_ns_of = [&](int64_t us) {
    return facts.origin_ns + us * kMicrosecond + kMicrosecond / 2;
  };
  // A run's operators come before it in the profile.
  std::map<const Run*, std::vector<ProfileEvent>> operators;
  const auto claim_pauses = [&](const Run& run, const ProfileEvent& whole) {
    const auto time_of = [&](int64_t us) {
      return std::clamp(wall_ns_of(us) - run.wall_lead_ns, run.begin_ns, run.end_ns);
    };
    for (const Pause& pause : pauses_to_note(operators[&run], whole)) {
      record_own_time(whole.tid, clock, time_of(pause.ts_us), time_of(pause.ts_us + pause.dur_us));
    }
    operators.erase(&run);
  };

  const auto record = [&](const ProfileEvent& event) {
    const int64_t wall_ns = wall_ns_of(event.ts_us);
    const int64_t dur_ns = event.dur_us * kMicrosecond;
    // By its middle, where rounding cannot make it the neighbour's.
    const int64_t middle_ns = wall_ns + dur_ns / 2;
    const auto [run, is_certain] = event.is_run || !facts.is_parallel
                                       ? RunIndex::Match{index.find_own(event.tid, middle_ns)}
                                       : index.find(event.tid, middle_ns);
    if (run == nullptr || !run->wants_operators) return;
    int64_t begin_ns = wall_ns - run->wall_lead_ns;
    int64_t end_ns = begin_ns + dur_ns;
    if (is_certain) {
      begin_ns = std::clamp(begin_ns, run->begin_ns, run->end_ns);
      end_ns = std::clamp(end_ns, begin_ns, run->end_ns);
    }

    if (event.is_run) {
      found.insert(run);
      claim_pauses(*run, event);
      // Only the profile tells when a pool took it up.
      if (run->is_async) {
        WEFT_THREAD_SLICE_AT(event.tid, run->owner, clock, begin_ns, run->end_ns, "onnx", "Run",
                             WEFT_STR("model", caveats.stream()));
      }
      return;
    }
    if (facts.is_ours && event.tid == run->tid) operators[run].push_back(event);
    if (!is_certain) ++frameless_operators;
    const bool needs_scope = is_certain && event.tid != run->tid;
    record_operator(event, needs_scope ? run->owner : weft_frame{}, clock, begin_ns, end_ns,
                    caveats);
  };
  const bool is_complete = profile != nullptr && read_profile(profile, record);

  for (const Run& run : runs) {
    if (!is_complete || (run.succeeded && !found.contains(&run))) {
      caveats.note_gap(run, Gap::kUnreadable);
    }
  }
  if (frameless_operators > 0) {
    WEFT_LOG("onnx", WEFT_WARNING,
             "%s: %ld operators have no frame; the parallel executor served several runs at once",
             caveats.stream(), frameless_operators);
  }
}

}  // namespace weft::onnx

#include "import/merge/scheduler_fit.h"

#include <map>

namespace weft::merge {
namespace {

/// More slices would narrow the fit no further.
constexpr size_t kMostSlices = 2048;
/// A tracer may draw a few slices on a thread that did not time them.
constexpr int64_t kEdgesForAStray = 100;
/// A search takes a few looks for each pause, unless the threads hardly ever pause.
constexpr size_t kLooksForAPause = 32;
constexpr size_t kSpareLooks = 2'000'000;

using Number = std::pair<int64_t, int64_t>;

/// Its pid and tid.
std::optional<Number> number_of(ThreadId id, const Trace& trace) {
  const Thread thread = id ? trace.threads[id] : Thread();
  const MaybeInt pid = thread.upid ? trace.processes[thread.upid].pid : MaybeInt();
  return pid && thread.tid ? std::optional(Number(*pid, *thread.tid)) : std::nullopt;
}

}  // namespace

SchedulerFit::SchedulerFit(const Part& with_slices, const Part& with_states) {
  const Trace& program = with_slices.trace;
  const Trace& kernel = with_states.trace;
  if (kernel.thread_states.empty()) return;
  std::map<Number, ThreadId> scheduled;
  for (const ThreadId id : kernel.threads.ids()) {
    if (const auto number = number_of(id, kernel)) scheduled.emplace(*number, id);
  }
  std::vector<ThreadId> same_threads(program.tracks.size());
  for (const TrackId id : program.tracks.ids()) {
    const auto number = number_of(program.tracks[id].utid, program);
    if (program.tracks[id].kind == TrackKind::kThread && number && scheduled.contains(*number))
      same_threads[id.index()] = scheduled.at(*number);
  }

  const auto is_witness = [&](const Slice& slice) {
    return !slice.incomplete && same_threads[slice.track_id.index()];
  };
  const size_t stride = 1 + std::ranges::count_if(program.slices.rows(), is_witness) / kMostSlices;
  std::vector<bool> has_edges(kernel.threads.size());
  for (size_t seen = 0; const Slice slice : program.slices.rows()) {
    if (!is_witness(slice) || seen++ % stride != 0) continue;
    const size_t thread = same_threads[slice.track_id.index()].index();
    has_edges[thread] = true;
    edges_.push_back({slice.ts + with_slices.shift, thread});
    edges_.push_back({slice.ts + slice.dur + with_slices.shift, thread});
  }

  const StringId running = kernel.strings.find(kRunningState);
  pauses_.resize(kernel.threads.size());
  looks_left_ = kSpareLooks;
  for (const ThreadState row : kernel.thread_states.rows()) {
    if (!row.utid || !has_edges[row.utid.index()]) continue;
    const Timestamp from = row.ts + with_states.shift;
    const Timestamp to = from + row.dur;
    states_ = {std::min(states_.from, from), std::max(states_.to, to)};
    // Where a switch is missing, the thread may have run in an incomplete state.
    if (row.state == running || row.incomplete || row.dur <= 2 * kStampError) continue;
    pauses_[row.utid.index()].push_back({from + kStampError, to - kStampError});
    looks_left_ += kLooksForAPause;
  }
  if (states_.from > states_.to) edges_.clear();
}

MaybeTime SchedulerFit::end_of_pause_at(const Edge& edge, Duration move) const {
  const std::vector<Interval>& pauses = pauses_[edge.thread];
  const auto pause = std::ranges::upper_bound(pauses, edge.ts + move, {}, &Interval::to);
  return pause == pauses.end() || pause->from > edge.ts + move ? MaybeTime() : pause->to;
}

bool SchedulerFit::nearly_fits() const {
  const auto is_stray = [&](const Edge& edge) {
    return static_cast<bool>(end_of_pause_at(edge, 0));
  };
  return kEdgesForAStray * std::ranges::count_if(edges_, is_stray) <= std::ssize(edges_);
}

/// Each edge that falls into a pause pushes the move on to that pause's end. When the looks run
/// out, any move may fit.
MaybeInt SchedulerFit::first_fit(Duration least, Duration most) {
  // A prime step visits every edge. Neighbours would mostly fit or fail together.
  constexpr size_t kStep = 7919;
  static_assert(kStep > 2 * kMostSlices);
  size_t fitting = 0;
  for (size_t next = 0; least <= most; next = (next + kStep) % edges_.size(), --looks_left_) {
    if (fitting == edges_.size() || looks_left_ == 0) return least;
    const MaybeTime end = end_of_pause_at(edges_[next], least);
    fitting = end ? 0 : fitting + 1;
    if (end) least = *end - edges_[next].ts;
  }
  return {};
}

std::optional<SchedulerFit::Range> SchedulerFit::find_fits() {
  const auto [first, last] = std::ranges::minmax(edges_, {}, &Edge::ts);
  const Duration overlap = std::min(last.ts - first.ts, states_.length()) / 2;
  const Duration most = states_.to - overlap - first.ts;
  const MaybeInt least = first_fit(states_.from + overlap - last.ts, most);
  if (!least) return std::nullopt;
  Range range{*least, *least};
  for (MaybeInt fit = least; fit; fit = first_fit(range.most, most))
    range.most = *fit + std::max(kStampError / 2, (*fit - *least) / 8);
  return range;
}

}  // namespace weft::merge

// The trace shows a lock only where two threads met at it. After a change they meet elsewhere, so
// this finds the slices that hold it.
#include <fmt/format.h>

#include "analysis/explain/replay/waits.h"

namespace weft::explain::replay {
namespace {

/// A slice that holds the lock, from the end of its wait for it, if it had one.
struct Section {
  ThreadId thread;
  Timestamp ts;
  Timestamp end;
  Wait* wait = nullptr;
};

/// The slice that ended as its thread woke another.
SliceId slice_left(const Index& index, Moment wake) {
  const auto now = index.slice_at(wake.lane.thread, wake.ts);
  if (now.from >= wake.ts - kLongestPoll) {
    const SliceId before = index.slice_at(wake.lane.thread, now.from).id;
    if (before && index.slices.end_of(before) == now.from) return before;
  }
  return now.id && index.slices.end_of(now.id) <= wake.ts + kLongestPoll ? now.id : SliceId();
}

/// The slice that began with the wait, or right after it.
SliceId slice_entered(const Waits& waits, ThreadId thread, const Wait& wait) {
  const Index& index = waits.index;
  const auto follows_at_once = [&](Timestamp ts) {
    const std::optional<ThreadState> sleep = waits.sleep_before(thread, ts);
    return sleep && sleep->ts + sleep->dur == wait.until;
  };
  const SliceId around = index.slice_at(thread, wait.until).id;
  if (around && index.trace.slices[around].ts >= wait.since - kLongestPoll &&
      !follows_at_once(index.slices.end_of(around))) {
    return around;
  }
  const auto later = index.slices.since(index.track_of(thread).index(), wait.until);
  return !later.empty() && follows_at_once(index.trace.slices[later.front()].ts) ? later.front()
                                                                                 : SliceId();
}

class LockFinder {
 public:
  explicit LockFinder(Waits& waits) : waits_(waits), index_(waits.index) {}

  void add_waits() {
    for (auto& [thread, list] : waits_.of_thread) {
      for (Wait& wait : list) note_meeting(thread, wait);
    }
    std::vector<std::set<StringId>> locks;
    for (const auto& [pair, count] : meetings_) {
      if (count < kLeastSightings || ++tried_ > kNearestWork) continue;
      std::set<StringId> names = {pair.first, pair.second};
      const auto is_related = [&](const std::set<StringId>& lock) {
        return lock.contains(pair.first) || lock.contains(pair.second);
      };
      for (const auto& lock : locks | std::views::filter(is_related))
        names.insert(lock.begin(), lock.end());
      if (!is_lock(sections_of(names))) continue;
      std::erase_if(locks, is_related);
      locks.push_back(names);
    }
    for (const std::set<StringId>& names : locks) add_lock(names);
  }

 private:
  UnitId unit_at(ThreadId thread, Timestamp ts) const {
    const TurnId turn = index_.turns.at(thread.index(), ts).id;
    return turn ? index_.units.turns[turn].unit : UnitId();
  }

  void note_meeting(ThreadId thread, Wait& wait) {
    if (!wait.waker()) return;
    const SliceId left = slice_left(index_, wait.source->moment);
    const SliceId entered = left ? slice_entered(waits_, thread, wait) : SliceId();
    if (!entered) return;
    // A wait for the frame's own work is a join, and one for a new frame is a queue's.
    const UnitId unit = unit_at(thread, wait.until);
    if (unit != unit_at(thread, index_.slices.end_of(entered)) ||
        (unit && unit == unit_at(wait.waker(), index_.slices.end_of(left)))) {
      return;
    }
    ++meetings_[{index_.trace.slices[left].name, index_.trace.slices[entered].name}];
    entries_[entered] = {&wait, index_.trace.slices[left].name};
  }

  /// In order of time.
  std::vector<Section> sections_of(const std::set<StringId>& names) const {
    std::vector<Section> sections;
    for (const auto& [thread, list] : waits_.of_thread) {
      for (const SliceId id :
           index_.slices.since(index_.track_of(thread).index(), waits_.window.from)) {
        const Slice slice = index_.trace.slices[id];
        if (slice.ts > waits_.window.to) break;
        if (!names.contains(slice.name) || slice.ts + slice.dur > waits_.window.to) continue;
        Section& section = sections.emplace_back(Section{thread, slice.ts, slice.ts + slice.dur});
        const auto entry = entries_.find(id);
        if (entry == entries_.end() || !names.contains(entry->second.second)) continue;
        section.wait = entry->second.first;
        section.ts = section.wait->until;
      }
    }
    std::ranges::stable_sort(sections, {}, &Section::ts);
    return sections;
  }

  /// A thread waits for a lock only while another has it. One that waits for an answer, or for the
  /// frame before to end, begins to wait before that work does.
  static bool is_lock(std::span<const Section> sections) {
    size_t overlaps = 0;
    size_t waits = 0;
    size_t early_waits = 0;
    for (size_t i = 1; i < sections.size(); ++i) {
      if (sections[i].ts < sections[i - 1].end - kLongestPoll) ++overlaps;
      if (sections[i].wait == nullptr) continue;
      ++waits;
      const Timestamp since = sections[i].wait->since;
      const auto next = std::ranges::upper_bound(sections, since, {}, &Section::ts);
      auto holders = std::span(sections.begin(), next) | std::views::reverse | std::views::take(2);
      if (std::ranges::none_of(holders, [&](const Section& holder) {
            return holder.thread != sections[i].thread && holder.end > since;
          })) {
        ++early_waits;
      }
    }
    return overlaps <= sections.size() / kPartOfExceptions && early_waits <= waits / 4;
  }

  void add_lock(const std::set<StringId>& names) {
    std::vector<std::string_view> words;
    words.reserve(names.size());
    for (const StringId name : names) words.push_back(index_.trace.strings[name]);
    const ServerId lock = waits_.script.add(
        Server{Server::Kind::kLock, fmt::format("{}", fmt::join(words, " and "))});
    const std::vector<Section> sections = sections_of(names);
    for (size_t i = 0; i < sections.size(); ++i) {
      const Section& section = sections[i];
      // The lock may be free a moment before the slice ends.
      const Timestamp end =
          std::min(section.end, i + 1 < sections.size() ? sections[i + 1].ts : kMaxTimestamp);
      const Wait wait{.since = section.wait != nullptr ? section.wait->since : section.ts,
                      .until = section.ts,
                      .kind = Wait::Kind::kLock,
                      .server = lock,
                      .held_until = end};
      if (section.wait != nullptr) {
        *section.wait = wait;
      } else {
        waits_.add(section.thread, wait);
      }
    }
  }

  Waits& waits_;
  const Index& index_;
  std::map<std::pair<StringId, StringId>, size_t> meetings_;
  /// For a slice, its wait and the name of the slice whose end ended that.
  std::map<SliceId, std::pair<Wait*, StringId>> entries_;
  size_t tried_ = 0;
};

}  // namespace

void add_locks(Waits& waits) { LockFinder(waits).add_waits(); }

}  // namespace weft::explain::replay

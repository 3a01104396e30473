#include "import/tiovx/gaps.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

namespace weft::tiovx {
namespace {

/// Records are missing somewhere after one record, and before another.
struct Bracket {
  size_t after = 0;
  size_t before = 0;
};

/// A node, a target and a graph's pipeline slot each do one thing at a time.
bool can_follow(const Record& record, const Record& previous) {
  return record.is_end ? !previous.is_end && previous.slot == record.slot : previous.is_end;
}

class GapFinder {
 public:
  explicit GapFinder(const EventLog& log) : records_(log.records) {
    read_clock();
    for (const Seam& seam : log.seams) {
      if (seam.kind == Seam::Kind::kNextExport) {
        export_starts_.insert(seam.next_record);
      } else {
        reasons_[seam.next_record] =
            seam.kind == Seam::Kind::kCut ? LossReason::kCut : LossReason::kDamaged;
      }
    }
  }

  Coverage find(Faults& faults) {
    for (const Bracket& bracket : follow_records()) add_full_queue(likeliest_place(bracket));
    find_silences_between_exports();

    Coverage coverage{.end = clock_.back()};
    coverage.gaps.reserve(reasons_.size());
    for (const auto& [next, reason] : reasons_) {
      const Timestamp ts = clock_[std::max<size_t>(next, 1) - 1];
      coverage.gaps.push_back({next, ts, ts + silence_before(next), reason});
      if (reason == LossReason::kBufferFull) faults.note("tiovx_gap", records_[next].place);
    }
    return coverage;
  }

 private:
  /// A kernel's own times count only if they are plausible.
  void read_clock() {
    const auto first = std::ranges::find_if(records_, &Record::has_true_time);
    Timestamp now = first != records_.end() ? first->ts : records_.front().ts;
    clock_.reserve(records_.size());
    for (const Record& record : records_) {
      if (record.has_true_time() || (record.ts > now && record.ts - now < kSecond)) now = record.ts;
      clock_.push_back(now);
    }
  }

  Duration silence_before(size_t record) const {
    if (record == 0 || record == clock_.size()) return 0;
    return std::max<Duration>(clock_[record] - clock_[record - 1], 0);
  }

  void add_full_queue(size_t next_record) {
    reasons_.try_emplace(next_record, LossReason::kBufferFull);
  }

  /// Returns the fewest brackets that account for all records which cannot follow their last.
  std::vector<Bracket> follow_records() {
    std::vector<Bracket> brackets;
    std::map<Key, size_t> latest;
    size_t open = 0;
    for (size_t i = 0; i < records_.size(); ++i) {
      if (open != 0 && export_starts_.contains(i)) begun_during_work_.insert(i);
      const Record& record = records_[i];
      if (!record.has_true_time()) continue;
      if (!record.is_end) ++open;
      const size_t previous = std::exchange(latest.try_emplace(record.key, i).first->second, i);
      if (previous == i) continue;
      if (!records_[previous].is_end) --open;
      if (can_follow(record, records_[previous])) continue;

      const auto known = reasons_.upper_bound(previous);
      if (known != reasons_.end() && known->first <= i) continue;
      if (!brackets.empty() && previous < brackets.back().before) {
        brackets.back().after = std::max(brackets.back().after, previous);
      } else {
        brackets.push_back({previous, i});
      }
    }
    return brackets;
  }

  /// The longest silence. A full queue mostly stays so until an export, so those count for more.
  size_t likeliest_place(const Bracket& bracket) const {
    const auto likelihood = [&](size_t next) {
      return export_starts_.contains(next) ? silence_before(next) : silence_before(next) / 4;
    };
    return std::ranges::max(std::views::iota(bracket.after + 1, bracket.before + 1), {},
                            likelihood);
  }

  /// The records after a gap can happen to fit those before it. Then all that shows is a silence
  /// like no other, after an export that may have been full or long enough for one more.
  void find_silences_between_exports() {
    Duration longest_silence = 0;
    size_t largest_export = 0;
    for (size_t i = 0, size = 0; i < records_.size(); ++i) {
      if (export_starts_.contains(i)) {
        size = 0;
      } else if (!reasons_.contains(i)) {
        longest_silence = std::max(longest_silence, silence_before(i));
      }
      largest_export = std::max(largest_export, ++size);
    }
    size_t first = 0;
    for (const size_t next : export_starts_) {
      const Duration silence = silence_before(next);
      const bool has_cause =
          next - first == largest_export || silence > (clock_[next - 1] - clock_[first]) / 2;
      if (begun_during_work_.contains(next) && silence / 4 > longest_silence && has_cause) {
        add_full_queue(next);
      }
      first = next;
    }
  }

  const std::vector<Record>& records_;
  std::vector<Timestamp> clock_;  // by record
  std::set<size_t> export_starts_;
  std::set<size_t> begun_during_work_;    // some of those
  std::map<size_t, LossReason> reasons_;  // by next record
};

}  // namespace

Coverage find_coverage(const EventLog& log, Faults& faults) { return GapFinder(log).find(faults); }

}  // namespace weft::tiovx

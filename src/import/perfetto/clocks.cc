#include "import/perfetto/clocks.h"

#include <algorithm>
#include <array>

#include "import/perfetto/proto.h"

namespace weft::pftrace {
namespace {

bool is_of_sequence(uint32_t id) { return id >= 64 && id < 128; }

}  // namespace

SourceClock& Clocks::find(uint32_t id, uint32_t sequence) {
  const auto [entry, is_new] =
      clocks_.try_emplace(is_of_sequence(id) ? uint64_t{sequence} << 32 | id : id);
  if (is_new) entry->second.is_defined_ = !is_of_sequence(id);
  return entry->second;
}

void Clocks::add_snapshot(std::string_view message, uint32_t sequence) {
  namespace reading = proto::clock_reading;
  Snapshot snapshot;
  for (const WireField field : Fields(message)) {
    if (field.tag != proto::snapshot::kClock) continue;
    const uint32_t id = find_field(field.bytes(), reading::kId).uint32();
    const WireField ticks = find_field(field.bytes(), reading::kTimestamp);
    const int64_t unit_ns =
        std::max<int64_t>(find_field(field.bytes(), reading::kUnitNs).int64(), 1);
    // A cycle counter may read anything, and must not cost the snapshot.
    if (ticks.value >= static_cast<uint64_t>(limits::kTime / unit_ns)) continue;
    SourceClock& clock = find(id, sequence);
    clock.unit_ns_ = unit_ns;
    clock.is_incremental_ =
        is_of_sequence(id) && find_field(field.bytes(), reading::kIsIncremental).value != 0;
    clock.is_defined_ = true;
    clock.latest_ = ticks.value;
    snapshot.emplace_back(&clock, ticks.int64() * unit_ns);
    has_boottime_ |= id == kBoottime;
  }
  const uint32_t primary = find_field(message, proto::snapshot::kPrimaryClock).uint32();
  if (primary != 0 && primary_ == nullptr) primary_ = &find(primary, sequence);
  add(std::move(snapshot));
}

void Clocks::add_ftrace_snapshot(int64_t reading, int64_t boottime) {
  if (reading < 0 || boottime < 0) throw_malformed("a clock reads below 0");
  has_boottime_ = true;
  add({{&ftrace_clock(), checked_ns(reading)}, {&find(kBoottime), checked_ns(boottime)}});
}

void Clocks::add(Snapshot snapshot) {
  if (snapshot.empty()) return;
  if (root_ == nullptr) {
    set_root(primary_ != nullptr ? *primary_
             : has_boottime_     ? find(kBoottime)
                                 : *snapshot.front().first);
  }
  link(snapshot);
  snapshots_.push_back(std::move(snapshot));
}

void Clocks::set_root(SourceClock& clock) {
  root_ = &clock;
  clock.hops_ = 0;
}

void Clocks::link(const Snapshot& snapshot) {
  const auto [nearest, there] =
      std::ranges::min(snapshot, {}, [](const auto& reading) { return reading.first->hops_; });
  if (nearest->hops_ + 1 >= SourceClock::kUnlinked) return;
  for (const auto& [clock, here] : snapshot) {
    if (clock->hops_ <= nearest->hops_) continue;
    if (std::exchange(clock->toward_, nearest) != nearest) clock->steps_.clear();
    clock->hops_ = nearest->hops_ + 1;
    // The clock was set back, or another trace begins: what follows in the file goes by this.
    while (!clock->steps_.empty() && clock->steps_.back().reading >= here) clock->steps_.pop_back();
    clock->steps_.push_back({here, there - here});
  }
}

Duration Clocks::offset_at(const SourceClock& clock, int64_t reading) {
  const auto after =
      std::ranges::upper_bound(clock.steps_, reading, {}, &SourceClock::Step::reading);
  return after == clock.steps_.begin() ? after->offset : std::prev(after)->offset;
}

void Clocks::miss(SourceClock& clock, Context& context) {
  if (root_ == nullptr && clock.is_defined_) return set_root(clock);
  clock.was_missed_ = true;
  if (!clock.is_defined_) throw BadPacket{"clock_not_defined"};
  context.note("clock_not_linked");
}

void Clocks::link_all() {
  // Each round reaches the clocks that are one more conversion away.
  for (int round = 0; round < SourceClock::kUnlinked; ++round) {
    for (const Snapshot& snapshot : snapshots_) link(snapshot);
  }
}

bool Clocks::settle() {
  SourceClock* best = primary_ != nullptr ? primary_ : has_boottime_ ? &find(kBoottime) : root_;
  if (best == nullptr) return false;
  bool is_better = root_ != nullptr && best != root_;
  for (auto& [key, clock] : clocks_) {
    clock.hops_ = SourceClock::kUnlinked;
    clock.toward_ = nullptr;
  }
  set_root(*best);
  link_all();
  snapshots_.clear();
  for (auto& [key, clock] : clocks_) {
    if (clock.is_incremental_) clock.is_defined_ = false;
    is_better |= clock.was_missed_ && clock.is_defined_ && clock.hops_ != SourceClock::kUnlinked;
  }
  return is_better;
}

TimeBase Clocks::time_base() const {
  constexpr std::array<std::pair<SystemClock, ClockId>, 4> kIds = {
      {{SystemClock::kBoottime, kBoottime},
       {SystemClock::kMonotonic, kMonotonic},
       {SystemClock::kMonotonicRaw, kMonotonicRaw},
       {SystemClock::kRealtime, kRealtime}}};
  TimeBase base;
  for (const auto& [system_clock, id] : kIds) {
    const auto known = clocks_.find(id);
    if (known == clocks_.end() || known->second.hops_ == SourceClock::kUnlinked) continue;
    Timestamp at_zero;
    for (const SourceClock* clock = &known->second;
         clock->toward_ != nullptr && limits::is_valid_time(at_zero); clock = clock->toward_) {
      at_zero -= clock->steps_.front().offset;
    }
    if (limits::is_valid_time(at_zero)) base[system_clock] = at_zero.ns();
  }
  return base;
}

}  // namespace weft::pftrace

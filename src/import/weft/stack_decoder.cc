#include "import/weft/stack_decoder.h"

#include <algorithm>
#include <array>

namespace weft {
namespace {

/// The records of one switch may be this far apart in time.
constexpr Duration kSwitchSkew = 20 * kMicrosecond;

/// A moment that is surely within the wait.
Timestamp moment_in(const StackSample& wait) {
  return wait.ts + std::min(kSwitchSkew, wait.dur / 2);
}

}  // namespace

void StackDecoder::read_block(ChunkCursor& chunks, const SystemNames& names) {
  threads_.set_pid_namespace(names.pid_namespace);
  for (format::ChunkHeader header{}; chunks.next_chunk(header);) {
    for (Record record; chunks.next(record);) {
      const format::RecordType type = record.head.type;
      if (type == format::RecordType::kSample || type == format::RecordType::kBlocked) {
        const auto ticks = std::min<uint64_t>(static_cast<uint64_t>(chunks.ticks()), kMaxDuration);
        read_stack(record, Timestamp(static_cast<int64_t>(ticks)), names);
      } else if (type == format::RecordType::kThreadInfo) {
        descriptions_[static_cast<uint32_t>(Record(record).word())] = record;
      } else if (type == format::RecordType::kSamplesLost) {
        builder_.count("samples_lost", static_cast<uint32_t>(record.word()));
      } else {
        builder_.count("record_unknown");
      }
      if (record.is_short()) builder_.count("record_malformed");
    }
  }
  descriptions_.clear();
}

void StackDecoder::read_stack(Record& record, Timestamp ts, const SystemNames& names) {
  const auto head = record.payload.read<format::StackHead>();
  StackSample row{.ts = ts};
  if (record.head.type == format::RecordType::kSample) {
    row.cpu = CpuId(record.head.id);
    if (const auto period = static_cast<uint32_t>(record.word())) row.period_ns = int64_t{period};
  } else {
    row.kind = SampleKind::kBlocked;
    row.ts = record.time();
    row.dur = std::max<Duration>(record.time() - row.ts, 0);
  }
  std::array<uint32_t, format::kMostStackDepth> room;
  const auto places = std::span(room).first(std::min<size_t>(head.depth, room.size()));
  for (uint32_t& place : places) place = record.payload.read<uint32_t>();
  if (record.is_short()) return;

  row.utid = thread_at(head.thread, row.ts, names);
  if (!row.utid) return builder_.count("record_malformed");
  const auto [innermost, is_cut] = callsites_.find(*names.stacks, places);
  if (!innermost) return;
  row.callsite_id = innermost;
  row.incomplete =
      is_cut || head.depth > places.size() || (head.flags & format::StackHead::kIncomplete) != 0;
  if (row.kind == SampleKind::kBlocked) {
    waits_.push_back(row);
  } else {
    builder_.add(row);
  }
}

ThreadId StackDecoder::thread_at(uint32_t tid, Timestamp ts, const SystemNames& names) {
  const ThreadId known = threads_.thread_at(tid, ts);
  if (known && builder_[known].upid && !own_threads_.contains(known)) return known;
  if (const auto description = descriptions_.find(tid); description != descriptions_.end()) {
    Record record = description->second;
    descriptions_.erase(description);
    threads_.describe(this, record, names.recorder_pid);
  }
  const ThreadId thread = threads_.thread(tid);
  if (thread) own_threads_.insert(thread);
  return thread;
}

/// The recorder knows only some moments of a wait. One that the scheduler denies is left out.
void StackDecoder::fit_waits_to_states() {
  // By thread: the moment of each wait that no state has claimed yet, and its place in `waits_`.
  std::vector<std::multimap<Timestamp, size_t>> unclaimed(builder_.table<Thread>().size());
  for (size_t index = 0; index < waits_.size(); ++index) {
    auto& of_thread = unclaimed[waits_[index].utid.index()];
    of_thread.emplace_hint(of_thread.end(), moment_in(waits_[index]), index);
  }
  const std::array awake{builder_.find_text(kRunningState), builder_.find_text(kRunnableState),
                         builder_.find_text(kPreemptedState)};
  for (const ThreadState state : builder_.table<ThreadState>().rows()) {
    auto& of_thread = unclaimed[state.utid.index()];
    for (auto next = of_thread.lower_bound(state.ts);
         next != of_thread.end() && next->first < state.ts + state.dur;
         next = of_thread.erase(next)) {
      StackSample& wait = waits_[next->second];
      wait.ts = state.ts;
      wait.dur = state.dur;
      if (std::ranges::count(awake, state.state) != 0) wait.utid = {};
    }
  }
  std::erase_if(waits_, [](const StackSample& wait) { return !wait.utid; });
}

void StackDecoder::finish() {
  if (waits_.empty()) return;
  fit_waits_to_states();
  // A wait may have been written several times. The longest stays, and of those the last, which may
  // have gained Python's frames.
  std::ranges::reverse(waits_);
  std::ranges::stable_sort(waits_, {}, [](const StackSample& wait) {
    return std::tuple(wait.ts, wait.utid, -wait.dur);
  });
  const auto repeats = std::ranges::unique(
      waits_, {}, [](const StackSample& wait) { return std::pair(wait.ts, wait.utid); });
  waits_.erase(repeats.begin(), repeats.end());
  for (const StackSample& wait : waits_) builder_.add(wait);
}

}  // namespace weft

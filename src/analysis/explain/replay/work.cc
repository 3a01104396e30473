#include "analysis/explain/replay/work.h"

namespace weft::explain::replay {
namespace {

uint64_t key_of(ContextId context, auto id) {
  return uint64_t{static_cast<uint32_t>(context.index())} << 32 | static_cast<uint32_t>(id.index());
}

/// Who holds the stated lock for which the thread waits just before `ts`, and since when.
Moment holder_at(const Index& index, ThreadId thread, Timestamp ts) {
  const auto wait = index.locks.waits.at(thread.index(), ts);
  if (!wait.id) return {{}, wait.from};
  const std::span<const Release> releases = index.locks.releases_during(wait.id);
  const auto next = std::ranges::lower_bound(releases, ts, {}, &Release::ts);
  return {{next == releases.end() ? ThreadId() : next->thread},
          next == releases.begin() ? wait.from : std::max(wait.from, std::prev(next)->ts)};
}

}  // namespace

NodeId WorkReader::add_node(NodeId previous, Timestamp ts, auto read) {
  std::vector<Piece>& pieces = script_.pieces;
  const size_t first = pieces.size();
  const Timestamp from = script_[previous].ts;
  for (Timestamp now = ts; now > from;) {
    Piece piece{.kind = Piece::Kind::kOffCpu};
    const Timestamp since = std::max(from, read(now, piece));
    piece.dur = now - since;
    pieces.push_back(piece);
    now = since;
  }
  return script_.add(Node{.ts = ts,
                          .previous = previous,
                          .first_piece = static_cast<uint32_t>(first),
                          .pieces = static_cast<uint32_t>(pieces.size() - first)});
}

NodeId WorkReader::add_on_thread(ThreadId thread, NodeId previous, Timestamp ts) {
  const ContextId root = context_of(thread);
  const NodeId node = add_node(previous, ts, [&](Timestamp now, Piece& piece) {
    const auto slice = index_.slice_or_interlude_at(thread, now);
    const auto state = index_.states.at(thread.index(), now);
    piece.context = context_of(slice.id, root);
    const Timestamp since = std::max(slice.from, state.from);
    if (!state.id) return since;
    const ThreadState row = index_.trace.thread_states[state.id];
    if (index_.state_of(row) == RunState::kRunning) piece.kind = Piece::Kind::kOnCpu;
    if (index_.state_of(row) == RunState::kRunnable)
      return std::max(since, read_holder(row, now, piece));
    const auto [holder, held] = holder_at(index_, thread, now);
    if (!holder || piece.kind == Piece::Kind::kOnCpu)
      return std::max({since, held, read_stack(thread, now, piece)});
    // A wait that the replay takes for chance lasts as long as the holder's work.
    const auto holders_slice = index_.slice_or_interlude_at(holder.thread, now);
    Piece work{.kind = Piece::Kind::kOnCpu};
    const Timestamp sampled = read_stack(holder.thread, now, work);
    piece.context = context_of(holders_slice.id, context_of(holder.thread));
    piece.stack = work.stack;
    return std::max({since, held, holders_slice.from, sampled});
  });
  script_[node].runner = script_.contexts[root.index()].runner;
  return node;
}

Timestamp WorkReader::read_holder(const ThreadState& row, Timestamp now, Piece& piece) {
  const Id<ThreadState> before = index_.states.at(row.utid.index(), row.ts).id;
  const ThreadState last = before ? index_.trace.thread_states[before] : ThreadState();
  piece.kind = Piece::Kind::kRunnable;
  piece.is_waking = index_.state_of(last) != RunState::kRunning;
  const auto holder = index_.sched.at((piece.is_waking ? row.cpu : last.cpu).index(), now);
  const ThreadId thread = holder.id ? index_.trace.sched[holder.id].utid : ThreadId();
  if (thread && thread != row.utid) piece.holder = context_of(thread);
  return holder.from;
}

Timestamp WorkReader::read_stack(ThreadId thread, Timestamp now, Piece& piece) const {
  const Stacks& stacks = index_.stacks;
  if (piece.kind != Piece::Kind::kOnCpu) {
    piece.stack = stacks.blocked_at(thread, now);
    return kMinTimestamp;
  }
  const Table<StackSample>& samples = index_.trace.stack_samples;
  const std::span<const SampleId> all = stacks.on_cpu.all(thread.index());
  if (all.empty()) return kMinTimestamp;
  const auto border_before = [&](size_t i) {
    return i == 0 ? kMinTimestamp
                  : samples[all[i - 1]].ts + (samples[all[i]].ts - samples[all[i - 1]].ts) / 2;
  };
  size_t nearest = std::min(stacks.on_cpu.before(thread.index(), now).size(), all.size() - 1);
  if (border_before(nearest) >= now) --nearest;
  piece.stack = samples[all[nearest]].callsite_id;
  return border_before(nearest);
}

NodeId WorkReader::add_in_task(TaskId task, NodeId previous, Timestamp ts) {
  const ContextId root = child_of({}, index_.trace.tasks[task].name);
  return add_node(previous, ts, [&](Timestamp now, Piece& piece) {
    const auto op = index_.operators.at(task.index(), now);
    piece.context = context_of(op.id, root);
    return op.from;
  });
}

NodeId WorkReader::add_on_engine(TrackId engine, NodeId previous, Timestamp ts) {
  const ContextId root = child_of({}, {});
  return add_node(previous, ts, [&](Timestamp now, Piece& piece) {
    const auto slice = index_.slices.at(engine.index(), now);
    piece.context = context_of(slice.id, root);
    return slice.from;
  });
}

ContextId WorkReader::context_of(ThreadId thread) {
  const auto [entry, is_new] =
      of_threads_.try_emplace(static_cast<uint32_t>(thread.index()), script_.contexts.size());
  if (is_new) script_.contexts.push_back({.thread = thread});
  return entry->second;
}

ContextId WorkReader::child_of(ContextId parent, StringId name) {
  const auto [entry, is_new] = children_.try_emplace(key_of(parent, name), script_.contexts.size());
  if (is_new) script_.contexts.push_back({parent, name});
  return entry->second;
}

ContextId WorkReader::context_of(SliceId slice, ContextId root) {
  const Trace& trace = index_.trace;
  ContextId context = root;
  for (; slice; slice = trace.slices[slice].parent_id) {
    if (const auto known = of_slices_.find(key_of(root, slice)); known != of_slices_.end()) {
      context = known->second;
      break;
    }
    unknown_.push_back(slice);
  }
  for (const SliceId id : std::views::reverse(unknown_)) {
    const Slice row = trace.slices[id];
    // An operator on a thread is part of its task.
    if (row.task_id && (!row.parent_id || trace.slices[row.parent_id].task_id != row.task_id))
      context = child_of(context, trace.tasks[row.task_id].name);
    context = child_of(context, row.name);
    if (id != unknown_.front()) of_slices_.emplace(key_of(root, id), context);
  }
  unknown_.clear();
  return context;
}

}  // namespace weft::explain::replay

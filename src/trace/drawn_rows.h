// How a row travels in Weft's Perfetto export, which draws it as a slice or mark of category
// "weft.TABLE". The event shows its begin, length, track and arguments. Each other column is a
// note: an argument "weft.COLUMN". So is its own id, as "weft.TABLE_id". The writer and the reader
// both follow this, so a new table or column needs no code in either.
#pragma once

#include <array>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "trace/kernel_rows.h"
#include "trace/stack_rows.h"

namespace weft {

/// A moment of a task's life on the host.
struct TaskStage {
  std::string_view name;
  MaybeTime Task::* ts;
  ThreadId Task::* thread;
  bool precedes_runs;  // when they have the same time
};

inline constexpr std::array kTaskStages = {
    TaskStage{"create", &Task::create_ts, &Task::create_utid, true},
    TaskStage{"submit", &Task::submit_ts, &Task::submit_utid, true},
    TaskStage{"wait", &Task::wait_ts, &Task::wait_utid, false},
    TaskStage{"done", &Task::done_ts, &Task::done_utid, false},
    TaskStage{"release", &Task::release_ts, &Task::release_utid, false},
};

/// The others have a form of their own in Perfetto's format, or are told by other rows' events.
template <typename Row>
concept DrawnRow = !kIsOneOf<Row, Process, Thread, Track, Slice, Instant, Arg, Flow, Counter, Sched,
                             ThreadState, Interrupt, KernelEvent, Binary, Callsite, StackSample,
                             Task, TaskDep, TaskFrame, Stat, Clock, Metadata>;

/// Whether an event's name, category or track gives this member away.
template <typename Member>
constexpr bool is_shown(Member member) {
  const auto is = [&]<typename Other>(Other other) {
    if constexpr (std::is_same_v<Other, Member>) return member == other;
    return false;
  };
  for (const TaskStage& stage : kTaskStages) {
    if (is(stage.ts) || is(stage.thread)) return true;
  }
  return is(&Slice::name) || is(&Slice::category) || is(&Instant::name) || is(&Instant::category) ||
         is(&Log::message) || is(&Task::name) || is(&TaskRun::device) || is(&TaskRun::engine) ||
         is(&Stall::kind);
}

/// Calls `visit(column, cell)` for each column of `row` that travels as a note.
template <typename Row, typename Visit, size_t position = 0>
[[gnu::always_inline]] inline void for_each_note(Row& row, Visit visit) {
  using Fields = decltype(Row::fields());
  if constexpr (position < std::tuple_size_v<Fields>) {
    static constexpr auto kField = std::get<position>(Row::fields());
    using Cell = std::remove_cvref_t<decltype(row.*kField.member)>;
    if constexpr (kField.role != Role::kBegin && kField.role != Role::kLength &&
                  kField.role != Role::kDerived && !kIsOneOf<Cell, TrackId, ArgSetId> &&
                  !is_shown(kField.member)) {
      visit(kField, row.*kField.member);
    }
    for_each_note<Row, Visit, position + 1>(row, visit);
  }
}

}  // namespace weft

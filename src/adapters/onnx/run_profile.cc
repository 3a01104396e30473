#include "adapters/onnx/run_profile.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "adapters/onnx/pauses.h"
#include "adapters/onnx/profile_reader.h"
#include "adapters/onnx/sandbox.h"
#include "adapters/onnx/stdio_file.h"
#include "adapters/onnx/waiting.h"

namespace weft::onnx {
namespace {

/// By then, a profiled run has long reached its first operator.
constexpr int64_t kLongestWaitNs = 1000 * kMillisecond;

StdioFile take_only_file(const ProfileFolder& folder) {
  StdioFile file;
  for_each_entry(folder.path(), [&](int parent, const char* name) {
    const int descriptor = openat(parent, name, O_RDONLY | O_CLOEXEC);
    unlinkat(parent, name, 0);
    if (descriptor < 0) return;
    file.reset(fdopen(descriptor, "r"));
    if (!file) close(descriptor);
  });
  return file;
}

}  // namespace

RunProfile::RunProfile(const Run& run, RunCall& call, Session& session)
    : session_(session), call_(call) {
  if (session.profile) return;
  if (run.wants_operators) gap_ = session.obstacle ? session.obstacle : session.budget.admit();
  if (session.obstacle) return;
  const bool is_wanted = run.wants_operators && !gap_;
  if (session.pool && !session.pool->is_on()) {
    enter_pool(*session.pool, is_wanted);
  } else if (is_wanted) {
    gap_ = start();
  }
}

void RunProfile::enter_pool(ThreadPool& pool, bool is_wanted) {
  bool needs_profile = (pool.wants_early_start() && !weft_recording()) || is_wanted;
  std::optional<Gap> failure;
  const int64_t deadline_ns = now_ns() + kLongestWaitNs;
  for (;;) {
    if (needs_profile && !failure && pool.try_enter(/*is_profiled=*/true)) {
      failure = start();
      is_in_pool_ = is_profiled_;
      if (is_in_pool_) return;
      pool.leave(/*is_profiled=*/true, /*succeeded=*/false);
    }
    is_in_pool_ = pool.try_enter(/*is_profiled=*/false);
    // The program's own profile makes its run as safe as ours does.
    if (is_in_pool_ || pool.is_on() || failure == Gap::kOwnRunProfile || now_ns() > deadline_ns) {
      break;
    }
    // Beside a profiled run, this one is profiled too. Only if it cannot be does it wait.
    needs_profile = true;
    if (failure) await_others([] { usleep(100); });
  }
  if (is_wanted) gap_ = failure.value_or(Gap::kPoolBusy);
}

std::optional<Gap> RunProfile::start() {
  WEFT_SCOPE("onnx", WEFT_ONNX_OWN_SLICE);
  const int64_t begin_ns = now_ns();
  if (has_entered_sandbox()) return Gap::kSandboxed;
  if (!folder_.emplace()) return Gap::kNoProfile;
  if (const auto gap = call_.profile_into(folder_->prefix())) return gap;
  is_profiled_ = true;
  if (session_.pool) session_.pool->note_profile();
  start_took_ns_ = now_ns() - begin_ns;
  return std::nullopt;
}

void RunProfile::finish(const Run& run) {
  if (is_in_pool_) session_.pool->leave(is_profiled_, run.succeeded);
  session_.budget.note_run(run);
  if (folder_) {
    WEFT_SCOPE("onnx", WEFT_ONNX_OWN_SLICE);
    if (run.wants_operators && !gap_) gap_ = record(run);
    folder_.reset();
  }
  // A run that was refused has run no operator.
  if (gap_ && (run.succeeded || gap_ != Gap::kUnreadable)) session_.caveats.note_gap(run, *gap_);
}

std::optional<Gap> RunProfile::record(const Run& whole_call) {
  const int64_t opening_from_ns = now_ns();
  const StdioFile file = take_only_file(*folder_);
  if (!file) return Gap::kUnreadable;

  const int64_t reading_from_ns = now_ns();
  std::vector<ProfileEvent> operators;
  std::optional<ProfileEvent> whole;
  const bool is_complete = read_profile(file.get(), [&](ProfileEvent& event) {
    if (event.is_run) {
      whole = std::move(event);
    } else {
      operators.push_back(std::move(event));
    }
  });
  if (!is_complete || !whole) return Gap::kUnreadable;

  // The profile counts from the moment when the runtime had made its file, and does not say when
  // that was. Our own work on that file tells about how long the runtime's took.
  const int64_t length_ns = (whole->ts_us + whole->dur_us) * kMicrosecond;
  const Run run = call_.narrowed(whole_call, length_ns);
  const int64_t earliest_ns = std::max(run.begin_ns, run.queued_until_ns);
  const int64_t slack_ns = std::max<int64_t>(run.end_ns - earliest_ns - length_ns, 0);
  const int64_t opening_ns = std::min(start_took_ns_, slack_ns) / 2;
  int64_t writing_ns = slack_ns - opening_ns;
  // Part of the slack is then the time that the thread took to wake.
  const bool woke_a_thread = run.is_async && run.queued_until_ns < run.begin_ns;
  if (woke_a_thread) writing_ns = std::min(writing_ns, 2 * (now_ns() - reading_from_ns));
  const int64_t origin_ns = earliest_ns + slack_ns - writing_ns;
  const weft_clock clock = open_clock("onnxruntime run profile", run.begin_ns, run.end_ns,
                                      opening_ns + writing_ns + kMicrosecond);
  const auto time_of = [&](int64_t us) {
    return std::clamp(origin_ns + us * kMicrosecond, run.begin_ns, run.end_ns);
  };

  if (run.is_async) {
    WEFT_THREAD_SLICE_AT(whole->tid, run.owner, clock, origin_ns, whole_call.end_ns, "onnx", "Run",
                         WEFT_STR("model", session_.caveats.stream()));
  }
  for (const ProfileEvent& event : operators) {
    record_operator(event, event.tid != whole->tid ? run.owner : weft_frame{}, clock,
                    time_of(event.ts_us), time_of(event.ts_us + event.dur_us), session_.caveats);
  }
  for (const Pause& pause : pauses_to_note(operators, *whole)) {
    record_own_time(whole->tid, clock, time_of(pause.ts_us), time_of(pause.ts_us + pause.dur_us));
  }
  // A little later, so that rounding leaves no operator in it.
  record_own_time(whole->tid, clock, time_of(whole->ts_us + whole->dur_us + 1), run.end_ns);

  const int64_t measured_ns = start_took_ns_ + opening_ns + writing_ns + now_ns() - opening_from_ns;
  // Noting the operators as they ran has cost the runtime up to as much again.
  const int64_t noting_ns = time_to_note_us(operators, *whole) * kMicrosecond;
  session_.budget.note_cost(
      operators.size(),
      measured_ns + (noting_ns > 0 ? std::min(noting_ns, measured_ns) : measured_ns));
  return std::nullopt;
}

}  // namespace weft::onnx

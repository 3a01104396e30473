#include "adapters/onnx/session_profile.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <climits>
#include <cstring>
#include <ctime>
#include <utility>

#include "adapters/onnx/operators.h"
#include "adapters/onnx/run_limit.h"
#include "adapters/onnx/waiting.h"

namespace weft::onnx {
namespace {

/// Writing and reading a profile takes 2 to 3 µs an event, in one piece.
constexpr uint64_t kMostEvents = 1100;
/// With those of runs that are under way, and have noted only some of theirs.
constexpr uint64_t kMostEventsInSight = 1600;
/// Besides its operators.
constexpr uint64_t kEventsOfARun = 2;
/// The runtime keeps a million events.
constexpr size_t kMostRunsInAProfile = 1'000'000 / (kEventsOfARun + 1);
constexpr std::chrono::seconds kPatience{2};
/// Unless the user has asked for the profile, whatever it costs.
constexpr std::chrono::milliseconds kShortPatience{1};

std::string current_folder() {
  std::array<char, PATH_MAX> path{};
  return getcwd(path.data(), path.size()) != nullptr ? path.data() : ".";
}

/// From the narrowest of a few brackets, since the thread may be interrupted in one.
int64_t measure_wall_lead_ns() {
  int64_t lead_ns = 0;
  int64_t narrowest_ns = INT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    timespec wall{};
    const int64_t before_ns = now_ns();
    clock_gettime(CLOCK_REALTIME, &wall);
    const int64_t width_ns = now_ns() - before_ns;
    if (width_ns >= narrowest_ns) continue;
    narrowest_ns = width_ns;
    lead_ns = int64_t{wall.tv_sec} * 1'000'000'000 + wall.tv_nsec - (before_ns + width_ns / 2);
  }
  return lead_ns;
}

}  // namespace

SessionProfile::SessionProfile(std::unique_ptr<SessionCalls> session, Caveats& caveats,
                               std::optional<HiddenProfile> hidden,
                               std::optional<uint64_t> operators, bool is_parallel)
    : session_(std::move(session)),
      caveats_(caveats),
      hidden_(hidden),
      operators_(operators),
      is_parallel_(is_parallel),
      first_folder_(current_folder()),
      origin_ns_(session_->profile_start_ns()) {
  // One more reference to the only environment. Ending logs to it, perhaps after the program has
  // released its own.
  if (shares_environment)
    succeeds(runtime->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "weft", &environment_));
}

SessionProfile::Lock SessionProfile::lock_activity() {
  Lock lock(activity_->mutex, std::try_to_lock);
  if (!lock) await_others([&] { lock.lock(); });
  return lock;
}

bool SessionProfile::is_bounded() const { return is_hidden() && !run_limit(); }

uint64_t SessionProfile::events_per_run() const { return kEventsOfARun + operators_.value_or(0); }

bool SessionProfile::has_caused(const char* error) const {
  return is_bounded() && std::strstr(error, "enabled_ was false") != nullptr;
}

bool SessionProfile::postpone(std::function<void()> submit) {
  if (has_ended_ || !is_hidden() || is_bounded()) return false;
  const Lock lock = lock_activity();
  if (has_ended_ || !activity_->end_is_due || activity_->has_waited_in_vain) return false;
  activity_->postponed.push_back(std::move(submit));
  return true;
}

void SessionProfile::enter(Run& run) {
  if (has_ended_) return;
  Activity& activity = *activity_;
  Lock lock = lock_activity();
  const uint64_t in_sight = events_ + (activity.under_way + 1) * events_per_run();
  if (is_bounded() && !run.is_async && in_sight > kMostEventsInSight) activity.end_is_due = true;
  if (activity.end_is_due && !run.is_async && !activity.has_waited_in_vain) {
    WEFT_SCOPE("onnx", WEFT_ONNX_OWN_SLICE);
    await_end(lock);
  }
  if (has_ended_) return;
  run.is_in_profile = true;
  if (++activity.under_way > 1) activity.has_overlapped = true;
  if (is_hidden() && ++activity.entered == run_limit()) activity.end_is_due = true;
  if (run.wants_operators && !std::exchange(activity.is_deferring, true)) weft_deferral_begin();
  run.wall_lead_ns = measure_wall_lead_ns();
}

void SessionProfile::leave(Run& run) {
  if (!run.is_in_profile) {
    return caveats_.note_gap(run, is_hidden() && run_limit() ? Gap::kRunLimit : Gap::kProfileEnded);
  }
  run.tid = static_cast<uint32_t>(syscall(SYS_gettid));
  Activity& activity = *activity_;
  Lock lock = lock_activity();
  --activity.under_way;
  if (has_ended_ || activity.runs.size() == kMostRunsInAProfile) {
    caveats_.note_gap(run, is_bounded() ? Gap::kProfileEnded : Gap::kUnreadable);
  } else {
    activity.runs.push_back(run);
  }
  events_ += events_per_run();
  if (is_bounded() && events_ + events_per_run() > kMostEvents) activity.end_is_due = true;
  // Where runs overlap, the next quiet moment may come only if we hold them up.
  const bool is_last_chance = is_bounded() && activity.has_overlapped;
  const bool is_quiet = activity.under_way == 0 && (activity.end_is_due || is_last_chance);
  // RunAsync may have queued any number of runs, which nothing holds back.
  const bool cannot_wait = is_bounded() && run.is_async && activity.end_is_due;
  if (has_ended_ || !(is_quiet || cannot_wait)) return;
  WEFT_SCOPE("onnx", WEFT_ONNX_OWN_SLICE);
  end_now(lock);
}

void SessionProfile::end() {
  if (has_ended_) return;
  WEFT_SCOPE("onnx", WEFT_ONNX_OWN_SLICE);
  Lock lock = lock_activity();
  activity_->end_is_due = true;
  await_end(lock);
  if (has_ended_) return;
  WEFT_LOG("onnx", WEFT_WARNING, "%s: no operators, since a run did not finish", caveats_.stream());
}

void SessionProfile::end_at_exit() {
  if (const Lock lock = lock_activity(); activity_->runs.empty()) return;
  end();
}

std::string SessionProfile::end_for_program() {
  if (is_hidden()) return {};
  WEFT_SCOPE("onnx", WEFT_ONNX_OWN_SLICE);
  Lock lock = lock_activity();
  activity_->end_is_due = true;
  await_end(lock);
  end_now(lock);
  return std::exchange(program_file_, {});
}

void SessionProfile::forget_parent() {
  // Another thread may have been in the middle of it, so it is not freed. It stays within reach,
  // or a leak checker would fail the program.
  static const Activity* volatile abandoned = nullptr;
  activity_->abandoned_before = abandoned;
  abandoned = activity_.release();
  activity_ = std::make_unique<Activity>();
}

void SessionProfile::await_end(Lock& lock) {
  if (activity_->under_way == 0) end_now(lock);
  if (has_ended_) return;
  // By the wall clock, since waiting by the steady one needs glibc 2.30.
  const auto deadline =
      std::chrono::system_clock::now() + (is_bounded() ? kShortPatience : kPatience);
  await_others(
      [&] { activity_->ended.wait_until(lock, deadline, [&] { return has_ended_.load(); }); });
  if (has_ended_) return;
  if (is_bounded()) return end_now(lock);
  activity_->has_waited_in_vain = true;
}

void SessionProfile::end_now(Lock& lock) {
  if (has_ended_) return;
  const StdioFile profile = write_profile();
  if (environment_ != nullptr) runtime->ReleaseEnv(environment_);
  has_ended_ = true;
  activity_->ended.notify_all();
  const std::deque<Run> runs = std::exchange(activity_->runs, {});
  const bool was_deferring = std::exchange(activity_->is_deferring, false);
  const bool is_cut_short = activity_->under_way != 0;
  const auto postponed = std::exchange(activity_->postponed, {});

  lock.unlock();
  for (const auto& submit : postponed) submit();
  if (was_deferring && !runs.empty() && weft_recording()) {
    // Nothing would tell the operators of an unfinished run from those of the others.
    const bool is_ambiguous = is_parallel_ && is_cut_short && is_hidden();
    record_operators(is_ambiguous ? nullptr : profile.get(),
                     {static_cast<int64_t>(origin_ns_), is_parallel_, is_hidden()}, runs, caveats_);
  }
  // While the recording is paused they cannot be delivered, and so remain a loss.
  if (was_deferring && weft_recording()) weft_deferral_end();
  lock = lock_activity();
}

StdioFile SessionProfile::write_profile() {
  if (hidden_) return hidden_->intercept([&] { session_->end_profile(); });
  program_file_ = session_->end_profile();
  if (program_file_.empty()) return nullptr;
  const std::string folder = program_file_.starts_with('/') ? "" : first_folder_ + "/";
  return StdioFile(std::fopen((folder + program_file_).c_str(), "re"));
}

}  // namespace weft::onnx

#include "adapters/onnx/profiler.h"

#include <unistd.h>

#include <array>
#include <charconv>
#include <chrono>
#include <cinttypes>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "adapters/onnx/operators.h"

namespace weft::onnx {
namespace {

constexpr uint64_t kDefaultRunLimit = 2000;
/// The runtime keeps a million events, and a run has at least three.
constexpr size_t kMostRunsInAProfile = 1'000'000 / 3;
constexpr std::chrono::seconds kPatience{2};

uint64_t read_run_limit() {
  const char* text = std::getenv("WEFT_ONNX_RUNS");
  if (text == nullptr || *text == '\0') return kDefaultRunLimit;
  const char* end = text + std::strlen(text);
  uint64_t limit = 0;
  const auto [rest, error] = std::from_chars(text, end, limit);
  if (error == std::errc() && rest == end) return limit;
  std::fputs("weft: WEFT_ONNX_RUNS is no whole number, so it is ignored\n", stderr);
  return kDefaultRunLimit;
}

std::string current_folder() {
  std::array<char, PATH_MAX> path{};
  return getcwd(path.data(), path.size()) != nullptr ? path.data() : ".";
}

}  // namespace

uint64_t run_limit() {
  static const uint64_t limit = read_run_limit();
  return limit;
}

Profiler::Profiler(OrtSession* session, std::string model, std::optional<HiddenProfile> hidden)
    : session_(session),
      model_(std::move(model)),
      hidden_(hidden),
      first_folder_(current_folder()) {
  succeeds(runtime->SessionGetProfilingStartTimeNs(session, &origin_ns_));
  // One more reference to the only environment. Ending logs to it, perhaps after the program has
  // released its own.
  succeeds(runtime->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "weft", &environment_));
}

void Profiler::enter(bool may_wait) {
  Activity& activity = *activity_;
  std::unique_lock lock(activity.mutex);
  if (activity.end_is_due && may_wait && !activity.has_waited_in_vain) await_end(lock);
  ++activity.under_way;
  if (!is_hidden()) return;
  if (++activity.entered == run_limit()) activity.end_is_due = true;
  if (activity.entered - 1 == run_limit()) {
    WEFT_LOG("onnx", WEFT_WARNING, "%s: no operators after %" PRIu64 " runs; see WEFT_ONNX_RUNS",
             model_.c_str(), run_limit());
  }
}

void Profiler::leave(const Run& run) {
  Activity& activity = *activity_;
  const std::lock_guard lock(activity.mutex);
  --activity.under_way;
  if (has_ended_) return;
  if (activity.runs.size() < kMostRunsInAProfile) activity.runs.push_back(run);
  if (activity.end_is_due && activity.under_way == 0) end_locked();
}

void Profiler::end() {
  std::unique_lock lock(activity_->mutex);
  activity_->end_is_due = true;
  await_end(lock);
  if (has_ended_) return;
  WEFT_LOG("onnx", WEFT_WARNING, "%s: no operators, since a run did not finish", model_.c_str());
}

void Profiler::end_at_exit() {
  if (const std::lock_guard lock(activity_->mutex); activity_->runs.empty()) return;
  end();
}

std::string Profiler::end_for_program() {
  if (is_hidden()) return {};
  std::unique_lock lock(activity_->mutex);
  activity_->end_is_due = true;
  await_end(lock);
  end_locked();
  return std::exchange(program_file_, {});
}

void Profiler::forget_parent() {
  // Another thread may have been in the middle of it, so it is not freed. It stays within reach,
  // or a leak checker would fail the program.
  static const Activity* volatile abandoned = nullptr;
  activity_->abandoned_before = abandoned;
  abandoned = activity_.release();
  activity_ = std::make_unique<Activity>();
}

void Profiler::await_end(std::unique_lock<std::mutex>& lock) {
  if (activity_->under_way == 0) end_locked();
  if (!activity_->ended.wait_for(lock, kPatience, [&] { return has_ended_; })) {
    activity_->has_waited_in_vain = true;
  }
}

void Profiler::end_locked() {
  if (std::exchange(has_ended_, true)) return;
  activity_->ended.notify_all();
  WEFT_SCOPE("onnx", "read profile", WEFT_STR("model", model_.c_str()));
  const std::vector<Run> runs = std::exchange(activity_->runs, {});
  const StdioFile profile = write_profile();
  if (environment_ != nullptr) runtime->ReleaseEnv(environment_);
  if (runs.empty() || !weft_recording()) return;
  if (!profile) {
    WEFT_LOG("onnx", WEFT_WARNING, "%s: no operators, since its profile cannot be read",
             model_.c_str());
    return;
  }
  record_operators(profile.get(), static_cast<int64_t>(origin_ns_), runs, model_);
}

StdioFile Profiler::write_profile() {
  if (hidden_)
    return hidden_->intercept([&] { text_from(runtime->SessionEndProfiling, session_); });
  program_file_ = text_from(runtime->SessionEndProfiling, session_);
  if (program_file_.empty()) return nullptr;
  const std::string folder = program_file_.starts_with('/') ? "" : first_folder_ + "/";
  return StdioFile(std::fopen((folder + program_file_).c_str(), "re"));
}

}  // namespace weft::onnx

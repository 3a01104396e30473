#include "adapters/onnx/run_profile.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "adapters/onnx/profile_reader.h"
#include "adapters/onnx/sandbox.h"
#include "adapters/onnx/stdio_file.h"

namespace weft::onnx {
namespace {

/// Even on a slow board.
constexpr int64_t kLongestNoteUs = 100;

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

struct Pause {
  int64_t ts_us;
  int64_t dur_us;
};

/// Between two operators, the runtime notes the first in its profile. Where operators are small,
/// that is much of the run, and must not pass for the program's own work. Empty where it is little.
std::vector<Pause> pauses_to_note(const std::vector<ProfileEvent>& operators,
                                  const ProfileEvent& whole) {
  std::vector<Pause> pauses;
  std::optional<int64_t> end_us;
  for (const ProfileEvent& event : operators) {
    if (event.tid != whole.tid) continue;
    if (end_us && event.ts_us > *end_us) pauses.push_back({*end_us, event.ts_us - *end_us});
    end_us = std::max(end_us.value_or(0), event.ts_us + event.dur_us);
  }
  if (pauses.empty()) return {};

  // What is far longer than most has another cause.
  const auto middle = pauses.begin() + std::ssize(pauses) / 2;
  std::ranges::nth_element(pauses, middle, {}, &Pause::dur_us);
  const int64_t usual_us = middle->dur_us;
  if (usual_us > kLongestNoteUs || usual_us * std::ssize(pauses) < whole.dur_us / 10) return {};
  for (Pause& pause : pauses) pause.dur_us = std::min(pause.dur_us, 3 * usual_us);
  return pauses;
}

}  // namespace

RunProfile::RunProfile(const Run& run, const OrtRunOptions* programs, Budget* budget,
                       Caveats& caveats)
    : budget_(budget), caveats_(caveats), options_(programs) {
  if (budget == nullptr || !run.wants_operators) return;
  gap_ = budget->admit();
  if (gap_) return;
  WEFT_SCOPE("onnx", WEFT_ONNX_OWN_SLICE);
  const int64_t begin_ns = now_ns();
  gap_ = start();
  start_took_ns_ = now_ns() - begin_ns;
}

std::optional<Gap> RunProfile::start() {
  if (has_entered_sandbox()) return Gap::kSandboxed;
  if (!folder_.emplace()) return Gap::kNoProfile;
  return options_.profile_into(folder_->prefix());
}

void RunProfile::finish(const Run& run) {
  if (budget_ != nullptr) budget_->note_run(run);
  if (folder_) {
    WEFT_SCOPE("onnx", WEFT_ONNX_OWN_SLICE);
    if (!gap_) gap_ = record(run);
    folder_.reset();
  }
  // A run that was refused has run no operator.
  if (gap_ && (run.succeeded || gap_ != Gap::kUnreadable)) caveats_.note_gap(run, *gap_);
}

std::optional<Gap> RunProfile::record(const Run& run) {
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
    WEFT_THREAD_SLICE_AT(whole->tid, run.owner, clock, origin_ns, run.end_ns, "onnx", "Run",
                         WEFT_STR("model", caveats_.stream()));
  }
  for (const ProfileEvent& event : operators) {
    record_operator(event, event.tid != whole->tid ? run.owner : weft_frame{}, clock,
                    time_of(event.ts_us), time_of(event.ts_us + event.dur_us), caveats_);
  }
  const auto claim = [&](int64_t begin_us, int64_t end_ns) {
    // Just after, so that it does not hold an operator of no length.
    const int64_t begin_ns = std::min(time_of(begin_us) + 1, end_ns);
    WEFT_THREAD_SLICE_AT(whole->tid, weft_frame{}, clock, begin_ns, end_ns, "onnx",
                         WEFT_ONNX_OWN_SLICE);
  };
  for (const Pause& pause : pauses_to_note(operators, *whole)) {
    claim(pause.ts_us, time_of(pause.ts_us + pause.dur_us));
  }
  // A little later, so that rounding leaves no operator in it.
  claim(whole->ts_us + whole->dur_us + 1, run.end_ns);

  // Noting the operators as they ran has cost the runtime about as much again.
  const int64_t measured_ns = start_took_ns_ + opening_ns + writing_ns + now_ns() - opening_from_ns;
  budget_->note_cost(operators.size(), 2 * measured_ns);
  return std::nullopt;
}

}  // namespace weft::onnx

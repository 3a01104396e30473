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
  const int64_t reading_from_ns = now_ns();
  const StdioFile file = take_only_file(*folder_);
  if (!file) return Gap::kUnreadable;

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
  const int64_t reading_ns = now_ns() - reading_from_ns;

  // The profile counts from the moment when the runtime had made its file, and does not say when
  // that was. Our own work on that file tells about how long the runtime's took.
  const int64_t length_ns = (whole->ts_us + whole->dur_us) * kMicrosecond;
  const int64_t slack_ns = std::max<int64_t>(run.end_ns - run.begin_ns - length_ns, 0);
  const int64_t opening_ns = std::min(start_took_ns_ / 2, slack_ns / 2);
  // An asynchronous run has also waited for a thread.
  const int64_t writing_ns = std::min(slack_ns - opening_ns, run.is_async ? 2 * reading_ns : INT64_MAX);
  const int64_t origin_ns = run.begin_ns + slack_ns - writing_ns;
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
  // A little later, so that rounding leaves no operator in it.
  WEFT_THREAD_SLICE_AT(whole->tid, weft_frame{}, clock, time_of(whole->ts_us + whole->dur_us + 1),
                       run.end_ns, "onnx", WEFT_ONNX_OWN_SLICE);

  // Noting the operators as they ran has cost the runtime about as much again.
  const int64_t measured_ns = start_took_ns_ + opening_ns + writing_ns + now_ns() - reading_from_ns;
  budget_->note_cost(operators.size(), 2 * measured_ns);
  return std::nullopt;
}

}  // namespace weft::onnx

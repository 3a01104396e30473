#include "adapters/onnx/caveats.h"

#include <algorithm>
#include <array>

namespace weft::onnx {
namespace {

/// These queue an operator on their device and return. The others wait for its result.
constexpr auto kAsynchronousProviders = std::to_array<std::string_view>(
    {"CANNExecutionProvider", "CUDAExecutionProvider", "CUDANHWCExecutionProvider",
     "CudaPluginExecutionProvider", "DmlExecutionProvider", "MIGraphXExecutionProvider",
     "NvTensorRTRTXExecutionProvider", "ROCMExecutionProvider", "TensorrtExecutionProvider",
     "WebGpuExecutionProvider"});

const char* text_for(Gap gap) {
  switch (gap) {
    case Gap::kOverBudget: return "profiling them all would slow the program; see WEFT_ONNX_RUNS";
    case Gap::kTooManyOperators:
      return "a profile of so many would hold up the run; see WEFT_ONNX_RUNS";
    case Gap::kUncountable:
      return "the model has a loop, or its nodes cannot be counted; see WEFT_ONNX_RUNS";
    case Gap::kParallelExecutor:
      return "profiles leak memory with the parallel executor and a thread pool; see "
             "WEFT_ONNX_RUNS";
    case Gap::kOldModule:
      return "profiles leak memory in a thread pool of so old a Python module; see WEFT_ONNX_RUNS";
    case Gap::kSharedPool:
      return "the shared thread pool may be in use; start the program with weft record";
    case Gap::kPoolBusy:
      return "the first profile needs a moment with no other run; record from the start";
    case Gap::kRunLimit: return "they came after WEFT_ONNX_RUNS";
    case Gap::kProfileEnded:
      return "the session's profile has ended; ONNX Runtime 1.25 can profile any run";
    case Gap::kOwnRunProfile: return "the program profiles them itself";
    case Gap::kUnknownOptions: return "their run options cannot be copied";
    case Gap::kSandboxed: return "the program has since restricted its system calls";
    case Gap::kNoProfile: return "the profiler could not be used";
    case Gap::kUnreadable: return "their profile is incomplete";
  }
  return "";
}

bool is_first_time(std::atomic<uint32_t>& told, size_t subject) {
  const uint32_t bit = 1U << subject;
  return (told.load() & bit) == 0 && (told.fetch_or(bit) & bit) == 0;
}

}  // namespace

void Caveats::note_gap(const Run& run, Gap gap) {
  if (!run.wants_operators) return;
  weft_events_missed(run.begin_ns, run.end_ns);
  if (is_first_time(told_gaps_, static_cast<size_t>(gap))) {
    WEFT_LOG("onnx", WEFT_WARNING, "%s: some runs have no operators, since %s", stream(),
             text_for(gap));
  }
}

void Caveats::note_provider(std::string_view provider) {
  const auto* known = std::ranges::find(kAsynchronousProviders, provider);
  if (known == kAsynchronousProviders.end() ||
      !is_first_time(told_providers_, known - kAsynchronousProviders.begin())) {
    return;
  }
  const std::string name(provider);
  constexpr const char* kFact = "is asynchronous, so its operators' times are only launch times";
  WEFT_LOG("onnx", WEFT_WARNING, "%s: %s %s", stream(), name.c_str(), kFact);
  // A ring overwrites the log line, but not this.
  weft_metadata(("onnx provider " + name).c_str(), kFact);
}

}  // namespace weft::onnx

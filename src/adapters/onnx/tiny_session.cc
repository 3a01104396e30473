#include "adapters/onnx/tiny_session.h"

#include <csignal>
#include <string_view>

#include "adapters/onnx/sandbox.h"

namespace weft::onnx {
namespace {

using namespace std::string_view_literals;

/// y = Neg(x), in ONNX's format.
constexpr std::string_view kModel =
    "\x08\x06"                                      // ir_version
    "\x42\x02\x10\x0b"                              // opset_import
    "\x3a\x26"                                      // graph
    "\x0a\x0b\x0a\x01x\x12\x01y\x22\x03Neg"         //   node
    "\x12\x01w"                                     //   name
    "\x5a\x09\x0a\x01x\x12\x04\x0a\x02\x08\x01"     //   input, of floats
    "\x62\x09\x0a\x01y\x12\x04\x0a\x02\x08\x01"sv;  //   output

/// No file can be made there.
constexpr const char* kNowhere = "/dev/null/weft";

/// Null if the session has the profile.
OrtRunOptions* make_run_options() {
  OrtRunOptions* options = nullptr;
  if (profiles_single_runs && succeeds(runtime->CreateRunOptions(&options))) {
    start_profiling(options, kNowhere);
  }
  return options;
}

bool configure(OrtSessionOptions* options, bool shares_pool) {
  return (profiles_single_runs || succeeds(runtime->EnableProfiling(options, kNowhere))) &&
         succeeds(runtime->SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_FATAL)) &&
         succeeds(runtime->SetSessionGraphOptimizationLevel(options, ORT_DISABLE_ALL)) &&
         succeeds(runtime->DisableCpuMemArena(options)) &&
         succeeds(
             runtime->AddSessionConfigEntry(options, "session.intra_op.allow_spinning", "0")) &&
         succeeds(shares_pool ? runtime->DisablePerSessionThreads(options)
                              : runtime->SetIntraOpNumThreads(options, 2));
}

}  // namespace

TinySession::TinySession(bool shares_pool) {
  OrtSessionOptions* options = nullptr;
  // The environment is the program's, since a process has only one.
  if (has_entered_sandbox() ||
      !succeeds(runtime->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "weft", &environment_)) ||
      !succeeds(runtime->CreateSessionOptions(&options))) {
    return;
  }
  // The new thread must take none of the program's signals.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (configure(options, shares_pool)) {
    succeeds(runtime->CreateSessionFromArray(environment_, kModel.data(), kModel.size(), options,
                                             &session_));
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  runtime->ReleaseSessionOptions(options);
}

TinySession::~TinySession() {
  if (is_inherited()) return;
  if (session_ != nullptr) runtime->ReleaseSession(session_);
  if (environment_ != nullptr) runtime->ReleaseEnv(environment_);
}

bool TinySession::run() const {
  const char* input_name = "x";
  const char* output_name = "y";
  const int64_t length = 1;
  OrtAllocator* allocator = nullptr;
  OrtValue* input = nullptr;
  OrtValue* output = nullptr;
  OrtRunOptions* options = make_run_options();
  const bool has_run =
      session_ != nullptr && succeeds(runtime->GetAllocatorWithDefaultOptions(&allocator)) &&
      succeeds(runtime->CreateTensorAsOrtValue(allocator, &length, 1,
                                               ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input)) &&
      succeeds(runtime->Run(session_, options, &input_name, &input, 1, &output_name, 1, &output));
  runtime->ReleaseRunOptions(options);
  runtime->ReleaseValue(input);
  runtime->ReleaseValue(output);
  return has_run;
}

}  // namespace weft::onnx

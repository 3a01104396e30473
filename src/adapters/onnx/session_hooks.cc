// Making and releasing sessions. With a runtime that cannot profile single runs, we switch the
// session's profile on, in a copy of the program's options.
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "adapters/onnx/hooks.h"
#include "adapters/onnx/run_limit.h"
#include "adapters/onnx/sandbox.h"
#include "adapters/onnx/sessions.h"
#include "adapters/onnx/table_copy.h"

namespace weft::onnx {
namespace {

using Options = const OrtSessionOptions*;

/// The profiler cannot start later, so a capture that waits for its cue counts too.
bool is_in_a_capture() {
  const char* folder = std::getenv("WEFT_CAPTURE");
  return weft_recording() || (folder != nullptr && access(folder, F_OK) == 0);
}

/// `create` calls the runtime with the options that it is given. False if no session came of it.
bool create_profiled(Options options, const auto& create, std::optional<HiddenProfile>& hidden) {
  if (has_entered_sandbox()) return false;
  const ProfileFolder folder;
  OrtSessionOptions* copy = nullptr;
  if (!folder || !succeeds(options != nullptr ? runtime->CloneSessionOptions(options, &copy)
                                              : runtime->CreateSessionOptions(&copy))) {
    return false;
  }
  const bool created =
      succeeds(runtime->EnableProfiling(copy, folder.prefix().c_str())) && succeeds(create(copy));
  runtime->ReleaseSessionOptions(copy);
  if (created) hidden = HiddenProfile::find_in(folder);
  return created;
}

OrtStatus* create_session(const ModelSource& source, Options options, OrtSession** out,
                          const auto& create) {
  WEFT_SCOPE("onnx", "CreateSession");
  const Settings settings = settings_of(options);
  const bool expects_profiles = run_limit() != 0 && is_in_a_capture();
  auto operators = source.operators();
  if (operators && !has_entered_sandbox()) operators = weigh(*operators, settings);
  const auto pool = ThreadPool::of(settings, expects_profiles);
  const Plan plan{settings, operators, pool, obstacle_to_profiles(operators, settings, pool.get())};
  const bool by_us =
      expects_profiles && !profiles_single_runs && !settings.profiles && !plan.obstacle;
  std::optional<HiddenProfile> hidden;
  // The program must get no error that is ours, so it has the last try with its own options.
  if (!by_us || !create_profiled(options, create, hidden)) {
    if (OrtStatus* status = create(options)) return status;
  }
  add_session(*out, Model::of(*out, source), plan, hidden);
  return nullptr;
}

/// The hooks for the function `entry` in the runtime's `table`. `Extra` is what some have more.
template <auto& table, auto entry, typename... Extra>
struct Creation {
  static OrtStatus* from_file(const OrtEnv* environment, const char* path, Options options,
                              Extra... extra, OrtSession** out) noexcept {
    return create_session({.path = path}, options, out, [&](Options chosen) {
      return (table->*entry)(environment, path, chosen, extra..., out);
    });
  }

  static OrtStatus* from_bytes(const OrtEnv* environment, const void* bytes, size_t size,
                               Options options, Extra... extra, OrtSession** out) noexcept {
    return create_session({.bytes = {static_cast<const char*>(bytes), size}}, options, out,
                          [&](Options chosen) {
                            return (table->*entry)(environment, bytes, size, chosen, extra..., out);
                          });
  }
};

#if ORT_API_VERSION >= 22
const OrtModelEditorApi* editor;

const OrtModelEditorApi* hook_editor() {
  using Api = OrtModelEditorApi;
  editor = runtime->GetModelEditorApi();
  static TableCopy copy;
  Api* api = copy.fill(editor);
  if (api == nullptr) return editor;
  api->CreateModelEditorSession = Creation<editor, &Api::CreateModelEditorSession>::from_file;
  api->CreateModelEditorSessionFromArray =
      Creation<editor, &Api::CreateModelEditorSessionFromArray>::from_bytes;
  api->CreateSessionFromModel = [](const OrtEnv* environment, const OrtModel* model,
                                   Options options, OrtSession** out) noexcept {
    return create_session({}, options, out, [&](Options chosen) {
      return editor->CreateSessionFromModel(environment, model, chosen, out);
    });
  };
  return api;
}
#endif

void release_session(OrtSession* handle) noexcept {
  const auto session = remove_session(handle);
  if (session && session->profile) session->profile->end();
  runtime->ReleaseSession(handle);
}

OrtStatus* end_profiling(OrtSession* handle, OrtAllocator* allocator, char** out) noexcept {
  const auto session = find_session(handle);
  if (!session || !session->profile) return runtime->SessionEndProfiling(handle, allocator, out);
  const std::string file = session->profile->end_for_program();
  *out = static_cast<char*>(allocator->Alloc(allocator, file.size() + 1));
  if (*out == nullptr) return runtime->CreateStatus(ORT_FAIL, "out of memory");
  std::memcpy(*out, file.c_str(), file.size() + 1);
  return nullptr;
}

OrtStatus* get_profiling_start(const OrtSession* handle, uint64_t* out) noexcept {
  OrtStatus* status = runtime->SessionGetProfilingStartTimeNs(handle, out);
  const auto session = find_session(handle);
  if (status == nullptr && session && session->profile && session->profile->is_hidden()) *out = 0;
  return status;
}

}  // namespace

void hook_sessions(OrtApi& api) {
  using Weights = OrtPrepackedWeightsContainer*;
  api.CreateSession = Creation<runtime, &OrtApi::CreateSession>::from_file;
  api.CreateSessionFromArray = Creation<runtime, &OrtApi::CreateSessionFromArray>::from_bytes;
  api.CreateSessionWithPrepackedWeightsContainer =
      Creation<runtime, &OrtApi::CreateSessionWithPrepackedWeightsContainer, Weights>::from_file;
  api.CreateSessionFromArrayWithPrepackedWeightsContainer =
      Creation<runtime, &OrtApi::CreateSessionFromArrayWithPrepackedWeightsContainer,
               Weights>::from_bytes;
#if ORT_API_VERSION >= 22
  api.GetModelEditorApi = []() noexcept {
    static const OrtModelEditorApi* const hooked = hook_editor();
    return hooked;
  };
#endif
  api.ReleaseSession = release_session;
  api.SessionEndProfiling = end_profiling;
  api.SessionGetProfilingStartTimeNs = get_profiling_start;
}

}  // namespace weft::onnx

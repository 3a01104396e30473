// The C API's calls that make and release sessions, and those that ask about their profiles.
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "adapters/onnx/c_api/hooks.h"
#include "adapters/onnx/c_api/table_copy.h"
#include "adapters/onnx/sessions.h"

namespace weft::onnx {
namespace {

using Options = const OrtSessionOptions*;

/// What a function such as SessionEndProfiling allocates; empty if it fails.
template <typename Function, typename Object>
std::string text_from(Function function, Object* object) {
  OrtAllocator* allocator = nullptr;
  char* allocated = nullptr;
  if (!succeeds(runtime->GetAllocatorWithDefaultOptions(&allocator)) ||
      !succeeds(function(object, allocator, &allocated)) || allocated == nullptr) {
    return {};
  }
  std::string text = allocated;
  allocator->Free(allocator, allocated);
  return text;
}

std::string graph_name(const OrtSession* session) {
  OrtModelMetadata* metadata = nullptr;
  if (!succeeds(runtime->SessionGetModelMetadata(session, &metadata))) return {};
  std::string name = text_from(runtime->ModelMetadataGetGraphName, metadata);
  runtime->ReleaseModelMetadata(metadata);
  return name;
}

class ApiSession final : public SessionCalls {
 public:
  explicit ApiSession(OrtSession* handle) : handle_(handle) {}

  uint64_t profile_start_ns() override {
    uint64_t start_ns = 0;
    succeeds(runtime->SessionGetProfilingStartTimeNs(handle_, &start_ns));
    return start_ns;
  }

  std::string end_profile() override { return text_from(runtime->SessionEndProfiling, handle_); }

 private:
  OrtSession* handle_;
};

/// In a copy of the program's options.
bool create_with_profile(Options options, const char* prefix, const auto& create) {
  OrtSessionOptions* copy = nullptr;
  if (!succeeds(options != nullptr ? runtime->CloneSessionOptions(options, &copy)
                                   : runtime->CreateSessionOptions(&copy))) {
    return false;
  }
  const bool created = succeeds(runtime->EnableProfiling(copy, prefix)) && succeeds(create(copy));
  runtime->ReleaseSessionOptions(copy);
  return created;
}

void end_profiles_at_exit_once() {
  // Only after the first session, so that it comes before the runtime's destructors.
  static std::once_flag once;
  std::call_once(once, [] { std::atexit(end_profiles_at_exit); });
}

/// `create` calls the runtime with the options that it is given.
OrtStatus* create_session(const ModelSource& source, Options options, OrtSession** out,
                          const auto& create) {
  WEFT_SCOPE("onnx", "CreateSession");
  OrtStatus* status = nullptr;
  const auto plan = plan_and_create(source, settings_of(options), [&](const char* prefix) {
    if (prefix != nullptr) return create_with_profile(options, prefix, create);
    status = create(options);
    return status == nullptr;
  });
  if (!plan) return status;
  add_session(*out, std::make_unique<ApiSession>(*out), Model::of(graph_name(*out), source), *plan);
  end_profiles_at_exit_once();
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

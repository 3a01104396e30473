#include "adapters/onnx/sessions.h"

#include <map>
#include <vector>

#include "adapters/onnx/process_wide.h"

namespace weft::onnx {
namespace {

struct Registry {
  std::map<const void*, std::shared_ptr<Session>> sessions;
  std::map<std::string, Stream> streams;

  Stream& take_stream(const Model& model) {
    for (int number = 1;; ++number) {
      const std::string name = number == 1 ? model.name : model.name + " " + std::to_string(number);
      Stream& stream = streams.try_emplace(name, name, model.description).first->second;
      if (stream.is_taken || stream.model_description != model.description) continue;
      stream.is_taken = true;
      stream.handle = weft_stream_open(name.c_str(), 0);
      weft_metadata(("onnx model " + name).c_str(), model.description.c_str());
      return stream;
    }
  }

  std::shared_ptr<Session> remove(const void* handle) {
    const auto entry = sessions.extract(handle);
    if (!entry) return nullptr;
    entry.mapped()->stream->is_taken = false;
    return entry.mapped();
  }

  std::vector<std::shared_ptr<Session>> profiled_sessions() const {
    std::vector<std::shared_ptr<Session>> profiled;
    for (const auto& [handle, session] : sessions) {
      if (session->profile) profiled.push_back(session);
    }
    return profiled;
  }
};

template <void (SessionProfile::*act)()>
void tell_profiles() {
  const auto sessions = ProcessWide<Registry>()->profiled_sessions();
  for (const auto& session : sessions) (*session->profile.*act)();
}

// The leak checker of GCC 12 can crash on thread-local memory that is allocated on demand.
[[gnu::tls_model("initial-exec")]] thread_local int runs_of_this_thread = 0;

}  // namespace

InRun::InRun() { ++runs_of_this_thread; }
InRun::~InRun() { --runs_of_this_thread; }

void add_session(const void* handle, std::unique_ptr<SessionCalls> calls, const Model& model,
                 const Plan& plan) {
  const auto session = std::make_shared<Session>(ProcessWide<Registry>()->take_stream(model), plan);
  if (plan.settings.profiles || plan.hidden) {
    session->profile.emplace(std::move(calls), session->caveats, plan.hidden, plan.operators,
                             plan.settings.is_parallel);
  }
  if (plan.hidden && plan.pool) plan.pool->note_profile();
  ProcessWide<Registry>()->sessions[handle] = session;

  // Only now, so that it runs after the registry's unlock.
  static std::once_flag once;
  std::call_once(once, pthread_atfork, nullptr, nullptr,
                 tell_profiles<&SessionProfile::forget_parent>);
}

std::shared_ptr<Session> find_session(const void* handle) {
  const ProcessWide<Registry> registry;
  const auto entry = registry->sessions.find(handle);
  return entry != registry->sessions.end() ? entry->second : nullptr;
}

std::shared_ptr<Session> remove_session(const void* handle) {
  auto session = ProcessWide<Registry>()->remove(handle);
  if (session && session->profile) session->profile->end();
  return session;
}

void end_profiles_at_exit() {
  if (runs_of_this_thread == 0) return tell_profiles<&SessionProfile::end_at_exit>();
  // Nothing of ours is open then.
  if (profiles_single_runs) return;
  WEFT_LOG("onnx", WEFT_WARNING, "open profiles are lost, since the program exits within a run");
}

}  // namespace weft::onnx

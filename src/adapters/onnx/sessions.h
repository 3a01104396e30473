// The sessions that the program has, and their streams.
#pragma once

#include <weft/weft.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "adapters/onnx/budget.h"
#include "adapters/onnx/model.h"
#include "adapters/onnx/plan.h"
#include "adapters/onnx/session_profile.h"

namespace weft::onnx {

/// It outlives its session, and the next session of the same model goes on with it.
struct Stream {
  std::string name;
  std::string model_description;
  weft_stream handle{};
  std::atomic<uint64_t> frames = 0;
  bool is_taken = false;
};

struct Session {
  Session(Stream& taken, const Plan& plan)
      : stream(&taken), caveats(taken.name), pool(plan.pool), obstacle(plan.obstacle) {}

  Stream* stream;
  Caveats caveats;
  std::shared_ptr<ThreadPool> pool;
  std::optional<Gap> obstacle;
  std::optional<SessionProfile> profile;
  /// Without that, for the profiles of single runs.
  Budget budget;
};

/// Marks its thread as being in a run. An exit from there, as by a signal handler, may find any
/// lock held by that very thread, so it reads no profile.
class InRun {
 public:
  InRun();
  InRun(const InRun&) = delete;
  InRun& operator=(const InRun&) = delete;
  ~InRun();
};

/// Gives the session a stream, and a profile if the runtime's is on: by the program, or by us.
/// `handle` is what the program knows it by.
void add_session(const void* handle, std::unique_ptr<SessionCalls> calls, const Model& model,
                 const Plan& plan);
/// Null for one that was made behind our back.
std::shared_ptr<Session> find_session(const void* handle);
/// Ends its profile. Call it before the runtime releases the session.
std::shared_ptr<Session> remove_session(const void* handle);

/// Records the operators in the profiles that are still open.
void end_profiles_at_exit();

}  // namespace weft::onnx

// The sessions that the program has, and their streams.
#pragma once

#include <weft/weft.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "adapters/onnx/budget.h"
#include "adapters/onnx/model.h"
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
  explicit Session(Stream& taken) : stream(&taken), caveats(taken.name) {}

  Stream* stream;
  Caveats caveats;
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
void add_session(OrtSession* handle, const Model& model, bool program_profiles,
                 std::optional<HiddenProfile> hidden);
/// Null for one that was made behind our back.
std::shared_ptr<Session> find_session(const OrtSession* handle);
std::shared_ptr<Session> remove_session(const OrtSession* handle);

}  // namespace weft::onnx

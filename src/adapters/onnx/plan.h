#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "adapters/onnx/caveats.h"
#include "adapters/onnx/hidden_profile.h"
#include "adapters/onnx/model.h"
#include "adapters/onnx/thread_pool.h"

namespace weft::onnx {

/// What is settled as the runtime makes a session.
struct Plan {
  Settings settings;
  /// Per run and weighed, if known.
  std::optional<uint64_t> operators;
  /// Null if it has none.
  std::shared_ptr<ThreadPool> pool;
  /// Why we must not profile it.
  std::optional<Gap> obstacle;
  /// Its profile, if we have switched that on because the runtime cannot profile single runs.
  std::optional<HiddenProfile> hidden;
};

/// Calls the runtime, and tells whether a session came of it. If `profile_prefix` is null, it uses
/// the program's options as they are. Otherwise it switches the profile on, unseen by the program.
using CreateSession = std::function<bool(const char* profile_prefix)>;

/// Has a session made. Nothing if that fails; the last try was then with the program's options.
std::optional<Plan> plan_and_create(const ModelSource& source, const Settings& settings,
                                    const CreateSession& create);

}  // namespace weft::onnx

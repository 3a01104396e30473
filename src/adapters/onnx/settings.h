#pragma once

#include "adapters/onnx/runtime.h"

namespace weft::onnx {

/// What matters to us in a session's options.
struct Settings {
  bool profiles = false;
  bool has_one_thread = false;
  /// It uses the environment's threads, however many it asks for.
  bool shares_pool = false;
  /// Its operators run on the threads of the parallel executor.
  bool is_parallel = false;
};

/// `options` may be null.
Settings settings_of(const OrtSessionOptions* options);

}  // namespace weft::onnx
